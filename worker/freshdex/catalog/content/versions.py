"""Versions of a page. What one says never changes once it is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import sees_groups
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.prepared import Prepared
from freshdex.catalog.db.schema import versions


@dataclass(frozen=True, slots=True)
class Version:
    id: int
    page_id: int
    revision: int
    version: str
    content_hash: str | None  # None in the empty version that removes a page
    capture_id: int | None
    fingerprint: str
    payload: dict[str, Any]
    chunk_count: int
    created_at: float
    moved_to: int | None  # the page where the file that it was made from lives on
    groups_key: str | None  # its seal, if it has one: see `lifecycle.groups`


def add(tx: Tx, **values: Any) -> Version:
    [row] = _ADD.run(tx, created_at=tx.now, **values)
    return Version(*row)


_ADD = Prepared(sa.insert(versions).returning(versions))


def get(tx: Tx, version_id: int) -> Version:
    return Version(*tx.run(sa.select(versions).where(versions.c.id == version_id)).one())


def of_page(tx: Tx, page_id: int) -> list[Version]:
    """Return a page's versions, except those whose text is hidden from the caller."""
    query = sa.select(versions).where(versions.c.page_id == page_id).order_by(versions.c.id)
    found = (Version(*row) for row in tx.run(query))
    return [each for each in found if not each.content_hash or is_visible(tx, each)]


def is_visible(tx: Tx, version: Version) -> bool:
    """Return whether a caller who sees a page may see this version, by its source and its seal."""
    return tx.access.sees_version(version.payload) and sees_groups(tx, version.groups_key)


def last_of(tx: Tx, page_ids: Sequence[int], *, by: float) -> dict[int, Version]:
    """Return, by page id, the last version that had been made by the time `by`."""
    last = sa.select(sa.func.max(versions.c.id)).group_by(versions.c.page_id)
    last = last.where(versions.c.page_id.in_(page_ids), versions.c.created_at <= by)
    rows = tx.run(sa.select(versions).where(versions.c.id.in_(last)))
    return {row.page_id: Version(*row) for row in rows}


def with_first_revision(tx: Tx, page_ids: Sequence[int]) -> set[int]:
    """Return the ids, among these pages, whose first revision has not been pruned."""
    first = versions.c.page_id.in_(page_ids), versions.c.revision == 1
    return set(tx.values(sa.select(versions.c.page_id).where(*first)))


def of_file_at(tx: Tx, page_id: int, *, before_capture: int | None = None) -> list[int]:
    """Return the versions of the file at a page, with those from the addresses that it had before.

    `before_capture` leaves out the page's versions of that capture and of later ones.
    """
    column = versions.c
    made_here = (column.page_id == page_id) & column.moved_to.is_(None)
    if before_capture:
        made_here &= sa.func.coalesce(column.capture_id, 0) < before_capture
    query = sa.select(column.id).where(made_here | (column.moved_to == page_id))
    return tx.values(query.where(column.content_hash.is_not(None)))


def note_move(tx: Tx, version_ids: Sequence[int], page_id: int) -> None:
    tx.run(sa.update(versions).where(versions.c.id.in_(version_ids)).values(moved_to=page_id))


def newest_id(tx: Tx) -> int:
    """Return the highest version id. Only a restore lowers it: a page's last version stays."""
    return int(tx.value(sa.select(sa.func.max(versions.c.id))) or 0)
