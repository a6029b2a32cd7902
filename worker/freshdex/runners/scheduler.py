"""What should be worked on now.

It keeps no state, so any number of schedulers may run, and a lost message costs only a moment.
"""

from collections.abc import Mapping

from freshdex.catalog import (
    hosts,
    queues,
)
from freshdex.catalog.database import Tx
from freshdex.catalog.states import Step
from freshdex.runtime import Runtime
from freshdex.steps import indexing
from freshdex.steps.backlog import LEAD_SECONDS, backlog_room

STEPS = (Step.FETCH, Step.PROCESS, Step.INDEX)
_OFFER_AGAIN_SECONDS = 2
_INDEX_LINGER_SECONDS = 5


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
    with runtime.catalog.write(durable=False) as tx:
        offered = hosts.offer(tx, limit, lead=LEAD_SECONDS, again_after=_OFFER_AGAIN_SECONDS)
    return work + [(Step.FETCH, host_id) for host_id in offered]


def _worth_indexing(tx: Tx, waiting: int) -> bool:
    """A write costs much the same for one page as for many, so it waits briefly for company."""
    if waiting >= indexing.BATCH_PAGES or queues.due(
        tx, Step.INDEX, 1, overdue=_INDEX_LINGER_SECONDS
    ):
        return True
    return not queues.any_at(tx, Step.PROCESS)
