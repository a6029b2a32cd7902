"""The pages that a generation serves to the caller, in the order of their URLs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import in_visible_source, open_to_caller, visible_pages
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.schema import pages, publications, versions

_FEW_PAGES = 2000
_ABOVE_ANY_URL = "\U0010ffff"


class LivePage(NamedTuple):
    url: str
    payload: dict[str, Any]


class Place(NamedTuple):
    prefix: str
    is_whole_segment: bool  # so that `/v1` does not reach into `/v10`


def after(
    tx: Tx,
    generation_id: int,
    url: str,
    limit: int,
    *,
    source_ids: Sequence[int] = (),
    places: Sequence[Place] = (),
) -> list[LivePage]:
    """Return the first pages after a URL, within these sources and places if any are given."""
    query = (
        sa.select(pages.c.url, versions.c.payload)
        .join_from(pages, publications)
        .join(versions, versions.c.id == publications.c.published_id)
        .where(_unindexed(publications.c.generation_id) == generation_id, _range(tx, url, places))
        .where(versions.c.content_hash.is_not(None))
        .where(visible_pages(tx), open_to_caller(tx, versions.c.groups_key))
    )
    if source_ids or tx.access.limits_sources:
        query = query.where(_of_sources(tx, source_ids))
    if places:
        query = query.where(sa.or_(*map(_within, places)))
    return [LivePage(*row) for row in tx.run(query.order_by(pages.c.url).limit(limit))]


def with_points(
    tx: Tx, generation_id: int, prefix: str, limit: int | None, *, exactly: bool = False
) -> list[str]:
    """Return the URLs that begin with a prefix, or are `exactly` it, and that have points."""
    url = pages.c.url
    # As a join, PostgreSQL would start from every publication, and then sort their pages.
    points = (
        sa.select(versions.c.chunk_count)
        .join_from(publications, versions, versions.c.id == publications.c.published_id)
        .where(publications.c.page_id == pages.c.id, publications.c.generation_id == generation_id)
    )
    query = sa.select(url).where(points.scalar_subquery() > 0, visible_pages(tx))
    end = prefix + _ABOVE_ANY_URL
    if exactly:
        query = query.where(url == prefix)
    elif tx.connection.dialect.name == "sqlite":
        query = query.where(url >= prefix, url < end).order_by(url)
    else:  # these operators compare bytes, whatever the collation, as `ix_pages_url_bytes` does
        query = query.where(url.bool_op("~>=~")(prefix), url.bool_op("~<~")(end))
        query = query.order_by(sa.text("pages.url USING ~<~"))
    return tx.values(query.limit(limit))


def _of_sources(tx: Tx, source_ids: Sequence[int]) -> sa.ColumnElement[bool]:
    """Name the pages of small sources, which a walk in URL order would seek in all the catalog."""
    chosen = pages.c.source_id.in_(source_ids) if source_ids else in_visible_source(tx)
    page_ids = tx.values(sa.select(pages.c.id).where(chosen).limit(_FEW_PAGES + 1))
    return pages.c.id.in_(page_ids) if len(page_ids) <= _FEW_PAGES else chosen


def _unindexed(column: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    """Keep the planner from starting at a column's index, and then sorting all its rows."""
    return column + 0


def _within(place: Place) -> sa.ColumnElement[bool]:
    url, length = pages.c.url, len(place.prefix)
    begins = sa.func.substr(url, 1, length) == place.prefix  # LIKE would ignore case on SQLite
    ends_segment = sa.func.substr(url, length + 1, 1).in_(("", "/", "?"))
    return begins & ends_segment if place.is_whole_segment else begins


def _range(tx: Tx, url: str, places: Sequence[Place]) -> sa.ColumnElement[bool]:
    """Return the part of the URLs' index to read. Only on SQLite is its order surely bytewise."""
    if not places or tx.connection.dialect.name != "sqlite":
        return pages.c.url > url
    first = min(place.prefix for place in places)
    last = max(place.prefix + _ABOVE_ANY_URL for place in places)
    return (pages.c.url > url if url >= first else pages.c.url >= first) & (pages.c.url < last)
