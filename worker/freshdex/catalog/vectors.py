"""Vectors, kept by model and exact text, so that no text is embedded twice."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from freshdex.catalog.blobs import digest
from freshdex.catalog.database import Tx, batches
from freshdex.catalog.schema import vectors

FLOATS = "<f4"  # the NumPy type of the stored bytes


def key(fingerprint: str, embedded: str) -> str:
    return digest(f"{fingerprint}\n{embedded}")


def present(tx: Tx, keys: Iterable[str]) -> set[str]:
    query = sa.select(vectors.c.key)
    return {
        key for some in batches(keys) for key in tx.values(query.where(vectors.c.key.in_(some)))
    }


def load(tx: Tx, keys: Iterable[str]) -> dict[str, bytes]:
    query = sa.select(vectors.c.key, vectors.c.floats)
    return {
        row.key: row.floats
        for some in batches(keys)
        for row in tx.run(query.where(vectors.c.key.in_(some)))
    }


def store(tx: Tx, new: Mapping[str, bytes]) -> None:
    rows = [{"key": key, "floats": new[key], "created_at": tx.now} for key in sorted(new)]
    tx.insert_new(vectors, rows)
