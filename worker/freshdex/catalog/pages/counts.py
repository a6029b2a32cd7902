"""Count URLs by source, state and the like. Lists use the same conditions, so the two agree."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeVar

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import visible_pages
from freshdex.catalog.db import schema
from freshdex.catalog.db.columns import enum
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages, runs, tallies
from freshdex.catalog.states import Kind, State, Step
from freshdex.reasons import Reason, Verdict

T = TypeVar("T")
Condition = sa.ColumnElement[bool]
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
_WITHDRAWALS = (Reason.EXCLUDED, Reason.OUT_OF_SCOPE)


def _is_problem(state: sa.ColumnElement[Any], reason: sa.ColumnElement[Any]) -> Condition:
    # A removal that was carried out is no problem; one that is held is.
    carried_out = (state == State.REMOVED) & reason.in_([*_REMOVALS, *_WITHDRAWALS])
    left_out = (state != State.INDEXED) & reason.in_(HARMLESS)
    return reason.is_not(None) & (reason != Reason.SOURCE_PAUSED) & ~carried_out & ~left_out


IS_PROBLEM = _is_problem(column.state, column.reason)
_IS_INCOMPLETE = (column.state == State.INDEXED) & column.unread.is_not(None)
_tree = schema.pages.alias("tree")
_TREE_CHECK = sa.select(_tree.c.checked_at).where(_tree.c.id == column.found_by).scalar_subquery()
LAST_GOOD_CHECK = sa.case((schema.IS_SOUND_FILE, _TREE_CHECK), else_=column.checked_at)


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
    step: Step  # `Times.due` says how many of those at rest wait for a fetch
    count: int


@dataclass(slots=True)
class Times:
    """The counts of one source that depend on the clock."""

    ages: Counter[Age] = field(default_factory=Counter)  # of its indexed pages
    due: int = 0  # the resting URLs whose next check is due
    checked_at: float | None = None  # the latest good check of a page


def facets(tx: Tx) -> dict[str, sa.ColumnElement[Any]]:
    ages = ((tx.now - seconds < LAST_GOOD_CHECK, age.value) for age, seconds in _SECONDS.items())
    due = (column.step == Step.REST) & (column.due_at <= tx.now)
    return {
        **{name: column[name] for name in ("kind", "source_id", "state", "reason", "held")},
        "problem": IS_PROBLEM,
        "incomplete": _IS_INCOMPLETE,
        "restricted": (column.state == State.INDEXED) & column.groups_key.is_not(None),
        "checked": sa.type_coerce(sa.case(*ages, else_=Age.OLDER.value), enum(Age)),
        "step": sa.type_coerce(sa.case((due, Step.FETCH.value), else_=column.step), enum(Step)),
    }


def countable(tx: Tx) -> Condition:
    """Return the condition for pages that the caller may see, except our own probes."""
    return (column.kind != Kind.PROBE) & visible_pages(tx)


def groups(tx: Tx) -> list[Group]:
    """Count the URLs for each combination of the facets that do not depend on the clock."""
    rows = tallies.series(tx, "pages")
    stored = rows.c
    alike = sa.select(
        *stored["kind", "source_id", "state", "reason", "held"],
        _is_problem(stored.state, stored.reason).label("problem"),
        stored.incomplete,
        ((stored.state == State.INDEXED) & stored.groups_key.is_not(None)).label("restricted"),
        *stored["step", "pages"],
    ).subquery()
    *keys, _ = alike.c
    query = sa.select(*keys, tallies.total(alike)).group_by(*keys)
    return [Group(*row) for row in tx.run(query.having(tallies.total(alike) != 0))]


def times(tx: Tx, groups: Iterable[Group]) -> dict[int, Times]:
    """Return each source's `Times`. `tx` must be the snapshot that gave the groups."""
    of_pages = [group for group in groups if group.kind == Kind.PAGE]
    found: dict[int, Times] = defaultdict(Times)
    files = [each for each in tallies.sound_files(tx) if each.checked_at]
    for source_id, count in tallies.due(tx).items():
        found[source_id].due = count
    for source_id, at in tallies.last_checks(tx, {g.source_id for g in of_pages}).items():
        found[source_id].checked_at = at
    for source_id, at, _ in files:
        found[source_id].checked_at = max(at or 0, found[source_id].checked_at or 0)
    within = {}
    for age, seconds in _SECONDS.items():
        within[age] = tallies.checked_after(tx, tx.now - seconds)
        for source_id, at, count in files:
            within[age][source_id] += count if (at or 0) > tx.now - seconds else 0
    indexed = (group for group in of_pages if group.state == State.INDEXED)
    within[Age.OLDER] = tally(indexed, lambda group: group.source_id)
    for age, counts in within.items():  # each period includes the shorter ones
        for source_id, count in counts.items():
            found[source_id].ages[age] = count - found[source_id].ages.total()
    return dict(found)


def incomplete_urls(tx: Tx, limit: int) -> list[str]:
    return tx.values(_incomplete(tx, column.url).order_by(column.id).limit(limit))


def incomplete_in_run(tx: Tx, run_id: int, limit: int) -> tuple[int, list[str]]:
    """Count a run's incomplete pages, and return the first URLs too."""
    query = _incomplete(tx, column.url, sa.func.count().over()).where(runs.has_page(run_id))
    found = tx.run(query.order_by(column.id).limit(limit)).all()
    return found[0][1] if found else 0, [url for url, _ in found]


def _incomplete(tx: Tx, *columns: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(*columns).where(_IS_INCOMPLETE, countable(tx))


def last_good_check(tx: Tx, page_id: int) -> float | None:
    at: float | None = tx.value(sa.select(LAST_GOOD_CHECK).where(column.id == page_id))
    return at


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
