"""Building a version's Qdrant points from the catalog alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from freshdex.catalog.content import chunks, vectors
from freshdex.catalog.content.chunks import StoredChunk
from freshdex.catalog.content.versions import Version
from freshdex.catalog.db.database import Catalog, batches
from freshdex.document import in_context
from freshdex.errors import OutageError
from freshdex.index.protocol import Point
from freshdex.reasons import Reason

POINTS_PER_WRITE = 1000


def metadata_of(version: Version, chunk: StoredChunk) -> dict[str, Any]:
    return {**version.payload, **chunk.payload}


def points_of(
    catalog: Catalog, versions: Sequence[Version], groups: Mapping[int, Sequence[str]]
) -> Iterator[list[Point]]:
    """Yield the versions' points in batches, since one page may have a hundred thousand.

    `groups` has each page's, by its id.
    """
    import numpy as np

    by_id = {version.id: version for version in versions}
    with catalog.read() as tx:
        chunk_ids = chunks.ids(tx, *by_id)
    for batch in batches(chunk_ids, POINTS_PER_WRITE):
        with catalog.read() as tx:
            found = chunks.by_id(tx, batch).values()
            floats = vectors.load(tx, {chunk.vector_key for chunk in found})
        if len(found) < len(batch) or any(chunk.vector_key not in floats for chunk in found):
            detail = "A version was pruned while it was written."
            raise OutageError(Reason.CATALOG_UNAVAILABLE, detail)
        yield [
            Point(
                id=chunk.id,
                vector=np.frombuffer(floats[chunk.vector_key], dtype=vectors.FLOATS),
                keywords=in_context(chunk.context, chunk.document),
                document=chunk.document,
                metadata=metadata_of(by_id[chunk.version_id], chunk),
                groups=groups[by_id[chunk.version_id].page_id],
            )
            for chunk in found
        ]
