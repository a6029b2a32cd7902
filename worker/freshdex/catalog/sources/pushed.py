"""Queries for pushed documents: what is stored of each, and which a sync has left out."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshdex.catalog.admin import visibility
from freshdex.catalog.db import schema
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.db.prepared import Prepared
from freshdex.catalog.db.schema import captures, deliveries, publications
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.states import Channel, Step
from freshdex.reasons import Reason

column, delivered = schema.pages.c, deliveries.c

# A later time in the catalog shows that the clock was set back, and orders nothing.
_CLOCK_SLACK_SECONDS = 60
_PAGE_COLUMNS = len(column)


class Stored(NamedTuple):
    """The page at a pushed URL, and what was last delivered for it, if anything."""

    page: Page
    is_callers: bool  # the caller sees it, or made the last change to it
    capture_id: int | None
    version: str | None
    absence: Reason | None  # GONE if its sender deleted it, NOT_FOUND if a sync left it out
    stated_at: float | None  # the time of its last push, or the start of the last sync that had it
    body_hash: str | None
    content_type: str | None
    attributes: dict[str, Any] | None

    @property
    def is_live(self) -> bool:
        """Whether what was delivered is what readers get, with no work left to do."""
        page = self.page
        accepted = self.capture_id is not None and page.capture_id == self.capture_id
        return accepted and page.step == Step.REST and page.reason is None

    def was_stated_after(self, moment: float, now: float) -> bool:
        return moment < (self.stated_at or 0) <= now + _CLOCK_SLACK_SECONDS


def _callers(tx: Tx) -> sa.ColumnElement[bool]:
    # A token needs no group to keep its own documents up to date, since it has their text.
    return visibility.visible_pages(tx) | (delivered.sender == tx.access.name)


def _select(tx: Tx) -> sa.Select[*tuple[Any, ...]]:
    return (
        sa.select(schema.pages, sa.case((_callers(tx), True), else_=False))
        .add_columns(*delivered["capture_id", "stamp", "reason", "stated_at"])
        .add_columns(*captures.c["body_hash", "content_type", "attributes"])
        .outerjoin_from(schema.pages, deliveries)
        .outerjoin(captures, captures.c.id == delivered.capture_id)
    )


def _load(rows: Iterable[Any]) -> list[Stored]:
    return [Stored(Page(*row[:_PAGE_COLUMNS]), *row[_PAGE_COLUMNS:]) for row in rows]


def by_urls(tx: Tx, urls: Iterable[str]) -> dict[str, Stored]:
    return {each.page.url: each for each in _load(tx.rows_among(_select(tx), column.url, urls))}


def lock_by_urls(tx: Tx, urls: Sequence[str]) -> dict[str, Stored]:
    # Read afterwards, since a statement that waits for a lock sees the joined rows as they were.
    locking = sa.select(column.id).where(column.url.in_(urls)).order_by(column.id)
    tx.run(locking.with_for_update(key_share=True))
    return by_urls(tx, urls)


def _of_source(source_id: int) -> list[sa.ColumnElement[bool]]:
    """Select a source's documents that are present, or left out and still live."""
    left_out = (delivered.reason == Reason.NOT_FOUND) & column.content_hash.is_not(None)
    kept = delivered.capture_id.is_not(None) | left_out
    return [column.source_id == source_id, column.channel == Channel.PUSH, kept]


def of_source(tx: Tx, source_id: int, *, after: str, limit: int) -> list[Stored]:
    query = _select(tx).where(*_of_source(source_id), visibility.visible_pages(tx))
    query = query.where(column.url > after)
    return _load(tx.run(query.order_by(column.url).limit(limit)))


def note_stated(tx: Tx, page_ids: Sequence[int], at: float) -> None:
    if page_ids:
        tx.run(sa.update(deliveries).where(delivered.page_id.in_(page_ids)).values(stated_at=at))


def note_version(tx: Tx, page_id: int, version: str | None) -> None:
    _UPDATE.run(tx, page=page_id, stamp=version)


def note_sender(tx: Tx, page_id: int) -> None:
    """Record that the caller made the last change. One that sees everything needs no record."""
    _UPDATE.run(tx, page=page_id, sender=tx.access.name if tx.access.limited else None)


_UPDATE = Prepared(sa.update(deliveries).where(delivered.page_id == sa.bindparam("page")))


def mark_left_out(tx: Tx, source_id: int, started_at: float) -> dict[int, str]:
    """Mark as absent what nobody has stated since a sync began, and return the URLs by page id."""
    stated_at = sa.func.coalesce(delivered.stated_at, 0)
    unstated = ~stated_at.between(started_at, tx.now + _CLOCK_SLACK_SECONDS)
    query = sa.select(column.id, column.url).join(deliveries).order_by(column.id)
    query = query.where(*_of_source(source_id), _callers(tx))
    query = query.where(unstated | delivered.capture_id.is_(None))
    # Asked again under the locks, since a push may have been under way.
    tx.run(query.with_for_update(key_share=True, of=schema.pages))
    found = tx.pairs(query)
    absent = sa.update(deliveries).values(
        capture_id=None,
        stamp=None,
        reason=Reason.NOT_FOUND,
        detail="The last sync of its source did not have it.",
        stated_at=sa.case((unstated, started_at), else_=delivered.stated_at),
    )
    for batch in batches(found):
        tx.run(absent.where(delivered.page_id.in_(batch)))
    return found


def published_since(tx: Tx, page_ids: Sequence[int], moment: float) -> set[int]:
    published = publications.c
    query = sa.select(published.page_id).where(published.page_id.in_(page_ids))
    return set(tx.values(query.where(published.published_at >= moment)))
