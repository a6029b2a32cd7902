"""Pages that seem to be gone, and what the rest of their source is doing."""

import sqlalchemy as sa

from freshdex.catalog import leases, pages, schema
from freshdex.catalog.database import Tx
from freshdex.catalog.pages import Page
from freshdex.catalog.states import Kind, State, Step
from freshdex.reasons import Reason

column = schema.pages.c

# Naming the states and steps lets the indexes skip any number of pages that were never fetched.
_ACCEPTED = column.capture_id.is_not(None) & (
    column.state.in_([state for state in State if state != State.NEW])
    | column.step.in_([Step.PROCESS, Step.INDEX])
)


def waiting(tx: Tx) -> list[tuple[int, Reason, float]]:
    """Each source and kind of evidence, and since when."""
    groups = sa.select(column.source_id, column.reason, sa.func.min(column.due_at))
    query = groups.where(column.step == Step.REVIEW).group_by(column.source_id, column.reason)
    return [(source_id, reason, since) for source_id, reason, since in tx.run(query)]


def lock_waiting(tx: Tx, source_id: int, reason: Reason, limit: int) -> list[Page]:
    return leases.due(
        tx, Step.REVIEW, column.source_id == source_id, column.reason == reason, limit=limit
    )


def lock_held(tx: Tx, source_id: int, limit: int) -> list[Page]:
    return pages.lock_some(tx, column.source_id == source_id, column.held, limit=limit)


def any_under_way(tx: Tx, source_id: int, seconds: float) -> bool:
    under_way = column.step.in_([Step.FETCH, Step.PROCESS, Step.INDEX]), _ACCEPTED
    soon = (column.due_at < tx.now + seconds) | column.lease.is_not(None)
    return bool(pages.count(tx, column.source_id == source_id, *under_way, soon, up_to=1))


def going(tx: Tx, source_id: int, reason: Reason) -> int:
    alike = column.state.in_(list(State)), column.reason == reason  # as the index has them
    return pages.count(tx, column.source_id == source_id, *alike, column.missing_since.is_not(None))


def live(tx: Tx, source_id: int, up_to: int) -> int:
    own = column.source_id == source_id, column.kind == Kind.PAGE
    return pages.count(tx, *own, _ACCEPTED, up_to=up_to)


def witnesses(tx: Tx, source_id: int, unless_checked_since: float, limit: int) -> list[int]:
    others = (
        column.source_id == source_id,
        column.state == State.INDEXED,
        column.reason.is_(None),
        column.kind == Kind.PAGE,
    )
    if pages.count(tx, *others, column.checked_at >= unless_checked_since, up_to=1):
        return []
    return pages.ids(tx, *others, column.due_at.is_not(None), limit=limit)
