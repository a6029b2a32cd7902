"""Removals that the operator asks for, and the pruning of history."""

from collections.abc import Callable, Sequence

from freshdex.catalog import pages, relations, retention, runs, selections, sources
from freshdex.catalog.database import Tx, batches
from freshdex.errors import FreshdexError, PageError, UsageError
from freshdex.lifecycle import review, transitions
from freshdex.operations import history
from freshdex.reasons import Reason
from freshdex.runtime import Runtime, collection_of

_DAY = 86400


def forget(runtime: Runtime, run_id: int, urls: Sequence[str]) -> list[int]:
    """Remove pages for good: discovery does not bring them back. Returns their ids.

    Addresses that gave way to one of them go too, or they would bring its text back.
    """
    with runtime.catalog.write() as tx:
        named = {history.page_at(tx, url).id for url in urls}
        gave_way = relations.gave_way_to(tx, named, Reason.DUPLICATE, Reason.MOVED)
        page_ids = sorted({*named, *gave_way})
        _forget(tx, run_id, page_ids, Reason.FORGOTTEN)
    return page_ids


def remove_source(runtime: Runtime, run_id: int, name: str) -> list[int]:
    if any(spec.name == name for spec in runtime.settings.sources):
        raise UsageError(f"Take {name!r} out of the settings file first, or it would come back.")
    with runtime.catalog.write() as tx:
        source = sources.require(tx, name)
        sources.retire(tx, source)
        page_ids = selections.of_source(tx, source.id)
    for some in batches(page_ids, 200):
        with runtime.catalog.write() as tx:
            _forget(tx, run_id, some, Reason.SOURCE_REMOVED)
    return page_ids


def release_held(runtime: Runtime, run_id: int, name: str) -> None:
    while True:
        with runtime.catalog.write() as tx:
            released = review.release(tx, sources.require(tx, name).id)
            runs.await_pages(tx, run_id, released, fetched=False)
        if not released:
            return


def purge(runtime: Runtime, page_ids: Sequence[int]) -> None:
    """Erase the stored text of pages that have left every generation."""
    for some in batches(page_ids, 100):
        with runtime.catalog.write() as tx:
            if selections.any_not_removed(tx, some):
                raise FreshdexError("Nothing was purged, since the removal is not done. Try again.")
            retention.purge(tx, some)
    _compact(runtime)


def prune(
    runtime: Runtime,
    *,
    capture_days: float,
    version_days: float | None,
    vector_days: float,
    confirm: Callable[[dict[str, int]], bool],
) -> tuple[dict[str, int], bool]:
    """Count what is past its retention, and delete it if `confirm` agrees."""
    with runtime.catalog.read() as tx:
        doomed = retention.prunable(
            captures_before=tx.now - capture_days * _DAY,
            versions_before=None if version_days is None else tx.now - version_days * _DAY,
            vectors_before=tx.now - vector_days * _DAY,
        )
        counts = retention.counts(tx, doomed)
    if not confirm(counts):
        return counts, False
    retention.delete(runtime.catalog, doomed)
    _compact(runtime)
    return counts, True


def _forget(tx: Tx, run_id: int, page_ids: Sequence[int], reason: Reason) -> None:
    pages.lock(tx, page_ids)
    runs.await_pages(tx, run_id, page_ids, fetched=False)
    for page_id in page_ids:
        page = pages.get(tx, page_id)  # only now: removing another may have asked for its check
        transitions.dismiss(tx, page, PageError(reason, "The operator removed it."))


def _compact(runtime: Runtime) -> None:
    runtime.catalog.compact()
    for generation in runtime.generations().values():
        runtime.index(generation).compact(collection_of(generation))
