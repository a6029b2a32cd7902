"""Deleting history. What a generation holds or is about to hold is never touched."""

from collections.abc import Sequence

import sqlalchemy as sa

from freshdex.catalog.captures import AWAITED
from freshdex.catalog.database import Catalog, Tx
from freshdex.catalog.schema import (
    bodies,
    captures,
    chunks,
    enrichments,
    events,
    pages,
    publications,
    texts,
    vectors,
    versions,
)

Where = sa.ColumnElement[bool]
Doomed = dict[sa.Table, Where]

_ROWS_PER_DELETE = 5000
_in_use = sa.exists().where(publications.c.wanted_id == versions.c.id) | sa.exists().where(
    publications.c.published_id == versions.c.id
)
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
        chunks.c.vector_key == vectors.c.key,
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
    for table, where in (doomed | _orphans()).items():
        (key,) = table.primary_key
        deleted = 1
        while deleted:
            with catalog.write() as tx:
                some = tx.values(sa.select(key).where(where).limit(_ROWS_PER_DELETE))
                deleted = tx.run(sa.delete(table).where(key.in_(some))).rowcount


def _orphans() -> Doomed:
    return {
        bodies: ~sa.exists().where(captures.c.body_hash == bodies.c.hash),
        texts: ~sa.exists().where(versions.c.content_hash == texts.c.hash),
    }


def purge(tx: Tx, page_ids: Sequence[int]) -> None:
    """Erase all that removed pages said, but for what another page says too.

    Their rows stay, with the URL and the revision, which must never go back.
    """
    own = versions.c.page_id.in_(page_ids) & versions.c.content_hash.is_not(None)
    other = chunks.alias("other")
    own_ids = sa.select(versions.c.id).where(own)
    keys = sa.select(chunks.c.vector_key).where(chunks.c.version_id.in_(own_ids))
    shared = sa.exists().where(
        other.c.vector_key == vectors.c.key, other.c.version_id.not_in(own_ids)
    )
    tx.run(sa.delete(vectors).where(vectors.c.key.in_(keys), ~shared))
    text_hashes = tx.values(sa.delete(versions).where(own).returning(versions.c.content_hash))
    gone = sa.delete(captures).where(captures.c.page_id.in_(page_ids))
    body_hashes = tx.values(gone.returning(captures.c.body_hash))
    for table, hashes in ((texts, text_hashes), (bodies, body_hashes)):
        tx.run(sa.delete(table).where(table.c.hash.in_(set(hashes)), _orphans()[table]))
    tx.run(sa.delete(enrichments).where(enrichments.c.page_id.in_(page_ids)))
    tx.run(sa.update(events).where(events.c.page_id.in_(page_ids)).values(detail=None))
