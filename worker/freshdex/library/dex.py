"""`Dex`, the interface that `freshdex.open` and `freshdex.connect` both return."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Literal, Self, TypedDict, Unpack

from freshdex.ask_options import AskOptions
from freshdex.library import syncing
from freshdex.library.documents import Document, describe, encoded
from freshdex.pushes import Offer
from freshdex.results import (
    Answer,
    Changes,
    Citation,
    DocumentList,
    Hits,
    ListedDocument,
    PageText,
    Pushed,
    SourceSummary,
    SyncReport,
)
from freshdex.search_options import SearchOptions

Names = str | Sequence[str]
Labels = Mapping[str, Names] | Names  # {"version": ["2", "3"]}, or "version=2"


class AskKeywords(TypedDict, total=False):
    """The keyword options of `Dex.ask`, which match the flags of `freshdex ask`."""

    also: Names | None
    rewrite: bool
    mode: Literal["hybrid", "dense", "keyword"]
    source: Names | None
    language: Names | None
    label: Labels | None
    exclude_label: Labels | None
    url_prefix: Names | None
    collapse: bool
    prefer: Labels | None
    per_page: int | None
    min_relevance: float
    rerank: bool
    as_group: Names | None


class SearchKeywords(AskKeywords, total=False):
    """The keyword options of `Dex.search`: those of `ask`, and the ones that size a hit."""

    budget: int | None
    expand: int
    parents: bool


class Dex(ABC):
    """An installation to search, read and push to.

    It is safe to share between threads, and every failure is a `FreshdexError`. With `as_group`, a
    read sees only what a member of those groups would, and with `[]`, a member of none.
    """

    def search(self, query: str, k: int | None = None, **options: Unpack[SearchKeywords]) -> Hits:
        """Return the best `k` passages, best first: 5, or as many as fit a `budget`.

        The list's `notices` say if none is relevant, or if no passage has a name in the query.
        """
        return self._search(query, SearchOptions.of(k=k, **options))

    def ask(self, question: str, k: int | None = None, **options: Unpack[AskKeywords]) -> Answer:
        """Have the chat model answer from the best `k` passages, by default 8.

        Each quote is checked against its passage. With no true one, `answered` is false.
        """
        return self._ask(question, AskOptions.of(k=k, **options))

    @abstractmethod
    def read(self, url: str, *, as_group: Names | None = None) -> PageText:
        """Return a page's current text. Raises `NotFound` if it has none."""

    @abstractmethod
    def cite(self, id: str, *, as_group: Names | None = None) -> Citation:
        """Return the passage with this id, even a replaced one, and whether it is current."""

    def changes(
        self,
        since: str | datetime | None = None,
        *,
        cursor: str | None = None,
        source: Names | None = None,
        limit: int | None = None,
        as_group: Names | None = None,
    ) -> Changes:
        """Return the pages added, edited or removed since a time, an age (`1d`) or a cursor.

        With no `limit`, return all of them.
        """
        since = since.isoformat() if isinstance(since, datetime) else since
        checked = SearchOptions.of(source=source, as_group=as_group)
        names, groups = checked.source or [], checked.as_group
        found = self._changes(since, cursor, names, limit, groups)
        every = list(found)
        while found.more and limit is None:
            found = self._changes(None, found.cursor, names, None, groups)
            every += found
        return Changes(every, found.cursor, found.more)

    @abstractmethod
    def sources(self, *, as_group: Names | None = None) -> list[SourceSummary]:
        """Return the sources, whose names and labels a search can filter by."""

    def sync(self, source: str, documents: Iterable[object]) -> SyncReport:
        """Make these the documents of a source with `push`, and say what became of each.

        They are `Document`s, or LangChain's or LlamaIndex's. Only what has changed is sent. What
        is missing is removed under the review, unless the iterable raises.
        """
        return syncing.sync(self._start_sync(source), documents)

    def documents(self, source: str, *, as_group: Names | None = None) -> Iterator[ListedDocument]:
        """Yield a source's pushed documents by URL, with the version and the state of each."""
        found = DocumentList([], "", more=True)
        while found.more:
            found = self._documents(source, found.cursor, as_group)
            yield from found.documents

    def put(
        self,
        url: str,
        document: bytes | str,
        content_type: str = "",
        *,
        source: str | None = None,
        title: str | None = None,
        labels: Mapping[str, str | int] | None = None,
        groups: str | Iterable[str] | None = None,
        version: str | int | None = None,
        wait: bool = False,
    ) -> Pushed:
        """Add or replace a document of a source with `push`. It is durable when this returns.

        `source` is needed if several take the URL. With `wait`, it returns only once the document
        is searchable. The other arguments are those of a `Document`.
        """
        given = Document(
            url, document, content_type, title=title, labels=labels, groups=groups, version=version
        )
        offer = describe(given).model_copy(update={"content": encoded(document)})
        pushed = self._put(offer, source)
        if wait:
            syncing.require_done(self._start_sync(pushed.source).wait, pushed.url)
        return pushed

    @abstractmethod
    def delete(self, url: str) -> Pushed:
        """Remove a document that was pushed."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _put(self, offer: Offer, source: str | None) -> Pushed: ...

    @abstractmethod
    def _start_sync(self, source: str) -> syncing.Receiver: ...

    @abstractmethod
    def _documents(self, source: str, cursor: str, as_group: Names | None) -> DocumentList: ...

    @abstractmethod
    def _search(self, query: str, options: SearchOptions) -> Hits: ...

    @abstractmethod
    def _ask(self, question: str, options: AskOptions) -> Answer: ...

    @abstractmethod
    def _changes(
        self,
        since: str | None,
        cursor: str | None,
        source: list[str],
        limit: int | None,
        as_group: list[str] | None,
    ) -> Changes: ...
