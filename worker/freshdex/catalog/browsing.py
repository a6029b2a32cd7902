"""Lists of pages for a person to look through."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from freshdex.catalog import schema
from freshdex.catalog.database import Tx
from freshdex.catalog.states import Kind, State
from freshdex.catalog.visibility import visible_pages
from freshdex.reasons import Reason

column, version = schema.pages.c, schema.versions.c


@dataclass(frozen=True, slots=True)
class Narrowing:
    url_contains: str = ""
    source_id: int | None = None
    state: State | None = None
    reason: Reason | None = None


@dataclass(frozen=True, slots=True)
class Change:
    url: str
    revision: int
    content_hash: str | None
    payload: dict[str, Any]
    created_at: float


def ids(tx: Tx, narrowing: Narrowing, limit: int, *, after: int, before: int) -> list[int]:
    """The nearest first. Paged by key, so that the last screen costs what the first does."""
    query = sa.select(column.id).where(column.kind != Kind.PROBE, visible_pages(tx)).limit(limit)
    if narrowing.url_contains:
        query = query.where(column.url.icontains(narrowing.url_contains, autoescape=True))
    if narrowing.source_id:
        query = query.where(column.source_id == narrowing.source_id)
    if narrowing.state:
        query = query.where(column.state == narrowing.state)
    if narrowing.reason:
        query = query.where(column.reason == narrowing.reason)
    if before:
        return tx.values(query.where(column.id < before).order_by(column.id.desc()))
    return tx.values(query.where(column.id > after).order_by(column.id))


def rows(tx: Tx, page_ids: list[int]) -> list[dict[str, Any]]:
    """Each page's columns, with its `source` by name and the `payload` of its last text."""
    found = [
        row._asdict() for row in tx.run(_ROWS.where(column.id.in_(page_ids), visible_pages(tx)))
    ]
    for row in found if tx.access.limited else ():
        row["detail"] = None  # which may name a page of another source
        if not tx.access.sees_version(row["payload"] or {}):
            row["payload"] = None
    return found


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


def latest_changes(tx: Tx, limit: int) -> list[Change]:
    shown = (version.revision, version.content_hash, version.payload, version.created_at)
    query = sa.select(column.url, *shown).join_from(schema.versions, schema.pages)
    query = query.where(visible_pages(tx)).order_by(version.id.desc())
    found = (Change(*row) for row in tx.run(query.limit(limit)))
    return [each for each in found if not each.content_hash or tx.access.sees_version(each.payload)]
