"""The storage settings and payload indexes of a new collection, for each Qdrant server version."""

from typing import Any

from qdrant_client import models

from freshdex.index import layout
from freshdex.index.connection import Connection
from freshdex.index.protocol import Collection
from freshdex.settings.root import IndexSettings

_MEMORY_KEY_SINCE = (1, 19)  # an older server ignores the `memory` key silently
_PREFIX_INDEX_SINCE = (1, 19)
_COPIES_ON_A_CLUSTER = 2  # with Qdrant's own default of one, losing any node ends all search


def storage_arguments(
    connection: Connection, collection: Collection, settings: IndexSettings
) -> dict[str, Any]:
    """Return the storage arguments for `create_collection`."""
    on_disk: dict[str, Any] = {"memory": models.Memory.COLD}
    pinned: dict[str, Any] = {"memory": models.Memory.PINNED}
    if connection.version() < _MEMORY_KEY_SINCE:
        on_disk, pinned = {"on_disk": True}, {"always_ram": True}
    scalar = models.ScalarQuantizationConfig(type=models.ScalarType.INT8, quantile=0.99, **pinned)
    quantization = {
        "scalar": models.ScalarQuantization(scalar=scalar),
        "binary": models.BinaryQuantization(binary=models.BinaryQuantizationConfig(**pinned)),
    }.get(settings.quantization)
    dense = models.VectorParams(
        size=collection.dimension,
        distance=models.Distance.COSINE,
        **(on_disk if quantization else {}),
    )
    copies = settings.replicas or (_COPIES_ON_A_CLUSTER if connection.nodes() > 1 else None)
    return {
        "vectors_config": {collection.vector_name: dense},
        "quantization_config": quantization,
        "shard_number": settings.shards,
        "replication_factor": copies,
    }


def payload_indexes(connection: Connection) -> dict[str, models.PayloadFieldSchema]:
    indexes: dict[str, models.PayloadFieldSchema] = dict.fromkeys(
        layout.KEYWORD_FIELDS, models.PayloadSchemaType.KEYWORD
    )
    if connection.version() >= _PREFIX_INDEX_SINCE:
        keyword = models.KeywordIndexType.KEYWORD
        indexes[layout.URL] = models.KeywordIndexParams(type=keyword, prefix=True)
    indexes |= {key: models.PayloadSchemaType(kind) for key, kind in layout.OPTIONAL_FIELDS.items()}
    return indexes | {layout.REVISION: models.PayloadSchemaType.INTEGER}
