"""Pause and resume a source."""

from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.pages import runs
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import REMOVED, StoredSource
from freshdex.errors import UsageError
from freshdex.lifecycle import transitions
from freshdex.runtime import Runtime

BY_OPERATOR = "the operator paused it"


def pause(runtime: Runtime, name: str) -> None:
    with runtime.catalog.write() as tx:
        sources.pause(tx, sources.require(tx, name).id, BY_OPERATOR)


def resume(runtime: Runtime, name: str) -> None:
    with runtime.catalog.write() as tx:
        resume_with_runs(tx, sources.require(tx, name).id)


def resume_with_runs(tx: Tx, source_id: int) -> None:
    """Resume a source, and the runs that its pause has cut short."""
    sources.resume(tx, source_id)
    for run_id, page_ids in runs.parked(tx, source_id).items():
        for batch in batches(page_ids):
            transitions.request(tx, batch)
            runs.await_again(tx, run_id, batch)


def require_approved(tx: Tx, name: str) -> StoredSource:
    if (source := sources.require(tx, name)).paused == REMOVED:
        raise UsageError(f"The source {name!r} was removed. Add it again to bring it back.")
    return source
