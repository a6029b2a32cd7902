"""Captures of replies, and the normalized texts that were made from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from freshdex.catalog.content.blobs import BODIES, TEXTS
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.prepared import Prepared
from freshdex.catalog.db.schema import captures, deliveries, losses, versions
from freshdex.catalog.states import LossStatus

# Kept though no version was made from it: it is under review, or is the last that was delivered.
STILL_NEEDED = sa.exists().where(
    losses.c.capture_id == captures.c.id, losses.c.standing == LossStatus.OPEN
) | sa.exists().where(deliveries.c.capture_id == captures.c.id)


@dataclass(frozen=True, slots=True)
class Capture:
    id: int
    page_id: int
    body_hash: str
    final_url: str
    content_type: str
    etag: str | None
    last_modified: str | None
    fetched_at: float
    temporary: bool | None
    git_commit: str | None
    file_url: str | None  # the base of its links, if its site publishes it at another URL
    attributes: dict[str, Any] | None  # see `Attributes`
    groups_key: str | None  # its seal, if it has one: see `lifecycle.groups`

    @property
    def base_url(self) -> str:
        """The URL that the capture is cleaned under, which gives its format and link base."""
        return self.file_url or self.final_url


def get(tx: Tx, capture_id: int | None) -> Capture | None:
    if capture_id is None:
        return None
    row = _ONE.first(tx, id=capture_id)
    return Capture(*row) if row else None


_ONE = Prepared(sa.select(captures).where(captures.c.id == sa.bindparam("id")))


def add(tx: Tx, page_id: int, body: bytes, *, after: Capture | None, **values: Any) -> int:
    body_hash = BODIES.store(tx, body, after=after.body_hash if after else None)
    return int(_ADD.value(tx, page_id=page_id, body_hash=body_hash, fetched_at=tx.now, **values))


_ADD = Prepared(sa.insert(captures).returning(captures.c.id))


def update(tx: Tx, capture_id: int, **values: Any) -> None:
    tx.run(sa.update(captures).where(captures.c.id == capture_id).values(values))


def drop_unused(tx: Tx, page_id: int, keep: Iterable[int | None]) -> None:
    """Delete a page's captures that no version was made from: a page may differ on every fetch."""
    if unused := set(_UNUSED.values(tx, page=page_id)).difference(keep):
        dropped = sa.delete(captures).where(captures.c.id.in_(unused))
        # At the commit, since the transaction may yet store bodies for other pages.
        tx.gather(BODIES.delete_unused, tx.values(dropped.returning(captures.c.body_hash)))


_UNUSED = Prepared(
    sa.select(captures.c.id).where(
        captures.c.page_id == sa.bindparam("page"),
        ~sa.exists().where(versions.c.capture_id == captures.c.id),
        ~STILL_NEEDED,
    )
)


def body(tx: Tx, capture: Capture) -> bytes:
    return BODIES.read(tx, capture.body_hash)


def store_text(tx: Tx, normalized: str, *, after: str | None) -> str:
    return TEXTS.store(tx, normalized.encode(), after=after)


def text(tx: Tx, content_hash: str) -> str:
    return TEXTS.read(tx, content_hash).decode()


def has_text(tx: Tx, content_hash: str) -> bool:
    return TEXTS.has(tx, content_hash)
