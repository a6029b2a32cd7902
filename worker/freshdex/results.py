"""What reading returns: the same in Python, over HTTP and as a command's JSON."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar, Literal, TypeVar
from urllib.parse import quote

ChangeKind = Literal["added", "edited", "removed"]
Result = TypeVar(
    "Result", "Hit", "Notice", "PageText", "Citation", "Change", "SourceSummary", "Pushed"
)


class _Described:
    """The strings under the fields go into the OpenAPI document."""

    __pydantic_config__: ClassVar = {"use_attribute_docstrings": True}


@dataclass(frozen=True)
class Hit(_Described):
    id: str
    """The chunk's id, which can be cited even after the page has changed."""
    score: float
    """It only orders the hits of one query."""
    url: str
    text: str
    context: str
    """The title, headings and signature that were embedded with the text."""
    metadata: dict[str, Any]
    """The point's metadata, as Qdrant holds it."""
    also_at: list[str] = field(default_factory=list)
    """With `collapse`, the URLs of other pages that have the same text."""
    relevance: float = 0.0
    """From 0 to 1, and comparable between queries. Under 0.5, it is unlikely to be an answer."""

    @property
    def link(self) -> str:
        """The URL, with the anchor of the passage's section."""
        return link_to(self.metadata)


@dataclass(frozen=True)
class Notice(_Described):
    kind: Literal["nothing_relevant", "reranker_away"]
    message: str


class Hits(list[Hit]):
    """Best first, with what the asker should be told beside them."""

    def __init__(self, hits: Iterable[Hit] = (), notices: Iterable[Notice] = ()) -> None:
        super().__init__(hits)
        self.notices = list(notices)

    def as_json(self) -> dict[str, Any]:
        return {"hits": [*map(asdict, self)], "notices": [*map(asdict, self.notices)]}


@dataclass(frozen=True)
class PageText(_Described):
    url: str
    revision: int
    title: str | None
    text: str
    """The whole page as Markdown. A hit's `start_char` and `end_char` count in it."""
    collected_at: str


@dataclass(frozen=True)
class Citation(_Described):
    id: str
    text: str
    context: str
    current: bool
    """Whether the chunk is still in the collection."""
    successor: str | None
    """If not, the live chunk that holds the same text."""
    metadata: dict[str, Any]


@dataclass(frozen=True)
class Change(_Described):
    url: str
    source: str
    kind: ChangeKind
    revision: int
    at: str
    """When it became searchable."""


@dataclass(frozen=True)
class Changes(_Described):
    changes: list[Change]
    """Oldest first."""
    cursor: str
    """Give it back to get what comes after these."""
    more: bool
    """Whether further changes are there already."""

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)


@dataclass(frozen=True)
class SourceSummary(_Described):
    name: str
    labels: dict[str, str]
    pages: dict[str, int]
    """How many are in each state. Those that are `indexed` can be found."""
    checked_at: str | None
    """The latest good check of any of them."""
    paused: str | None
    """Why its pages are not being checked."""


@dataclass(frozen=True)
class Pushed(_Described):
    url: str
    """Normalized."""
    source: str


def link_to(metadata: dict[str, Any]) -> str:
    anchor = metadata.get("anchor")
    return f"{metadata['url']}#{quote(anchor, safe='=:/')}" if anchor else str(metadata["url"])


def from_json(kind: type[Result], found: Mapping[str, Any]) -> Result:
    """A command, or a newer server, may give more keys."""
    return kind(**{each.name: found[each.name] for each in fields(kind)})
