"""Pages that belong with another: what it led to, and the addresses that gave way to it."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from freshdex.catalog import pages, schema
from freshdex.catalog.database import Tx
from freshdex.catalog.pages import Page
from freshdex.catalog.states import Kind
from freshdex.reasons import Reason

column = schema.pages.c


def live_children(tx: Tx, parent: Page) -> list[int]:
    return pages.ids(tx, column.found_by == parent.id, column.capture_id.is_not(None), limit=None)


def unlist(tx: Tx, page_ids: Sequence[int]) -> list[int]:
    """Note that their parent no longer lists these pages. Returns those that it did until now."""
    dropped = sa.update(schema.pages).where(column.id.in_(page_ids), column.listed)
    return tx.values(dropped.values(listed=False).returning(column.id))


def twins(tx: Tx, page: Page, alias_key: str, content_hash: str) -> list[Page]:
    """The other spellings of an address that have this text, and show no sign of losing it."""
    alike = column.alias_key == alias_key, column.content_hash == content_hash
    return pages.find(tx, *alike, column.missing_since.is_(None), column.id != page.id)


def gave_way_to(tx: Tx, page_ids: Collection[int], *reasons: Reason) -> list[int]:
    return pages.ids(tx, column.alias_of.in_(page_ids), column.reason.in_(reasons), limit=None)


def is_live_elsewhere(tx: Tx, page: Page, alias_key: str) -> bool:
    """Whether another page has its text from this address."""
    other = column.alias_key == alias_key, column.id != page.id
    return bool(pages.count(tx, *other, column.content_hash.is_not(None), up_to=1))


def with_gist(tx: Tx, page: Page, gist: str, kind: Kind, *, limit: int | None) -> list[Page]:
    """Others on its host."""
    others = column.host_id == page.host_id, column.id != page.id
    return pages.find(tx, column.gist == gist, column.kind == kind, *others, limit=limit)
