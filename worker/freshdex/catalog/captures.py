"""Raw captures and normalized texts: kept apart, compressed, once for each content hash."""

import hashlib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from freshdex.catalog.database import Tx
from freshdex.catalog.schema import bodies, captures, deliveries, losses, texts, versions
from freshdex.catalog.states import Standing

# Kept though no version was made from it: it is under review, or is the last that was delivered.
AWAITED = sa.exists().where(
    losses.c.capture_id == captures.c.id, losses.c.standing == Standing.OPEN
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
    file_url: str | None  # that its links count from, if its site publishes it at another


def digest(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def get(tx: Tx, capture_id: int | None) -> Capture | None:
    if capture_id is None:
        return None
    row = tx.run(_ONE, id=capture_id).first()
    return Capture(*row) if row else None


_ONE = sa.select(captures).where(captures.c.id == sa.bindparam("id"))


def add(tx: Tx, page_id: int, body: bytes, **values: Any) -> int:
    row = {"page_id": page_id, "body_hash": _store(tx, bodies, body), "fetched_at": tx.now}
    return int(tx.value(_ADD, **row, **values))


_ADD = sa.insert(captures).returning(captures.c.id)


def update(tx: Tx, capture_id: int, **values: Any) -> None:
    tx.run(sa.update(captures).where(captures.c.id == capture_id).values(values))


def drop_unused(tx: Tx, page_id: int, keep: Iterable[int | None]) -> None:
    """Delete a page's captures that no version was made from: a page may differ on every fetch."""
    if hashes := tx.values(_DROP_UNUSED, page=page_id, keep=[*filter(None, keep)]):
        shared = sa.exists().where(captures.c.body_hash == bodies.c.hash)
        tx.run(sa.delete(bodies).where(bodies.c.hash.in_(hashes), ~shared))


_DROP_UNUSED = (
    sa.delete(captures)
    .where(
        captures.c.page_id == sa.bindparam("page"),
        captures.c.id.not_in(sa.bindparam("keep", expanding=True)),
        ~sa.exists().where(versions.c.capture_id == captures.c.id),
        ~AWAITED,
    )
    .returning(captures.c.body_hash)
)


def body(tx: Tx, capture: Capture) -> bytes:
    return _read(tx, bodies, capture.body_hash)


def store_text(tx: Tx, normalized: str) -> str:
    return _store(tx, texts, normalized.encode())


def text(tx: Tx, content_hash: str) -> str:
    return _read(tx, texts, content_hash).decode()


def has_text(tx: Tx, content_hash: str) -> bool:
    return bool(tx.value(sa.select(sa.exists().where(texts.c.hash == content_hash))))


def _store(tx: Tx, table: sa.Table, content: bytes) -> str:
    content_hash = digest(content)
    tx.run(tx.insert_new(table), hash=content_hash, compressed=zlib.compress(content, 3))
    return content_hash


def _read(tx: Tx, table: sa.Table, content_hash: str) -> bytes:
    compressed = tx.value(_READ[table], hash=content_hash)
    if not compressed and tx.original:
        with tx.original.read() as original:
            compressed = original.value(_READ[table], hash=content_hash)
    return zlib.decompress(compressed)


_READ = {
    table: sa.select(table.c.compressed).where(table.c.hash == sa.bindparam("hash"))
    for table in (bodies, texts)
}
