"""A source: what the operator approved, and how it is to be kept."""

import re
from contextlib import suppress
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from freshdex_producers.remotes import Remote
from freshdex_producers.repositories import Repository, absolute_path
from freshdex_producers.urls import GeneratorName, UrlStyle, normalize

CRAWL_PAGE_LIMIT = 10_000
"""The number of pages at which a crawl stops when its source sets no `max_pages`."""

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_MIN_INTERVAL, _MAX_INTERVAL = 3600.0, 30 * 86_400.0


def seconds_in(value: object) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    # No capitals: "1M" is a month to some readers and a minute to others.
    written = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw]?)", str(value).strip())
    if written is None:
        raise ValueError('write seconds, or a number with s, m, h, d or w, such as "15m" or "30d"')
    return float(written[1]) * _SECONDS[written[2]]


def _glob(pattern: str) -> str:
    if not pattern.startswith(("/", "*", "http://", "https://")):
        raise ValueError("a pattern must start with /, * or a scheme, or it could match nothing")
    return pattern


def _prefix(url: str) -> str:
    if "*" in url:
        raise ValueError("a prefix needs no *: leave it out, or put the pattern in `include`")
    return normalize(url)


def _base(url: str) -> str:
    base = normalize(url)
    if "?" in base:
        raise ValueError("a file's path is added to this, so it can have no query")
    return base.rstrip("/") + "/"


def _folder(path: str) -> str:
    if not path.strip() or not path.isprintable() or "://" in path:
        raise ValueError("write the path of a folder on this disk")
    return path


def _name(name: str) -> str:
    if not name.strip() or not name.isprintable():
        raise ValueError("a name is one line of visible text")
    return name


_T = TypeVar("_T")
_Several = Annotated[
    tuple[_T, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value),
    AfterValidator(lambda values: tuple(dict.fromkeys(values))),
]
_Url = Annotated[str, AfterValidator(normalize)]
_Prefix = Annotated[str, AfterValidator(_prefix)]
_Glob = Annotated[str, AfterValidator(_glob)]
_Duration = Annotated[float, Field(gt=0), BeforeValidator(seconds_in)]


class Source(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        hide_input_in_errors=True,  # a refused URL may hold a password
    )

    name: Annotated[str, Field(max_length=300), AfterValidator(_name)]
    """What commands and every point's metadata call this source."""
    urls: _Several[_Url] = ()
    """Single pages. Each approves itself and its redirects within the same site."""
    sitemaps: _Several[_Url] = ()
    """Sitemaps, an llms.txt, or a robots.txt that names sitemaps. Each approves what it lists on
    its own origin."""
    feeds: _Several[_Url] = ()
    """RSS or Atom feeds. Each approves what it lists on its own origin."""
    crawl: _Several[_Url] = ()
    """Pages to follow links from, or `true` for `urls`. Each approves its origin and folder."""
    folders: _Several[Annotated[str, AfterValidator(_folder)]] = ()
    """Folders on this disk, or single files. A relative path starts at the settings file."""
    git: _Several[Repository] = ()
    """Repositories: each an address, or a table of `url`, `ref`, `path` and `token_env`."""
    remotes: _Several[Remote] = ()
    """Folders that rclone can list, each as `REMOTE:PATH` with a name from rclone's own config."""
    base_url: Annotated[str, AfterValidator(_base)] | None = None
    """Where the files of `folders`, `git` and `remotes` are published. Cited, never requested."""
    url_style: UrlStyle | None = None
    """How `guide/setup.md` is published under `base_url`: as it is, or as `guide/setup/`,
    `guide/setup.html` or `guide/setup`. Unset, the site's generator decides, or it is `file`."""
    generator: GeneratorName = "auto"
    """The site generator that publishes the files. `auto` knows it by its config file."""
    push: bool = False
    """Take documents that are sent to the API, with URLs within `allow`."""
    allow: _Several[_Prefix] = ()
    """URL prefixes that discovered pages must have, in place of the scopes above."""
    include: _Several[_Glob] = ()
    """Keep only files and discovered pages whose path matches one of these, such as `/docs/*`."""
    exclude: _Several[_Glob] = ()
    """Skip files and discovered pages whose path matches one of these, such as `*/print/*`."""
    max_depth: NonNegativeInt = 25
    """How many links a crawl follows from its start."""
    max_pages: PositiveInt | None = None
    """The most pages to discover. Unset, a crawl stops at 10,000 and listings have no limit."""
    labels: dict[str, str] = {}
    """Copied into every point's metadata, such as a product version."""
    language: str | None = None
    """The pages' language, as a tag such as `en` or `pt-BR`."""
    permission: str | None = None
    """A note of why this source may be collected."""
    min_interval: _Duration = _MIN_INTERVAL
    """The shortest time between two checks of a page: seconds, or `15m`, `6h`, `30d`."""
    max_interval: _Duration = _MAX_INTERVAL
    """The longest time between two checks of a page."""
    ttl: _Duration | None = None
    """Remove pages once they are this old, as for news."""
    allow_private: bool = False
    """Let this source's host names resolve to addresses that are not public."""
    fetch: dict[str, Any] = {}
    """Overrides of the global `fetch` table."""
    clean: dict[str, Any] = {}
    """Overrides of the global `clean` table."""
    chunk: dict[str, Any] = {}
    """Overrides of the global `chunk` table."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, written: object) -> object:
        if not isinstance(written, dict):
            return written
        keys = dict(written)
        if isinstance(keys.get("crawl"), bool):
            keys["crawl"] = keys.get("urls", ()) if keys["crawl"] else ()
        # One interval set alone must not collide with the other's default.
        with suppress(ValueError):  # the field's own check names the key
            if "max_interval" in keys:
                longest = seconds_in(keys["max_interval"])
                keys.setdefault("min_interval", min(_MIN_INTERVAL, longest))
            elif "min_interval" in keys:
                keys["max_interval"] = max(_MAX_INTERVAL, seconds_in(keys["min_interval"]))
        return keys

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.push and not self.allow:
            raise ValueError("push needs `allow`: the URL prefixes that documents may be sent for")
        if self.url_style not in (None, "file") and not self.base_url and self.generator == "none":
            raise ValueError("url_style needs `base_url`: where the files are published")
        if len({(each.url, each.path) for each in self.git}) < len(self.git):
            raise ValueError("two refs of one repository need a source each")
        if self.min_interval > self.max_interval:
            raise ValueError("min_interval is longer than max_interval: swap or change them")
        return self

    def rooted_at(self, folder: str) -> Self:
        """Return a copy with absolute paths, since processes differ in their working directory."""
        git = (repository.rooted_at(folder) for repository in self.git)
        folders = dict.fromkeys(absolute_path(folder, path) for path in self.folders)
        return self.model_copy(update={"folders": tuple(folders), "git": tuple(git)})
