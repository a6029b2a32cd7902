"""The filtered lists of pages that the inspector shows, and lookups of an address."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import hides_anything, open_to_caller, visible_pages
from freshdex.catalog.db import schema
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import counts, pages
from freshdex.catalog.pages.pages import Page, Where

column, version = schema.pages.c, schema.versions.c


@dataclass(frozen=True, slots=True)
class PageFilter:
    facets: Mapping[str, Any]  # values, by the names in `counts.facets`
    url_contains: Collection[str] = ()  # any of them


def total(tx: Tx, filters: PageFilter) -> int:
    return pages.count(tx, *_where(tx, filters))


def ids(tx: Tx, filters: PageFilter, limit: int, *, after: int = 0, before: int = 0) -> list[int]:
    """Return the matching ids after or before an id, nearest first. An offset would be slow."""
    query = sa.select(column.id).where(*_where(tx, filters)).limit(limit)
    if before:
        return tx.values(query.where(column.id < before).order_by(column.id.desc()))
    return tx.values(query.where(column.id > after).order_by(column.id))


def _where(tx: Tx, filters: PageFilter) -> list[Where]:
    facets = counts.facets(tx)
    where = [facets[name] == value for name, value in filters.facets.items()]
    if parts := [column.url.icontains(part, autoescape=True) for part in filters.url_contains]:
        where.append(sa.or_(*parts))
    return [counts.countable(tx), *where]


def rows(tx: Tx, page_ids: list[int]) -> list[dict[str, Any]]:
    """Return each page's columns, with its `source` name and the `title` of its last text."""
    payload = _LAST_PAYLOAD.where(open_to_caller(tx, version.groups_key)).label("payload")
    query = _ROWS.add_columns(payload).where(column.id.in_(page_ids), visible_pages(tx))
    found, limited = [row._asdict() for row in tx.run(query)], hides_anything(tx)
    for row in found:
        about = row.pop("payload") or {}
        row["title"] = about.get("title") if tx.access.sees_version(about) else None
        if limited:
            row["detail"] = None  # which may name a hidden page
    return found


_LAST_PAYLOAD = (
    sa.select(version.payload)
    .where(version.page_id == column.id, version.content_hash.is_not(None))
    .order_by(version.id.desc())
    .limit(1)
)
_ROWS = (
    sa.select(*(each for each in column if each is not column.checked_at))
    .add_columns(counts.LAST_GOOD_CHECK.label("checked_at"), schema.sources.c.name.label("source"))
    .join(schema.sources)
    .order_by(column.id)
)


def by_urls_or_aliases(tx: Tx, urls: Collection[str], alias_keys: Collection[str]) -> list[Page]:
    either = column.url.in_(urls) | column.alias_key.in_(alias_keys)
    return pages.find(tx, either, counts.countable(tx))


def sources_on_hosts(tx: Tx, hosts: Collection[str]) -> list[int]:
    named = sa.select(schema.hosts.c.id).where(schema.hosts.c.name.in_(hosts))
    query = sa.select(column.source_id).where(column.host_id.in_(named), counts.countable(tx))
    return tx.values(query.distinct())
