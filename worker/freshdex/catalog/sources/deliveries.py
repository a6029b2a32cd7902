"""Deliveries: what a folder, a repository or a CMS last gave for a page. Its check reads that."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from freshdex.catalog.db import schema
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.db.prepared import Prepared
from freshdex.catalog.db.schema import captures, deliveries, versions
from freshdex.catalog.states import Step
from freshdex.reasons import Reason

column, delivered = schema.pages.c, deliveries.c

DELETED = (Reason.GONE, Reason.MOVED, Reason.NOT_FOUND)  # the last: a sync did not have it


class Delivery(NamedTuple):
    """What was last delivered for a page: a capture, or the reason why there is none."""

    capture_id: int | None = None
    stamp: str | None = None  # a file's change stamp, or the version that a sender gave
    reason: Reason | None = None
    detail: str | None = None
    path: str | None = None  # of a file, from the top of its tree


class KnownFile(NamedTuple):
    """A file as it was last read."""

    page_id: int
    path: str | None
    stamp: str | None
    body_hash: str | None  # of what was delivered, or else of what is live
    reason: Reason | None
    recipe_hash: str | None  # unset unless the page rests, and is live with this very capture
    is_live: bool
    delivered_at: float | None

    @property
    def is_present(self) -> bool:
        return self.reason not in DELETED

    def has_stamp(self, stamp: str | None) -> bool:
        return stamp is not None and stamp == self.stamp


def get(tx: Tx, page_id: int) -> Delivery | None:
    row = _ONE.first(tx, page=page_id)
    return Delivery(*row) if row else None


_ONE = Prepared(
    sa.select(*delivered[Delivery._fields]).where(delivered.page_id == sa.bindparam("page"))
)


def save(tx: Tx, page_id: int, delivery: Delivery) -> None:
    tx.upsert(deliveries, page_id=page_id, **delivery._asdict())


def delete(tx: Tx, page_id: int) -> None:
    tx.run(sa.delete(deliveries).where(delivered.page_id == page_id))


def of_tree(tx: Tx, tree_id: int, urls: Iterable[str] | None = None) -> dict[str, KnownFile]:
    """Return a tree's known files by URL, the deleted ones included: all, or those at `urls`."""
    settled = (column.step == Step.REST) & column.reason.is_(None)
    recipe = sa.case((settled & (column.capture_id == delivered.capture_id), column.recipe_hash))
    is_live = column.content_hash.is_not(None)
    capture_id = sa.func.coalesce(delivered.capture_id, column.capture_id)
    query = (
        sa.select(column.url, column.id, *delivered["path", "stamp"], captures.c.body_hash)
        .add_columns(delivered.reason, recipe, is_live, captures.c.fetched_at)
        .join_from(schema.pages, deliveries)
        .outerjoin(captures, captures.c.id == capture_id)
    )
    query = query.where(column.found_by == tree_id)
    # One at a time, since for a list of URLs SQLite would read all of the tree's pages.
    queries = [query] if urls is None else (query.where(column.url == url) for url in urls)
    return {url: KnownFile(*rest) for each in queries for url, *rest in tx.run(each)}


def replaced_by_last(tx: Tx, page_ids: Sequence[int]) -> dict[int, tuple[str | None, str]]:
    """Return, by page, the hashes of the bytes and the text that its last delivery replaces.

    A page that had no file of its own then is left out.
    """
    version = versions.c
    last = sa.select(sa.func.max(version.id)).join(deliveries, delivered.page_id == version.page_id)
    last = last.where(version.capture_id.is_distinct_from(delivered.capture_id))
    last = last.group_by(version.page_id)
    query = sa.select(version.page_id, captures.c.body_hash, version.content_hash)
    query = query.outerjoin_from(versions, captures).where(version.moved_to.is_(None))
    return {
        page_id: (body_hash, content_hash)
        for batch in batches(page_ids)
        for page_id, body_hash, content_hash in tx.run(
            query.where(version.id.in_(last.where(version.page_id.in_(batch)).correlate(None)))
        )
        if content_hash
    }


class Copy(NamedTuple):
    """A file that is present, and has certain bytes."""

    page_id: int
    url: str
    source_id: int
    tree_url: str
    path: str | None


def copies(tx: Tx, body_hash: str) -> list[Copy]:
    """Return the files that had these bytes when they were last read, oldest first."""
    tree = schema.pages.alias("tree")
    query = (
        sa.select(column.id, column.url, column.source_id, tree.c.url, delivered.path)
        .join_from(captures, deliveries, captures.c.id == delivered.capture_id)
        .join(schema.pages, column.id == delivered.page_id)
        .join(tree, tree.c.id == column.found_by)
        .where(captures.c.body_hash == body_hash)
    )
    return [Copy(*row) for row in tx.run(query.order_by(column.id))]


def holders(tx: Tx, body_hashes: Iterable[str]) -> list[tuple[str, int]]:
    """Pair each of these hashes with the id of each page that was last delivered its bytes."""
    query = sa.select(captures.c.body_hash, delivered.page_id)
    query = query.join_from(captures, deliveries, captures.c.id == delivered.capture_id)
    return tx.rows_among(query, captures.c.body_hash, body_hashes)


def any_present(tx: Tx, host_id: int) -> bool:
    """Return whether a tree has any file left, or a source any pushed document."""
    present = delivered.reason.is_(None) | delivered.reason.not_in(DELETED)
    query = sa.select(column.id).join(deliveries).where(column.host_id == host_id, present)
    return tx.value(query.limit(1)) is not None


def note_checked(tx: Tx, page_ids: Sequence[int]) -> None:
    tx.run(sa.update(schema.pages).where(column.id.in_(page_ids)).values(checked_at=tx.now))


def keep_tree_check(tx: Tx, tree_id: int, page_ids: Iterable[int]) -> None:
    """Give files that are about to change their tree's last good check, in case they fail."""
    checked_at = tx.value(sa.select(column.checked_at).where(column.id == tree_id))
    older = schema.IS_SOUND_FILE, column.checked_at < checked_at
    for batch in batches(sorted(page_ids)):
        locked = sa.select(column.id).where(column.id.in_(batch), *older).order_by(column.id)
        chosen = column.id.in_(tx.values(locked.with_for_update(key_share=True)))
        tx.run(sa.update(schema.pages).where(chosen).values(checked_at=checked_at))
