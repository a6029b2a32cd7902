"""The library's implementation for an installation that this process opens itself."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
from os import PathLike
from pathlib import Path

from freshdex.access import OPERATOR
from freshdex.ask_options import AskOptions
from freshdex.errors import OutageError, UsageError
from freshdex.library.dex import Dex, Names
from freshdex.library.syncing import Receiver, require_done
from freshdex.operations.ingest import document_sync, documents
from freshdex.operations.read import history, page_text
from freshdex.operations.read.change_feed import changes
from freshdex.operations.search.search import search
from freshdex.operations.status import reports
from freshdex.operations.upkeep import restore
from freshdex.pushes import Offer
from freshdex.results import (
    Answer,
    Changes,
    Citation,
    DocumentList,
    Hits,
    PageText,
    Pushed,
    SourceSummary,
    SyncReport,
)
from freshdex.runtime import Runtime, has_catalog
from freshdex.search_options import SearchOptions
from freshdex.settings.loading import load_settings


class LocalDex(Dex):
    def __init__(
        self, data: str | PathLike[str] | None, config: str | PathLike[str] | None
    ) -> None:
        if "://" in str(data):
            raise UsageError(
                "`freshdex.open` takes a folder. For a server, use `freshdex.connect`."
            )
        settings = load_settings(Path(config) if config else None, data=data)
        # The program may change its working directory before the index is first opened.
        settings = settings.model_copy(update={"data": settings.data.absolute()})
        if any(source.push for source in settings.sources) and not has_catalog(settings):
            Runtime.open(settings, OPERATOR).close()  # its first document may come here
        # With one stream the model runs on the caller's thread, and starts no pool.
        self._runtime = Runtime.open_to_read(settings, OPERATOR, streams=1)
        restore.sync_orders_if_possible(self._runtime)
        self._ready_for_pushes = cache(partial(documents.open_for_pushes, self._runtime))

    def read(self, url: str, *, as_group: Names | None = None) -> PageText:
        return page_text.read(self._runtime.as_member_of(as_group), url)

    def cite(self, id: str, *, as_group: Names | None = None) -> Citation:
        return history.cite(self._runtime.as_member_of(as_group), id)

    def sources(self, *, as_group: Names | None = None) -> list[SourceSummary]:
        return reports.source_summaries(self._runtime.as_member_of(as_group))

    def sync(self, source: str, documents: Iterable[object]) -> SyncReport:
        report = super().sync(source, documents)
        self._tell_index_of_groups()
        return report

    def delete(self, url: str) -> Pushed:
        self._ready_for_pushes()
        return self._finished(documents.delete(self._runtime, url))

    def close(self) -> None:
        self._runtime.close()

    def _put(self, offer: Offer, source: str | None) -> Pushed:
        self._ready_for_pushes()
        pushed = self._finished(documents.push(self._runtime, offer, source))
        if offer.groups is not None:
            self._tell_index_of_groups()
        return pushed

    def _finished(self, pushed: Pushed) -> Pushed:
        """Index a push or a deletion in this process, if there are no workers."""
        from freshdex.runners import inline

        if not self._runtime.settings.redis_url:
            require_done(partial(inline.wait, self._runtime, pushed.source), pushed.url)
        return pushed

    def _tell_index_of_groups(self) -> None:
        """Do for changed groups what a runner would. They are in force without it."""
        from freshdex.steps.index import group_payloads

        with suppress(OutageError):
            restore.sync_orders(self._runtime)
            group_payloads.refresh(self._runtime)

    def _start_sync(self, source: str) -> Receiver:
        from freshdex.runners import inline

        self._ready_for_pushes()
        runtime, sync = self._runtime, inline.start_sync(self._runtime, source)
        return Receiver(
            sync,
            offer=partial(document_sync.offer, runtime, source, sync.started_at),
            finish=partial(document_sync.finish, runtime, source, sync.started_at),
            wait=partial(inline.wait, runtime, source, since=sync.started_at),
        )

    def _documents(self, source: str, cursor: str, as_group: Names | None) -> DocumentList:
        return documents.listing(self._runtime.as_member_of(as_group), source, cursor)

    def _search(self, query: str, options: SearchOptions) -> Hits:
        return search(self._runtime, query, options)

    def _ask(self, question: str, options: AskOptions) -> Answer:
        from freshdex.operations.search.asking import ask

        return ask(self._runtime, question, options)

    def _changes(
        self,
        since: str | None,
        cursor: str | None,
        source: list[str],
        limit: int | None,
        as_group: list[str] | None,
    ) -> Changes:
        reader = self._runtime.as_member_of(as_group)
        return changes(reader, since=since, cursor=cursor, source=source, limit=limit)
