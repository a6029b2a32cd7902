"""Count URLs by source, state and the like. Lists use the same conditions, so the two agree."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import visible_pages
from freshdex.catalog.db import schema
from freshdex.catalog.db.columns import enum
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages
from freshdex.catalog.states import Kind, State, Step
from freshdex.reasons import Reason, Verdict

T = TypeVar("T")
column = schema.pages.c


class Age(StrEnum):
    """The shortest of these periods within which a page last had a good check."""

    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    OLDER = "older"


_SECONDS = {Age.HOUR: 3600, Age.DAY: 86_400, Age.WEEK: 604_800}
_REMOVALS = [reason for reason in Reason if reason.verdict == Verdict.REMOVED]
# A page that is left out for one of these lacks nothing: its text is elsewhere, or is a draft.
HARMLESS = (
    Reason.DUPLICATE,
    Reason.MOVED,
    Reason.SESSION_PARAMETER,
    Reason.UNPUBLISHED,
    Reason.OUTSIDE_SITE,
)
# A removal that was carried out is no problem; one that is held is.
_CARRIED_OUT = (column.state == State.REMOVED) & column.reason.in_(
    [*_REMOVALS, Reason.EXCLUDED, Reason.OUT_OF_SCOPE]
)
_LEFT_OUT = (column.state != State.INDEXED) & column.reason.in_(HARMLESS)
IS_PROBLEM = (
    column.reason.is_not(None)
    & (column.reason != Reason.SOURCE_PAUSED)
    & ~_CARRIED_OUT
    & ~_LEFT_OUT
)


@dataclass(frozen=True, slots=True)
class Group:
    """URLs that are alike in every facet."""

    kind: Kind
    source_id: int
    state: State
    reason: Reason | None
    held: bool
    problem: bool
    incomplete: bool
    restricted: bool
    checked: Age
    step: Step
    count: int
    checked_at: float | None  # the latest in the group


def facets(tx: Tx) -> dict[str, sa.ColumnElement[Any]]:
    ages = ((column.checked_at > tx.now - seconds, age.value) for age, seconds in _SECONDS.items())
    due = (column.step == Step.REST) & (column.due_at <= tx.now)
    return {
        # `kind` leads so that SQLite reads the table straight through, not by way of an index.
        **{name: column[name] for name in ("kind", "source_id", "state", "reason", "held")},
        "problem": IS_PROBLEM,
        "incomplete": (column.state == State.INDEXED) & column.unread.is_not(None),
        "restricted": (column.state == State.INDEXED) & column.groups_key.is_not(None),
        "checked": sa.type_coerce(sa.case(*ages, else_=Age.OLDER.value), enum(Age)),
        "step": sa.type_coerce(sa.case((due, Step.FETCH.value), else_=column.step), enum(Step)),
    }


def countable(tx: Tx) -> sa.ColumnElement[bool]:
    """Return the condition for pages that the caller may see, except our own probes."""
    return (column.kind != Kind.PROBE) & visible_pages(tx)


def groups(tx: Tx) -> list[Group]:
    """Count the URLs for each combination of facets. This reads every page."""
    named = (facet.label(name) for name, facet in facets(tx).items())
    *keys, checked_at = sa.select(*named, column.checked_at).where(countable(tx)).subquery().c
    query = sa.select(*keys, sa.func.count(), sa.func.max(checked_at)).group_by(*keys)
    return [Group(*row) for row in tx.run(query)]


def any_page(tx: Tx) -> bool:
    return bool(pages.count(tx, up_to=1))


def tally(groups: Iterable[Group], key: Callable[[Group], T]) -> Counter[T]:
    counts: Counter[T] = Counter()
    for group in groups:
        counts[key(group)] += group.count
    return counts


def languages(tx: Tx) -> list[tuple[int, str]]:
    """Return each pair of a source id and a published language. This reads every page."""
    language = schema.versions.c.payload["language"].as_string()
    published = schema.publications.c.published_id == schema.versions.c.id
    query = sa.select(column.source_id, language).join_from(schema.pages, schema.publications)
    found = tx.run(query.join(schema.versions, published).where(visible_pages(tx)).distinct())
    return [(source_id, tag) for source_id, tag in found if tag]
