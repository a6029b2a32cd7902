"""Claiming work for a step, and the limits on how far fetching may run ahead."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import leases, queues
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.states import Step
from freshdex.lifecycle import faults
from freshdex.runtime import Runtime

T = TypeVar("T")
LEAD_SECONDS = 0.1  # a host is offered this long before it opens, and its worker sleeps the rest


def claim(runtime: Runtime, take: Callable[[Tx], T]) -> T | None:
    """Return what `take` claims in one transaction, or None if the process is shutting down."""
    with runtime.catalog.write(durable=False) as tx:
        # A page that was claimed now would have to wait for its lease to run out.
        return None if runtime.heartbeat.is_closing else take(tx)


def claim_pages(
    runtime: Runtime, step: Step, page_id: int, limit: int, *, among: Sequence[int]
) -> list[Page] | None:
    """Claim due pages and return those with attempts left, or None if no page was claimed."""

    def take(tx: Tx) -> list[Page] | None:
        seconds = runtime.settings.lease_seconds
        if among:
            claimed = leases.claim_among(tx, step, among, limit, seconds)
        else:
            claimed = leases.claim_batch(tx, step, page_id, limit, seconds)
        return faults.drop_exhausted(tx, claimed) if claimed else None

    return claim(runtime, take)


def backlog_room(runtime: Runtime, tx: Tx) -> int:
    """Return how many more pages may be fetched before the later steps must catch up."""
    limit = runtime.settings.max_backlog
    return limit - queues.fetched_and_waiting(tx, up_to=limit)
