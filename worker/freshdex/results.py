"""The results of searching and reading: the same in Python, over HTTP and as a command's JSON."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar
from urllib.parse import quote

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

ChangeKind = Literal["added", "edited", "removed"]
DocumentState = Literal["pending", "indexed", "held", "failed"]
NoticeKind = Literal[
    "nothing_relevant",
    "unknown_name",
    "over_budget",
    "reranker_away",
    "not_rewritten",
    "unsupported_claims",
]
Result = TypeVar("Result", bound="DataclassInstance")


class Described:
    """A base class that makes pydantic put the fields' docstrings in the OpenAPI document."""

    __pydantic_config__: ClassVar = {"use_attribute_docstrings": True}


@dataclass(frozen=True)
class Hit(Described):
    id: str
    """The chunk's id, which can be cited even after the page has changed."""
    score: float
    """The ranking score. It is comparable only among the hits of one query."""
    url: str
    """The page's address."""
    text: str
    """The passage, as Markdown."""
    context: str
    """The title, headings and signature that were embedded with the text."""
    metadata: dict[str, Any]
    """The point's metadata, as Qdrant holds it."""
    also_at: list[str] = field(default_factory=list)
    """With `collapse`, the URLs of other pages that have this passage."""
    relevance: float = 0.0
    """From 0 to 1, and comparable between queries. Under 0.5, it is unlikely to be an answer."""
    differences: dict[str, str] = field(default_factory=dict)
    """For each URL in `also_at` whose version differs in a word or two, what it says instead."""

    @property
    def link(self) -> str:
        """The URL, with the anchor of the passage's section."""
        return link_to(self.metadata)


@dataclass(frozen=True)
class Notice(Described):
    kind: NoticeKind
    """What a program can test for."""
    message: str
    """The same in words, for the asker."""


class Hits(list[Hit]):
    """The hits of a search, best first, with `notices` about the search as a whole."""

    def __init__(self, hits: Iterable[Hit] = (), notices: Iterable[Notice] = ()) -> None:
        super().__init__(hits)
        self.notices = list(notices)
        self.rewrites: list[str] = []  # with `rewrite`, the wordings that the chat model wrote

    def as_json(self) -> dict[str, Any]:
        found = {"hits": [*map(asdict, self)], "notices": [*map(asdict, self.notices)]}
        return {**found, "rewrites": self.rewrites} if self.rewrites else found


@dataclass(frozen=True)
class Quote(Described):
    id: str
    """The id of the chunk, which `cite` resolves."""
    link: str
    """The page's URL, with the anchor of the passage's section."""
    quote: str
    """Words of the chunk's text, exactly as it has them."""


@dataclass(frozen=True)
class Answer(Described):
    answered: bool
    """Whether the model gave an answer with a true citation."""
    answer: str
    """Each statement ends in the number of its citation, from `[1]`. Empty unless `answered`."""
    citations: list[Quote]
    """The quotes that the statements rest on."""
    notices: list[Notice]
    """The search's notices, and `unsupported_claims` if part of the model's reply was left out."""


@dataclass(frozen=True)
class PageText(Described):
    url: str
    """The page's address, or the one that it moved to."""
    revision: int
    """The revision that readers get now."""
    title: str | None
    """The page's title, if it has one."""
    text: str
    """The whole page as Markdown. A hit's `start_char` and `end_char` count in it."""
    collected_at: str
    """When this text was fetched, read or pushed."""


@dataclass(frozen=True)
class Citation(Described):
    id: str
    """The chunk's id."""
    text: str
    """Its exact text, as it was served."""
    context: str
    """The title, headings and signature that were embedded with the text."""
    current: bool
    """Whether the chunk is still in the collection."""
    successor: str | None
    """If the chunk is not current, the id of the live chunk that holds the same text."""
    metadata: dict[str, Any]
    """The point's metadata, as Qdrant held it."""


@dataclass(frozen=True)
class Change(Described):
    url: str
    """The page's address."""
    source: str
    """The name of its source."""
    kind: ChangeKind
    """What happened to it."""
    revision: int
    """The revision that the change made."""
    at: str
    """When the change became searchable."""


@dataclass(frozen=True)
class Changes(Described):
    changes: list[Change]
    """The changes, oldest first."""
    cursor: str
    """Pass this to the next call to get the changes after these."""
    more: bool
    """Whether more changes are waiting after these."""

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)


@dataclass(frozen=True)
class SourceSummary(Described):
    name: str
    """What `source` takes in a search."""
    labels: dict[str, str]
    """The labels that all of its pages have."""
    pages: dict[str, int]
    """The number of pages in each state. A search finds those that are `indexed`."""
    checked_at: str | None
    """The time of the latest successful check of any of its pages."""
    paused: str | None
    """Why the source is paused, if it is."""
    document_labels: dict[str, list[str]] = field(default_factory=dict)
    """The labels that its documents have of their own, with up to 50 values of each."""


@dataclass(frozen=True)
class Pushed(Described):
    url: str
    """The document's URL, normalized."""
    source: str
    """The name of the source that has it."""


@dataclass(frozen=True)
class ListedDocument(Described):
    url: str
    """The document's URL, normalized."""
    version: str | None
    """The one that its sender last gave."""
    state: DocumentState
    """What became of that version. One that is not `indexed` leaves any earlier text live."""


@dataclass(frozen=True)
class DocumentList(Described):
    documents: list[ListedDocument]
    """The documents, by URL."""
    cursor: str
    """Pass this to the next call to get the documents after these."""
    more: bool
    """Whether more documents follow these."""


@dataclass(frozen=True, repr=False)
class SyncReport:
    """What became of each document of a sync: its URL is in one of the first five lists."""

    indexed: list[str] = field(default_factory=list)
    """Its text, title or labels are new, and searchable."""
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    """Its removal or its new text waits for the operator, and its old text is live."""
    failed: list[str] = field(default_factory=list)
    """It was refused or could not be read. Any earlier text is live."""
    problems: dict[str, str] = field(default_factory=dict)
    """The cause and the remedy, for each URL that is held or has failed."""
    regrouped: list[str] = field(default_factory=list)
    """Those of all the above whose groups have changed."""
    incomplete: list[str] = field(default_factory=list)
    """Those that are live with content that could not be read. `freshdex explain` says what."""

    def __repr__(self) -> str:
        lists = (item for item in vars(self).items() if item[0] != "problems")
        return f"<SyncReport: {', '.join(f'{len(urls):,} {name}' for name, urls in lists)}>"


def link_to(metadata: dict[str, Any]) -> str:
    anchor = metadata.get("anchor")
    return f"{metadata['url']}#{quote(anchor, safe='=:/')}" if anchor else str(metadata["url"])


def from_json(kind: type[Result], found: Mapping[str, Any]) -> Result:
    """Build a result from JSON, ignoring extra keys, which a newer server may send."""
    return kind(**{each.name: found[each.name] for each in fields(kind) if each.name in found})
