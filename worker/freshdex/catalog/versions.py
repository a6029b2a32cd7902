"""Versions of a page and their chunks. Neither changes once it is written."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from freshdex.catalog.database import Tx, batches
from freshdex.catalog.schema import chunks, vectors, versions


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


@dataclass(frozen=True, slots=True)
class StoredChunk:
    id: str
    version_id: int
    position: int
    document: str
    context: str
    vector_key: str
    payload: dict[str, Any]
    parent_start: int | None
    parent_end: int | None


def add(tx: Tx, new_chunks: Iterable[Mapping[str, Any]], **values: Any) -> Version:
    version = Version(*tx.run(_ADD, created_at=tx.now, **values).one())
    for some in batches(new_chunks):
        tx.run(_ADD_CHUNKS, [{**chunk, "version_id": version.id} for chunk in some])
    return version


_ADD = sa.insert(versions).returning(versions)
_ADD_CHUNKS = sa.insert(chunks)


def get(tx: Tx, version_id: int) -> Version:
    return Version(*tx.run(sa.select(versions).where(versions.c.id == version_id)).one())


def of_page(tx: Tx, page_id: int) -> list[Version]:
    """Without those from a time when it belonged to a source that the caller may not see."""
    query = sa.select(versions).where(versions.c.page_id == page_id).order_by(versions.c.id)
    found = (Version(*row) for row in tx.run(query))
    return [each for each in found if not each.content_hash or tx.access.sees_version(each.payload)]


def last_of(tx: Tx, page_ids: Sequence[int], *, by: float) -> dict[int, Version]:
    """By page, the last version that had been made by then."""
    last = sa.select(sa.func.max(versions.c.id)).group_by(versions.c.page_id)
    last = last.where(versions.c.page_id.in_(page_ids), versions.c.created_at <= by)
    rows = tx.run(sa.select(versions).where(versions.c.id.in_(last)))
    return {row.page_id: Version(*row) for row in rows}


def with_first_revision(tx: Tx, page_ids: Sequence[int]) -> set[int]:
    """Those of the pages whose history has not been pruned."""
    first = versions.c.page_id.in_(page_ids), versions.c.revision == 1
    return set(tx.values(sa.select(versions.c.page_id).where(*first)))


def newest_id(tx: Tx) -> int:
    """Never falls but in a restore: a page's last version is neither pruned nor purged."""
    return int(tx.value(sa.select(sa.func.max(versions.c.id))) or 0)


def chunks_of(tx: Tx, version_id: int) -> list[StoredChunk]:
    query = sa.select(chunks).where(chunks.c.version_id == version_id).order_by(chunks.c.position)
    return [StoredChunk(*row) for row in tx.run(query)]


def chunks_near(tx: Tx, chunk: StoredChunk, reach: int) -> list[StoredChunk]:
    near = chunks.c.position.between(chunk.position - reach, chunk.position + reach)
    return _beside(tx, chunk, near)


def chunks_of_parent(tx: Tx, chunk: StoredChunk) -> list[StoredChunk]:
    return _beside(tx, chunk, chunks.c.parent_start == chunk.parent_start)


def _beside(tx: Tx, chunk: StoredChunk, where: sa.ColumnElement[bool]) -> list[StoredChunk]:
    query = sa.select(chunks).where(chunks.c.version_id == chunk.version_id, where)
    return [StoredChunk(*row) for row in tx.run(query.order_by(chunks.c.position))]


def chunk_ids(tx: Tx, version_id: int) -> list[str]:
    return tx.values(_CHUNK_IDS, version=version_id)


def lacks_a_vector(tx: Tx, version_id: int) -> bool:
    """`prune` can take one between its lookup and its use."""
    return tx.value(_LACKING, version=version_id) is not None


_CHUNK_IDS = sa.select(chunks.c.id).where(chunks.c.version_id == sa.bindparam("version"))
_LACKING = _CHUNK_IDS.where(~sa.exists().where(vectors.c.key == chunks.c.vector_key)).limit(1)


def chunks_by_id(tx: Tx, chunk_ids: Sequence[str]) -> dict[str, StoredChunk]:
    rows = tx.run(sa.select(chunks).where(chunks.c.id.in_(chunk_ids)))
    return {row.id: StoredChunk(*row) for row in rows}
