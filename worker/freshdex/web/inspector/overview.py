"""The front page: how the installation stands, and what needs attention."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

from fastapi import APIRouter, Query, Response

from freshdex.catalog import browsing, hosts, queues, telemetry
from freshdex.catalog.counts import AGES, Group, tally
from freshdex.catalog.states import Kind, Role, State
from freshdex.operations import webhooks
from freshdex.runtime import Runtime
from freshdex.web.census import Census, CensusTaker
from freshdex.web.context import TheCensusTaker, TheRuntime
from freshdex.web.rendering import render

router = APIRouter()

SOURCES_SHOWN = 25
_ROWS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class SourceRow:
    name: str
    paused: str | None
    states: dict[State, int]
    problems: int
    checked_at: float | None


@router.get("/")
def overview(
    runtime: TheRuntime, taker: TheCensusTaker, start: Annotated[int, Query(ge=0)] = 0
) -> Response:
    census = taker.census(runtime)
    pages = [group for group in census.groups if group.kind == Kind.PAGE]
    troubled = [group for group in census.groups if group.troubled]
    held = [group for group in census.groups if group.held]
    with runtime.catalog.read() as tx:
        changes = browsing.latest_changes(tx, _ROWS_SHOWN)
    return render(
        "overview.html",
        serving=runtime.generations().get(Role.SERVING),
        changes=changes,
        whole=None if runtime.access.limited else _whole_installation(runtime, taker),
        states=tally(pages, lambda group: group.state),
        counted_at=census.taken_at,
        backlog=census.backlog,
        freshness=_freshness([group for group in pages if group.state == State.INDEXED]),
        problems=tally(troubled, lambda group: group.reason).most_common(),
        held=tally(held, lambda group: census.source_names[group.source_id]),
        sources=_sources(census, start),
        source_count=len(census.source_names),
        start=start,
        step=SOURCES_SHOWN,
    )


def _whole_installation(runtime: Runtime, taker: CensusTaker) -> dict[str, object]:
    points = taker.points(runtime)
    with runtime.catalog.read() as tx:
        return {
            "points": points,
            "overdue": queues.oldest_due_seconds(tx),
            "processes": telemetry.alive(tx),
            "slowest": hosts.slowest(tx, _ROWS_SHOWN),
            "webhooks": [each for each in webhooks.report(tx) if each["failures"]],
        }


def _freshness(groups: Sequence[Group]) -> dict[str, int]:
    """Pages by when they were last checked, each in one band."""
    within = [sum(group.checked_within[band] for group in groups) for band in range(len(AGES))]
    edges = [0, *within, sum(group.count for group in groups)]
    names = [*(f"Checked within {age}" for age in AGES), "Longer ago"]
    return {
        name: upper - lower for name, (lower, upper) in zip(names, pairwise(edges), strict=True)
    }


def _sources(census: Census, start: int) -> list[SourceRow]:
    own = defaultdict(list)
    for group in census.groups:
        own[group.source_id].append(group)
    return [
        SourceRow(
            name,
            census.paused.get(key),
            tally((g for g in own[key] if g.kind == Kind.PAGE), lambda group: group.state),
            sum(group.count for group in own[key] if group.troubled),
            max((group.checked_at for group in own[key] if group.checked_at), default=None),
        )
        for key, name in list(census.source_names.items())[start : start + SOURCES_SHOWN]
    ]
