"""Stored vectors as search reads them: those of its hits, and a sample of the collection."""

from collections.abc import Iterable

import sqlalchemy as sa

from freshdex.catalog.database import Tx, batches
from freshdex.catalog.schema import chunks, pages, passages, publications, vectors
from freshdex.catalog.visibility import visible_pages

_OF_CHUNKS = (
    sa.select(chunks.c.id, vectors.c.floats)
    .join_from(chunks, passages)
    .join(vectors, vectors.c.key == passages.c.vector_key)
    .where(chunks.c.id.in_(sa.bindparam("ids", expanding=True)))
)


def vectors_of(tx: Tx, chunk_ids: Iterable[str]) -> dict[str, bytes]:
    rows = (row for some in batches(chunk_ids) for row in tx.run(_OF_CHUNKS, ids=some))
    return {row.id: row.floats for row in rows}


def published_keys(tx: Tx, generation_id: int, limit: int) -> list[str]:
    """Of vectors that the caller may see. Keys are hashes, so the first are a stable sample."""
    published = sa.exists().where(
        chunks.c.passage_id == passages.c.id,
        publications.c.published_id == chunks.c.version_id,
        publications.c.generation_id == generation_id,
        pages.c.id == publications.c.page_id,
        visible_pages(tx),
    )
    keys = sa.select(passages.c.vector_key).distinct().where(published)
    return tx.values(keys.order_by(passages.c.vector_key).limit(limit))
