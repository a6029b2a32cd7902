"""The points of a version, made from the catalog alone."""

from collections.abc import Iterator, Sequence
from typing import Any

from freshdex.catalog import vectors, versions
from freshdex.catalog.database import Catalog, batches
from freshdex.catalog.versions import StoredChunk, Version
from freshdex.document import in_context
from freshdex.errors import OutageError
from freshdex.index.protocol import Point
from freshdex.reasons import Reason

POINTS_PER_WRITE = 1000


def metadata_of(version: Version, chunk: StoredChunk) -> dict[str, Any]:
    return {**version.payload, **chunk.payload}


def points_of(catalog: Catalog, made: Sequence[Version]) -> Iterator[list[Point]]:
    """A batch at a time, since one page may have a hundred thousand."""
    import numpy as np

    by_id = {version.id: version for version in made}
    with catalog.read() as tx:
        chunk_ids = [chunk_id for key in by_id for chunk_id in versions.chunk_ids(tx, key)]
    for some in batches(chunk_ids, POINTS_PER_WRITE):
        with catalog.read() as tx:
            chunks = versions.chunks_by_id(tx, some).values()
            floats = vectors.load(tx, {chunk.vector_key for chunk in chunks})
        if len(chunks) < len(some) or any(chunk.vector_key not in floats for chunk in chunks):
            raise OutageError(
                Reason.CATALOG_UNAVAILABLE, "A version was pruned while it was written."
            )
        yield [
            Point(
                id=chunk.id,
                vector=np.frombuffer(floats[chunk.vector_key], dtype=vectors.FLOATS),
                keywords=in_context(chunk.context, chunk.document),
                document=chunk.document,
                metadata=metadata_of(by_id[chunk.version_id], chunk),
            )
            for chunk in chunks
        ]
