"""Every URL, filtered, and paged by key so that the last screen costs what the first does."""

from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from freshdex.catalog import pages, schema, sources
from freshdex.catalog.states import State
from freshdex.printable import printable
from freshdex.reasons import Reason
from freshdex.web.context import TheRuntime
from freshdex.web.rendering import render
from freshdex_producers.urls import MAX_URL_LENGTH

router = APIRouter()
column, version = schema.pages.c, schema.versions.c

PAGES_SHOWN = 50

Key = Annotated[int, Query(ge=0, lt=2**63)]

_LAST_PAYLOAD = (
    sa.select(version.payload)
    .where(version.page_id == column.id, version.content_hash.is_not(None))
    .order_by(version.id.desc())
    .limit(1)
)
_ROWS = (
    sa.select(schema.pages, schema.sources.c.name.label("source"), _LAST_PAYLOAD.label("payload"))
    .join(schema.sources)
    .order_by(column.id)
)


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
    with runtime.catalog.read() as tx:
        where: list[pages.Where] = []
        if contains := printable(contains.strip()):
            where.append(column.url.icontains(contains, autoescape=True))
        if source:
            where.append(column.source_id == sources.require(tx, printable(source)).id)
        if state:
            where.append(column.state == state)
        if reason:
            where.append(column.reason == reason)

        ids = sa.select(column.id).where(*where).limit(PAGES_SHOWN + 1)
        if before:
            found = tx.values(ids.where(column.id < before).order_by(column.id.desc()))
        else:
            found = tx.values(ids.where(column.id > after).order_by(column.id))
        rows = tx.run(_ROWS.where(column.id.in_(found[:PAGES_SHOWN]))).all()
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
