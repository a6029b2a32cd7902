"""Vectors, kept by model and exact text, so that no text is embedded twice."""

from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import visible_pages
from freshdex.catalog.content.blobs import digest
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.schema import chunks, pages, passages, publications, vectors

FLOATS = "<f4"  # the NumPy type of the stored bytes


def key(fingerprint: str, embedded: str) -> str:
    return digest(f"{fingerprint}\n{embedded}")


def present(tx: Tx, keys: Iterable[str]) -> set[str]:
    return {row.key for row in tx.rows_among(sa.select(vectors.c.key), vectors.c.key, keys)}


def load(tx: Tx, keys: Iterable[str]) -> dict[str, bytes]:
    return dict(tx.rows_among(sa.select(vectors.c.key, vectors.c.floats), vectors.c.key, keys))


def store(tx: Tx, new: Mapping[str, bytes]) -> None:
    rows = [{"key": key, "floats": new[key], "created_at": tx.now} for key in sorted(new)]
    tx.insert_new(vectors, rows)


_OF_CHUNKS = (
    sa.select(chunks.c.id, vectors.c.floats)
    .join_from(chunks, passages)
    .join(vectors, vectors.c.key == passages.c.vector_key)
)


def vectors_of(tx: Tx, chunk_ids: Iterable[str]) -> dict[str, bytes]:
    return dict(tx.rows_among(_OF_CHUNKS, chunks.c.id, chunk_ids))


def published_keys(tx: Tx, generation_id: int, limit: int) -> list[str]:
    """Return a stable sample of the keys of the published vectors that the caller may see."""
    published = _published(generation_id, chunks.c.passage_id).where(visible_pages(tx))
    if tx.access.in_all_groups:  # the first few passages will do
        wanted: sa.ColumnElement[bool] = published.where(
            chunks.c.passage_id == passages.c.id
        ).exists()
    else:  # most of them may be hidden, so start from the pages
        wanted = passages.c.id.in_(published)
    keys = sa.select(passages.c.vector_key).distinct().where(wanted)
    return tx.values(keys.order_by(passages.c.vector_key).limit(limit))  # keys are hashes


def groups_of(tx: Tx, generation_id: int, keys: Iterable[str]) -> list[tuple[str, str | None]]:
    """Pair these vectors' keys with the `groups_key` of each visible page that has them."""
    query = _published(generation_id, passages.c.vector_key, pages.c.groups_key).join(passages)
    return tx.rows_among(query.where(visible_pages(tx)).distinct(), passages.c.vector_key, keys)


def _published(generation_id: int, *columns: sa.Column[Any]) -> sa.Select[*tuple[Any, ...]]:
    query = sa.select(*columns).join_from(pages, publications)
    query = query.join(chunks, chunks.c.version_id == publications.c.published_id)
    return query.where(publications.c.generation_id == generation_id)
