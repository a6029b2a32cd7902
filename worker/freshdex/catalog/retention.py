"""Deleting history. What a generation holds or is about to hold is never touched."""

from collections.abc import Sequence

import sqlalchemy as sa

from freshdex.catalog.blobs import BODIES, TEXTS
from freshdex.catalog.captures import AWAITED
from freshdex.catalog.database import Catalog, Tx, batches
from freshdex.catalog.schema import (
    captures,
    chunks,
    enrichments,
    events,
    pages,
    passages,
    publications,
    vectors,
    versions,
)

Where = sa.ColumnElement[bool]
Doomed = dict[sa.Table, Where]

_ROWS_PER_DELETE = 5000
_BLOBS_PER_DELETE = 100  # each may have others resting on it, which are compressed anew
_in_use = sa.exists().where(publications.c.wanted_id == versions.c.id) | sa.exists().where(
    publications.c.published_id == versions.c.id
)
_unplaced = ~sa.exists().where(chunks.c.passage_id == passages.c.id)
_later = versions.alias("later")


def _retired_before(cutoff: float) -> Where:
    """A version's age counts from when it was replaced, since it was cited until then."""
    replaced = sa.exists().where(
        _later.c.page_id == versions.c.page_id,
        _later.c.id > versions.c.id,
        _later.c.created_at <= cutoff,
    )
    return ~_in_use & replaced


def prunable(
    *, captures_before: float, versions_before: float | None, vectors_before: float
) -> Doomed:
    old_versions = sa.false() if versions_before is None else _retired_before(versions_before)
    needed = sa.exists().where(
        versions.c.capture_id == captures.c.id, ~_retired_before(captures_before), ~old_versions
    )
    current = sa.exists().where(
        pages.c.id == captures.c.page_id,
        (pages.c.capture_id == captures.c.id) | (pages.c.candidate_id == captures.c.id),
    )
    used = sa.exists().where(
        passages.c.vector_key == vectors.c.key,
        chunks.c.passage_id == passages.c.id,
        chunks.c.version_id == versions.c.id,
        ~_retired_before(vectors_before),
        ~old_versions,
    )
    return {
        captures: ~needed & ~current & ~AWAITED,
        vectors: ~used & (vectors.c.created_at <= vectors_before),
        versions: old_versions,
    }


def counts(tx: Tx, doomed: Doomed) -> dict[str, int]:
    return {
        table.name: tx.value(sa.select(sa.func.count()).select_from(table).where(where))
        for table, where in doomed.items()
    }


def delete(catalog: Catalog, doomed: Doomed) -> None:
    """In short transactions, so that the workers go on."""
    for table, where in (doomed | {passages: _unplaced}).items():
        (key,) = table.primary_key
        deleted = 1
        while deleted:
            with catalog.write() as tx:
                some = tx.values(sa.select(key).where(where).limit(_ROWS_PER_DELETE))
                deleted = tx.run(sa.delete(table).where(key.in_(some))).rowcount
    for blobs in (BODIES, TEXTS):
        with catalog.read() as tx:
            unused = blobs.all_unused(tx)
        for some in batches(unused, _BLOBS_PER_DELETE):
            with catalog.write() as tx:
                blobs.delete_unused(tx, some)


def purge(tx: Tx, page_ids: Sequence[int]) -> None:
    """Erase all that removed pages said, but for what another page says too.

    Their rows stay, with the URL and the revision, which must never go back.
    """
    own = versions.c.page_id.in_(page_ids) & versions.c.content_hash.is_not(None)
    placed = sa.select(chunks.c.passage_id).join(versions).where(own)
    passage_ids = tx.values(placed.distinct())
    text_hashes = tx.values(sa.delete(versions).where(own).returning(versions.c.content_hash))
    shared = sa.exists().where(passages.c.vector_key == vectors.c.key, ~_unplaced)
    for some in batches(passage_ids):
        said = sa.delete(passages).where(passages.c.id.in_(some))
        keys = tx.values(said.returning(passages.c.vector_key))
        tx.run(sa.delete(vectors).where(vectors.c.key.in_(keys), ~shared))
    gone = sa.delete(captures).where(captures.c.page_id.in_(page_ids))
    body_hashes = tx.values(gone.returning(captures.c.body_hash))
    for blobs, hashes in ((TEXTS, text_hashes), (BODIES, body_hashes)):
        for some in batches(hashes):
            blobs.delete_unused(tx, some)
    tx.run(sa.delete(enrichments).where(enrichments.c.page_id.in_(page_ids)))
    tx.run(sa.update(events).where(events.c.page_id.in_(page_ids)).values(detail=None))
