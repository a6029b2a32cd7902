"""Queries for related pages: those that a page led to, its URL aliases and its duplicates."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from freshdex.catalog.db import schema
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.prepared import Prepared
from freshdex.catalog.pages import pages
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.states import Channel, Kind
from freshdex.reasons import Reason

column = schema.pages.c


def live_children(tx: Tx, parent: Page) -> list[int]:
    return pages.ids(tx, column.found_by == parent.id, column.capture_id.is_not(None), limit=None)


def unlist(tx: Tx, page_ids: Sequence[int]) -> list[int]:
    """Mark pages as no longer listed by their parent. Return those that were until now."""
    dropped = sa.update(schema.pages).where(column.id.in_(page_ids), column.listed)
    return tx.values(dropped.values(listed=False).returning(column.id))


def aliases_with_text(tx: Tx, page: Page, alias_key: str, content_hash: str) -> list[Page]:
    """Return the page's URL aliases that have this text, and show no sign of losing it."""
    found = pages.load(_SAME_TEXT.run(tx, page=page.id, key=alias_key, text=content_hash))
    return [alias for alias in found if not _have_other_readers(page, alias)]


def _have_other_readers(a: Page, b: Page) -> bool:
    """Whether two documents were pushed with different groups, so that neither can stand in."""
    return a.channel == b.channel == Channel.PUSH and a.groups_key != b.groups_key


_OTHERS = sa.select(schema.pages).where(column.id != sa.bindparam("page"))
_SAME_TEXT = Prepared(
    _OTHERS.where(
        column.alias_key == sa.bindparam("key"),
        column.content_hash == sa.bindparam("text"),
        column.missing_since.is_(None),
    )
)


def superseded_by(tx: Tx, page_ids: Collection[int]) -> set[int]:
    """Return the pages that moved to these or duplicate them, directly or through others."""
    superseded = column.content_hash.is_(None) | column.reason.in_([Reason.DUPLICATE, Reason.MOVED])
    found: set[int] = set()
    targets = set(page_ids)
    while targets:
        earlier = pages.ids(tx, column.alias_of.in_(targets), superseded, limit=None)
        targets = set(earlier) - found
        found |= targets
    return found


def aliases_of(tx: Tx, page_id: int) -> list[int]:
    return pages.ids(tx, column.alias_of == page_id, limit=None)


def duplicates_of(tx: Tx, page: Page) -> list[int]:
    return _DUPLICATES.values(tx, page=page.id)


_DUPLICATES = Prepared(
    sa.select(column.id).where(
        column.alias_of == sa.bindparam("page"), column.reason == Reason.DUPLICATE
    )
)


def is_live_elsewhere(tx: Tx, page: Page, alias_key: str) -> bool:
    """Return whether another live page has this alias key."""
    other = column.alias_key == alias_key, column.id != page.id
    return bool(pages.count(tx, *other, column.content_hash.is_not(None), up_to=1))


def with_wording_hash(
    tx: Tx, page: Page, wording_hash: str, kind: Kind, *, limit: int | None
) -> list[Page]:
    """Return the other pages of a kind on this page's host that have this wording hash."""
    query = _ALL_OF_SAME_WORDING if limit is None else _SOME_OF_SAME_WORDING
    found = query.run(
        tx, page=page.id, host=page.host_id, wording_hash=wording_hash, kind=kind, limit=limit
    )
    return pages.load(found)


_SAME_WORDING = _OTHERS.where(
    column.wording_hash == sa.bindparam("wording_hash"),
    column.kind == sa.bindparam("kind"),
    column.host_id == sa.bindparam("host"),
)
_ALL_OF_SAME_WORDING = Prepared(_SAME_WORDING)
_SOME_OF_SAME_WORDING = Prepared(_SAME_WORDING.limit(sa.bindparam("limit")))
