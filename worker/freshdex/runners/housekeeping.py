"""The recurring housekeeping tasks that belong to no step. Every runner runs the same list."""

import time
from collections.abc import Callable
from functools import partial

from freshdex.catalog.admin import telemetry
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages, queues, runs
from freshdex.catalog.review import losses
from freshdex.catalog.sources import sources
from freshdex.errors import PageError
from freshdex.lifecycle import transitions
from freshdex.lifecycle.review import review
from freshdex.operations.upkeep.reconcile import reconcile
from freshdex.reasons import Reason
from freshdex.runners.webhooks import start_sending
from freshdex.runtime import Runtime, search_log
from freshdex.steps.index import group_payloads, indexing

Task = Callable[[], object]
Progress = Callable[[int, int], None]

_EXPIRED_PER_SWEEP = 500
_LONGEST_REST_SECONDS = 15


def schedule(runtime: Runtime, *, starting_up: bool) -> list[Task]:
    """Return the tasks, each of which acts only when due. Slow ones wait unless `starting_up`."""
    return [
        every(10, partial(reconcile, runtime), delayed=not starting_up),
        every(0.5, partial(sweep, runtime)),
        every(1, partial(start_sending, runtime)),
        every(60, partial(delete_old_records, runtime), delayed=not starting_up),
    ]


def progress_task(runtime: Runtime, run_id: int, progress: Progress) -> Task:
    """Return a task that reports a run's progress, less often if its pages are slow to count."""

    def show() -> None:
        with runtime.catalog.read() as tx:
            progress(*runs.progress(tx, run_id))

    return every(0.25, show, rest=100)


def sweep(runtime: Runtime) -> None:
    """Review losses, expire old pages, and make the writes to Qdrant that are still owed."""
    with runtime.catalog.write() as tx:
        review.review(tx, runtime.settings.removal)
        _expire(tx)
    indexing.follow_up_intents(runtime)
    group_payloads.refresh_some(runtime)


def delete_old_records(runtime: Runtime) -> None:
    with runtime.catalog.write() as tx:
        runs.delete_finished(tx)
        losses.delete_old(tx)
        telemetry.forget_silent(tx)
        search_log.delete_expired(tx, runtime.settings)


def _expire(tx: Tx) -> None:
    for page in queues.lock_expired(tx, _EXPIRED_PER_SWEEP):
        if sources.get(tx, page.source_id).spec.ttl is None:
            pages.update(tx, page.id, expires_at=None)
        else:
            error = PageError(Reason.EXPIRED, "It is older than its source's ttl.")
            transitions.dismiss(tx, page, error)


def every(seconds: float, task: Task, *, delayed: bool = False, rest: float = 4) -> Task:
    """Wrap a task so that it runs at most once in `seconds`.

    After each run it also rests `rest` times as long as it took, to keep the database free.
    """
    due_at = time.monotonic() + (seconds if delayed else 0)

    def when_due() -> None:
        nonlocal due_at
        if (started := time.monotonic()) < due_at:
            return
        due_at = started + seconds
        task()
        pause = min(rest * (time.monotonic() - started), _LONGEST_REST_SECONDS)
        due_at = max(due_at, time.monotonic() + pause)

    return when_due
