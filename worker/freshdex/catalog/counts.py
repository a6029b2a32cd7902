"""Counts of pages, for reports, metrics and the inspector."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import sqlalchemy as sa

from freshdex.catalog import pages, schema
from freshdex.catalog.database import Tx
from freshdex.catalog.states import Kind, State
from freshdex.catalog.visibility import visible_pages
from freshdex.reasons import Reason, Verdict

T = TypeVar("T")
column = schema.pages.c

AGES = {"an hour": 3600, "a day": 86_400, "a week": 604_800}


@dataclass(frozen=True, slots=True)
class Group:
    """URLs that are alike in the first five fields."""

    source_id: int
    kind: Kind
    state: State
    reason: Reason | None
    held: bool
    count: int
    checked_at: float | None  # the latest
    checked_within: tuple[int, ...]  # how many, for each of AGES

    @property
    def troubled(self) -> bool:
        """A removal that was carried out is no problem; one that is held is."""
        if self.reason is None:
            return False
        return not (self.state == State.REMOVED and self.reason.verdict == Verdict.REMOVED)


def groups(tx: Tx) -> list[Group]:
    """This reads every page."""
    # `kind` leads so that SQLite reads the table straight through, not by way of an index.
    keys = (column.kind, column.source_id, column.state, column.reason, column.held)
    within = (sa.func.count().filter(column.checked_at > tx.now - age) for age in AGES.values())
    query = sa.select(*keys, sa.func.count(), sa.func.max(column.checked_at), *within)
    return [
        Group(source_id, kind, state, reason, held, count, latest, tuple(recent))
        for kind, source_id, state, reason, held, count, latest, *recent in tx.run(
            query.where(visible_pages(tx)).group_by(*keys)
        )
    ]


def any_page(tx: Tx) -> bool:
    return bool(pages.count(tx, up_to=1))


def tally(groups: Iterable[Group], key: Callable[[Group], T]) -> Counter[T]:
    counts: Counter[T] = Counter()
    for group in groups:
        counts[key(group)] += group.count
    return counts


def by_state_and_reason(tx: Tx) -> tuple[Counter[State], Counter[Reason]]:
    """Pages by state; pages and listings by reason. Only an index is read for the pages."""
    states, reasons = Counter[State](), Counter[Reason]()
    keys = column.source_id, column.state, column.reason
    for _, state, reason, count in tx.run(sa.select(*keys, sa.func.count()).group_by(*keys)):
        states[state] += count
        reasons[reason] += count
    others = sa.select(column.state, sa.func.count()).where(schema.NOT_A_PAGE)
    states.subtract(tx.pairs(others.group_by(column.state)))
    return states, Counter({reason: count for reason, count in reasons.items() if reason})
