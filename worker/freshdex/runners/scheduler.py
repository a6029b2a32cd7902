"""What should be worked on now, and the housekeeping that no step does.

It keeps no state, so any number of schedulers may run, and a lost message costs only a moment.
"""

from collections import defaultdict
from collections.abc import Mapping

from freshdex.catalog import (
    generations,
    hosts,
    losses,
    pages,
    publications,
    queues,
    runs,
    sources,
    telemetry,
)
from freshdex.catalog.database import Tx
from freshdex.catalog.states import Step
from freshdex.errors import PageError
from freshdex.lifecycle import review, transitions
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.steps import indexing
from freshdex.steps.backlog import LEAD_SECONDS, backlog_room

STEPS = (Step.FETCH, Step.PROCESS, Step.INDEX)
_OFFER_AGAIN_SECONDS = 2
_INDEX_LINGER_SECONDS = 5
_INTENTS_PER_SWEEP = 200
_EXPIRED_PER_SWEEP = 500


def due_work(runtime: Runtime, room: Mapping[Step, int]) -> list[tuple[Step, int]]:
    """Up to `room` messages for each step: a host's id to fetch, or else a page's."""
    with runtime.catalog.read() as tx:
        work = [
            (Step.PROCESS, page_id) for page_id in queues.due(tx, Step.PROCESS, room[Step.PROCESS])
        ]
        waiting = queues.due(tx, Step.INDEX, room[Step.INDEX] * indexing.BATCH_PAGES)
        if waiting and _worth_indexing(tx, len(waiting)):
            work += [(Step.INDEX, page_id) for page_id in waiting[:: indexing.BATCH_PAGES]]
        fetchable = room[Step.FETCH] and hosts.any_due(tx, LEAD_SECONDS)
        limit = min(room[Step.FETCH], backlog_room(runtime, tx)) if fetchable else 0
    if not limit:
        return work
    with runtime.catalog.write() as tx:
        offered = hosts.offer(tx, limit, lead=LEAD_SECONDS, again_after=_OFFER_AGAIN_SECONDS)
    return work + [(Step.FETCH, host_id) for host_id in offered]


def sweep(runtime: Runtime) -> None:
    with runtime.catalog.write() as tx:
        review.review(tx, runtime.settings.removal)
        _expire(tx)
    _repeat_deletes(runtime)


def tidy(runtime: Runtime) -> None:
    with runtime.catalog.write() as tx:
        runs.delete_finished(tx)
        losses.delete_old(tx)
        telemetry.forget_silent(tx)


def _expire(tx: Tx) -> None:
    for page in queues.lock_expired(tx, _EXPIRED_PER_SWEEP):
        if sources.get(tx, page.source_id).spec.ttl is None:
            pages.update(tx, page.id, expires_at=None)
        else:
            error = PageError(Reason.EXPIRED, "It is older than its source's ttl.")
            transitions.dismiss(tx, page, error)


def _worth_indexing(tx: Tx, waiting: int) -> bool:
    """A write costs much the same for one page as for many, so it waits briefly for company."""
    if waiting >= indexing.BATCH_PAGES or queues.due(
        tx, Step.INDEX, 1, overdue=_INDEX_LINGER_SECONDS
    ):
        return True
    return not queues.any_at(tx, Step.PROCESS)


def _repeat_deletes(runtime: Runtime) -> None:
    """For writers that died, or may yet wake, between their upsert and their delete."""
    with runtime.catalog.read() as tx:
        intents = publications.due_intents(tx, _INTENTS_PER_SWEEP)
        if not intents:
            return
        found = pages.by_ids(tx, {intent.page_id for intent in intents})
        targets = generations.by_role(tx).values()
    urls = {page.id: page.url for page in found}
    by_generation = defaultdict(list)
    for intent in intents:
        by_generation[intent.generation_id].append(urls[intent.page_id])
    for generation in targets:
        if generation.id in by_generation:
            indexing.retire_stale(runtime, generation, by_generation[generation.id])
    with runtime.catalog.write() as tx:
        publications.postpone_intents(tx, [intent.id for intent in intents])
