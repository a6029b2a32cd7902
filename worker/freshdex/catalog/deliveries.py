"""Deliveries: what a folder, a repository or a CMS last gave for a page. Its check reads that."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from freshdex.catalog import schema
from freshdex.catalog.database import Tx
from freshdex.catalog.prepared import Prepared
from freshdex.catalog.schema import captures, deliveries
from freshdex.catalog.states import Step
from freshdex.reasons import Reason

column, own = schema.pages.c, deliveries.c

DELETED = (Reason.GONE, Reason.MOVED)


class Delivery(NamedTuple):
    """A capture, or the reason why there is none."""

    capture_id: int | None = None
    stamp: str | None = None  # by which a file is known to be unchanged without reading it
    reason: Reason | None = None
    detail: str | None = None


class Known(NamedTuple):
    """A file as it was last read."""

    page_id: int
    stamp: str | None
    body_hash: str | None
    reason: Reason | None
    recipe_hash: str | None  # unset unless the page rests, and is live with this very capture
    is_live: bool

    @property
    def is_present(self) -> bool:
        return self.reason not in DELETED

    def has_stamp(self, stamp: str | None) -> bool:
        return stamp is not None and stamp == self.stamp


def get(tx: Tx, page_id: int) -> Delivery | None:
    row = _ONE.first(tx, page=page_id)
    return Delivery(*row) if row else None


_ONE = Prepared(
    sa.select(*(own[name] for name in Delivery._fields)).where(own.page_id == sa.bindparam("page"))
)


def save(tx: Tx, page_id: int, delivery: Delivery) -> None:
    tx.upsert(deliveries, page_id=page_id, **delivery._asdict())


def delete(tx: Tx, page_id: int) -> None:
    tx.run(sa.delete(deliveries).where(own.page_id == page_id))


def of_tree(tx: Tx, tree_id: int) -> dict[str, Known]:
    """By URL, with the files that have been deleted."""
    settled = (column.step == Step.REST) & column.reason.is_(None)
    recipe = sa.case((settled & (column.capture_id == own.capture_id), column.recipe_hash))
    query = sa.select(column.url, column.id, own.stamp, captures.c.body_hash, own.reason, recipe)
    query = query.add_columns(column.content_hash.is_not(None)).join_from(schema.pages, deliveries)
    query = query.outerjoin(captures, captures.c.id == own.capture_id)
    return {url: Known(*rest) for url, *rest in tx.run(query.where(column.found_by == tree_id))}


def any_present(tx: Tx, host_id: int) -> bool:
    """Whether a tree has any file left."""
    present = own.reason.is_(None) | own.reason.not_in(DELETED)
    query = sa.select(column.id).join(deliveries).where(column.host_id == host_id, present)
    return tx.value(query.limit(1)) is not None


def note_checked(tx: Tx, page_ids: Sequence[int]) -> None:
    tx.run(sa.update(schema.pages).where(column.id.in_(page_ids)).values(checked_at=tx.now))
