"""The index on a Qdrant server or in Qdrant Cloud."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

from qdrant_client import QdrantClient, models

from freshdex.errors import PageError, UsageError
from freshdex.index import faults, layout, ranking
from freshdex.index.connection import Connection, RefusedError
from freshdex.index.protocol import Collection, Found, Point, Query, SearchMode
from freshdex.reasons import Reason
from freshdex.settings.index import IndexSettings

T = TypeVar("T")

BATCH = 256  # points, ids or pages in one request: a few MB at most, against Qdrant's 32

# In the collection's metadata, and true until its payload indexes are made.
_UNFINISHED = "unfinished"
# Replicas must see an upsert and a delete of the same point in the same order.
_WRITE: dict[str, Any] = {"wait": True, "ordering": models.WriteOrdering.MEDIUM}
# Quantized vectors only nominate; the originals score. Without quantization this does nothing.
_RESCORE = models.SearchParams(
    quantization=models.QuantizationSearchParams(rescore=True, oversampling=2.0)
)
_QUANTIZATION: dict[str, models.ScalarQuantization | models.BinaryQuantization] = {
    "scalar": models.ScalarQuantization(
        scalar=models.ScalarQuantizationConfig(
            type=models.ScalarType.INT8, quantile=0.99, memory=models.Memory.PINNED
        )
    ),
    "binary": models.BinaryQuantization(
        binary=models.BinaryQuantizationConfig(memory=models.Memory.PINNED)
    ),
}


class ServerIndex:
    def __init__(self, connection: Connection, settings: IndexSettings) -> None:
        self._connection = connection
        self._call = connection.call
        self._settings = settings

    def session(self) -> AbstractContextManager[None]:
        return nullcontext()

    def create(self, collection: Collection, metadata: Mapping[str, Any]) -> None:
        if not self._exists(collection.name):
            self._create_bare(collection, {**metadata, _UNFINISHED: True})
        info = self._call(lambda qdrant: qdrant.get_collection(collection.name))
        stored = info.config.metadata or {}
        if _UNFINISHED not in stored:
            return  # another program's collection
        kinds = dict.fromkeys(layout.KEYWORD_FIELDS, models.PayloadSchemaType.KEYWORD)
        for key, kind in (kinds | {layout.REVISION: models.PayloadSchemaType.INTEGER}).items():
            if key not in info.payload_schema:
                self._index_field(collection, key, kind)
        if stored[_UNFINISHED]:
            self.update_metadata(collection, {_UNFINISHED: False})

    def metadata(self, collection: Collection) -> dict[str, Any] | None:
        if not self._exists(collection.name):
            return None
        info = self._call(lambda qdrant: qdrant.get_collection(collection.name))
        stored = dict(info.config.metadata or {})
        return None if stored.pop(_UNFINISHED, False) else stored

    def update_metadata(self, collection: Collection, metadata: Mapping[str, Any]) -> None:
        self._call(lambda qdrant: qdrant.update_collection(collection.name, metadata={**metadata}))

    def drop(self, collection: Collection) -> None:
        self._call(lambda qdrant: qdrant.delete_collection(collection.name))

    def alias_target(self, alias: str) -> str | None:
        # In this order, or an alias made between the two calls would pass for a plain collection.
        if not self._exists(alias):
            return None
        aliases = self._call(QdrantClient.get_aliases).aliases
        return next((each.collection_name for each in aliases if each.alias_name == alias), alias)

    def point_alias(self, alias: str, collection: Collection) -> None:
        current = self.alias_target(alias)
        if current == alias:
            raise faults.name_taken(alias)
        new = models.CreateAlias(collection_name=collection.name, alias_name=alias)
        changes: list[models.AliasOperations] = [models.CreateAliasOperation(create_alias=new)]
        if current is not None:
            old = models.DeleteAlias(alias_name=alias)
            changes.insert(0, models.DeleteAliasOperation(delete_alias=old))
        self._call(lambda qdrant: qdrant.update_collection_aliases(changes))

    def upsert(self, collection: Collection, points: Sequence[Point]) -> None:
        self._write(
            [_point(collection, point) for point in points],
            lambda qdrant, batch: qdrant.upsert(collection.name, batch, **_WRITE),
        )

    def retire(self, collection: Collection, published: Mapping[str, int]) -> None:
        self._write(
            [_older(url, revision) for url, revision in published.items()],
            lambda qdrant, stale: qdrant.delete(
                collection.name, models.Filter(should=[*stale]), **_WRITE
            ),
        )

    def revisions(
        self, collection: Collection, urls: Sequence[str]
    ) -> dict[str, set[tuple[int, str]]]:
        fields = [layout.URL, layout.REVISION, layout.VERSION]
        present: dict[str, set[tuple[int, str]]] = {}
        for batch in _batches(urls):
            pages = models.FieldCondition(key=layout.URL, match=models.MatchAny(any=batch))
            present |= layout.revisions_by_url(
                self._records(
                    collection, scroll_filter=models.Filter(must=[pages]), with_payload=fields
                )
            )
        return present

    def delete_foreign(self, collection: Collection, ids: Sequence[str]) -> None:
        self._write(
            [*map(layout.point_id, ids)],
            lambda qdrant, batch: qdrant.delete(collection.name, [*batch], **_WRITE),
        )

    def count(self, collection: Collection) -> int:
        return self._call(lambda qdrant: qdrant.count(collection.name, exact=True)).count

    def scroll(self, collection: Collection, *, vectors: bool = False) -> Iterator[Found]:
        wanted = [collection.vector_name] if vectors else False
        for record in self._records(collection, with_payload=True, with_vectors=wanted):
            yield layout.found(collection, record)

    def search(self, collection: Collection, query: Query) -> list[Found]:
        request = _request(collection, query)
        hits = self._call(lambda qdrant: qdrant.query_points(collection.name, **request)).points
        return ranking.best((layout.found(collection, hit, hit.score) for hit in hits), query.limit)

    def compact(self, collection: Collection) -> None:
        """A server does this by itself."""

    def close(self) -> None:
        self._connection.close()

    def _exists(self, name: str) -> bool:
        return self._call(lambda qdrant: qdrant.collection_exists(name))

    def _create_bare(self, collection: Collection, metadata: dict[str, Any]) -> None:
        quantization = _QUANTIZATION.get(self._settings.quantization)
        dense = models.VectorParams(
            size=collection.dimension,
            distance=models.Distance.COSINE,
            memory=models.Memory.COLD if quantization else None,
        )
        sparse = models.SparseVectorParams(modifier=models.Modifier.IDF)
        try:
            self._call(
                lambda qdrant: qdrant.create_collection(
                    collection.name,
                    vectors_config={collection.vector_name: dense},
                    sparse_vectors_config={layout.SPARSE_VECTOR: sparse},
                    shard_number=self._settings.shards,
                    replication_factor=self._settings.replicas,
                    quantization_config=quantization,
                    metadata=metadata,
                )
            )
        except RefusedError as refusal:
            if not refusal.exists:  # else another worker was quicker
                raise UsageError(
                    f"{refusal} Check the collection's name and the `index` settings."
                ) from None

    def _index_field(
        self, collection: Collection, key: str, kind: models.PayloadSchemaType
    ) -> None:
        _confirm(self._call(lambda qdrant: qdrant.create_payload_index(collection.name, key, kind)))

    def _write(
        self, items: list[T], send: Callable[[QdrantClient, list[T]], models.UpdateResult]
    ) -> None:
        """Send in batches, halving one that is over a limit of the server or of its proxy."""

        def write(batch: list[T]) -> None:
            try:
                _confirm(self._call(lambda qdrant: send(qdrant, batch)))
            except RefusedError as refusal:
                if not refusal.too_large or len(batch) == 1:
                    raise PageError(Reason.WRITE_REFUSED, refusal.detail) from None
                write(batch[: len(batch) // 2])
                write(batch[len(batch) // 2 :])

        for batch in _batches(items):
            write(batch)

    def _records(self, collection: Collection, **selection: Any) -> Iterator[models.Record]:
        selection |= {"limit": BATCH, "offset": None}
        while True:
            records, selection["offset"] = self._call(
                lambda qdrant: qdrant.scroll(collection.name, **selection)
            )
            yield from records
            if selection["offset"] is None:
                return


def _batches(items: Sequence[T]) -> Iterator[list[T]]:
    return (list(items[start : start + BATCH]) for start in range(0, len(items), BATCH))


def _confirm(result: models.UpdateResult) -> None:
    if result.status != models.UpdateStatus.COMPLETED:
        raise faults.outage(
            f"Qdrant took a write but has not applied it ({result.status}). "
            "It will be repeated; if this goes on, the server is overloaded."
        )


def _point(collection: Collection, point: Point) -> models.PointStruct:
    terms = ranking.passage_terms(point.keywords)
    return models.PointStruct(
        id=point.id,
        vector={
            collection.vector_name: layout.dense(collection, point.vector),
            layout.SPARSE_VECTOR: models.SparseVector(indices=terms.indices, values=terms.values),
        },
        payload=layout.payload(point),
    )


def _equals(key: str, value: str) -> models.FieldCondition:
    return models.FieldCondition(key=key, match=models.MatchValue(value=value))


def _older(url: str, revision: int) -> models.Filter:
    below = models.FieldCondition(key=layout.REVISION, range=models.Range(lt=revision))
    return models.Filter(must=[_equals(layout.URL, url), below])


def _request(collection: Collection, query: Query) -> dict[str, Any]:
    hidden = models.HasIdCondition(has_id=[*map(layout.point_id, query.without_ids)])
    wanted = models.Filter(
        must=[_equals(key, value) for key, value in layout.required_values(query.filters)] or None,
        must_not=[hidden] if query.without_ids else None,
    )
    legs: list[dict[str, Any]] = []
    if query.mode is not SearchMode.KEYWORD:
        vector = layout.dense(collection, query.vector)
        legs.append({"query": vector, "using": collection.vector_name, "params": _RESCORE})
    if query.mode is not SearchMode.DENSE:
        terms = ranking.query_terms(query.text)
        sparse = models.SparseVector(indices=terms.indices, values=terms.values)
        legs.append({"query": sparse, "using": layout.SPARSE_VECTOR, "params": None})
    limit = query.limit + ranking.SPARE_HITS
    if query.mode is not SearchMode.HYBRID:
        [leg] = legs
        return {"search_params": leg.pop("params"), "query_filter": wanted, "limit": limit, **leg}
    depth = max(ranking.CANDIDATES, query.limit)
    return {
        "query": models.RrfQuery(rrf=models.Rrf(k=ranking.RRF_K)),
        "prefetch": [models.Prefetch(filter=wanted, limit=depth, **leg) for leg in legs],
        "limit": limit,
    }
