"""The points of a version, made from the catalog alone."""

from typing import Any

from freshdex.catalog import vectors, versions
from freshdex.catalog.database import Tx
from freshdex.catalog.versions import StoredChunk, Version
from freshdex.document import in_context
from freshdex.index.protocol import Point


def metadata_of(version: Version, chunk: StoredChunk) -> dict[str, Any]:
    return {**version.payload, **chunk.payload}


def points_of(tx: Tx, version: Version) -> list[Point] | None:
    """None if a vector is missing: `prune` can take one between its lookup and its use."""
    import numpy as np

    chunks = versions.chunks_of(tx, version.id)
    floats = vectors.load(tx, {chunk.vector_key for chunk in chunks})
    if any(chunk.vector_key not in floats for chunk in chunks):
        return None
    return [
        Point(
            id=chunk.id,
            vector=np.frombuffer(floats[chunk.vector_key], dtype=vectors.FLOATS),
            keywords=in_context(chunk.context, chunk.document),
            document=chunk.document,
            metadata=metadata_of(version, chunk),
        )
        for chunk in chunks
    ]
