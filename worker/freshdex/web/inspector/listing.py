"""Every URL, filtered, a screen at a time."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from freshdex.catalog import browsing, sources
from freshdex.catalog.states import State
from freshdex.printable import printable
from freshdex.reasons import Reason
from freshdex.web.context import TheRuntime
from freshdex.web.rendering import render
from freshdex_producers.urls import MAX_URL_LENGTH

router = APIRouter()

PAGES_SHOWN = 50

Key = Annotated[int, Query(ge=0, lt=2**63)]


@router.get("/pages")
def listing(
    runtime: TheRuntime,
    contains: Annotated[str, Query(max_length=MAX_URL_LENGTH)] = "",
    source: str = "",
    state: State | Literal[""] = "",  # a form sends its empty fields too
    reason: Reason | Literal[""] = "",
    after: Key = 0,
    before: Key = 0,
) -> Response:
    contains = printable(contains.strip())
    with runtime.catalog.read() as tx:
        source_id = sources.require(tx, printable(source)).id if source else None
        narrowing = browsing.Narrowing(contains, source_id, state or None, reason or None)
        found = browsing.ids(tx, narrowing, PAGES_SHOWN + 1, after=after, before=before)
        rows = browsing.rows(tx, found[:PAGES_SHOWN])
    more = len(found) > PAGES_SHOWN
    return render(
        "listing.html",
        rows=rows,
        filters={"contains": contains, "source": source, "state": state, "reason": reason},
        states=list(State),
        reasons=sorted(Reason),
        earlier=more if before else bool(after),
        later=more or bool(before),
    )
