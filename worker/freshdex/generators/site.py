"""What a generator states about a project: its pages, and how their text is written out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from freshdex.attributes import Attributes
from freshdex.errors import PageError
from freshdex.reasons import Reason

if TYPE_CHECKING:
    from freshdex.generators.expansion import Expansion
    from freshdex.generators.markdown import Heading
    from freshdex.generators.project import Project

MARKDOWN = "text/markdown"


class ConfigError(PageError):
    """A config that cannot be read, or that says too little. Its tree keeps its pages."""

    def __init__(self, detail: str) -> None:
        super().__init__(Reason.BAD_SITE_CONFIG, detail)


@dataclass(frozen=True, slots=True)
class Page:
    """A file at one address. A file that the site shows at several has a page for each."""

    path: str
    # From the site's base URL, unescaped and with no slash in front, or else a whole URL.
    # An unpublished page need have none.
    address: str | None
    attributes: Attributes = field(default_factory=Attributes)
    unpublished: str | None = None  # why the site leaves it out: "its front matter says ..."
    # Of the text that `Site.expand` returns. Without one, the file is read as it is, like a PDF.
    media_type: str | None = MARKDOWN


Anchors = Callable[[Sequence["Heading"]], Iterable[str | None]]


def link_by_path(expansion: "Expansion", target: str, written_in: str) -> Page | None:
    """Return the page of the file that a link names, from the folder of the file that has it."""
    return expansion.page_of(expansion.project.beside(written_in, target))


@dataclass(frozen=True, slots=True)
class Site:
    base_url: str | None  # as the config states it, be that only a path
    pages: Sequence[Page]  # of two at one address, the first counts
    # Returns a page's body, with its includes, variables and references replaced.
    expand: Callable[["Expansion"], str]
    # Returns the anchor of each heading of a Markdown page. If unset, `expand` has written them.
    anchors: Anchors | None = None
    # Returns the page or the address that a Markdown link means. It is given the link's path,
    # unescaped, and the file that has the link. None leaves it to a browser's rules.
    link: Callable[["Expansion", str, str], Page | str | None] = link_by_path


@dataclass(frozen=True, slots=True)
class Generator:
    name: str  # as `--generator` takes it
    title: str
    markers: tuple[str, ...]  # the paths of its config from a project's root, the preferred first
    read: Callable[["Project"], Site | None]  # None if that file proves to be another tool's
