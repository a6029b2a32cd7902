"""The index on a Qdrant server or in Qdrant Cloud."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

from qdrant_client import QdrantClient, models

from freshdex.errors import PageError, UsageError
from freshdex.index import faults, layout, placement, ranking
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


class ServerIndex:
    def __init__(self, connection: Connection, settings: IndexSettings) -> None:
        self._connection = connection
        self._call = connection.call
        self._settings = settings
        self._most_results = sys.maxsize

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

        def read(batch: list[str]) -> None:
            pages = _any_of(layout.URL, batch)
            selection = {"scroll_filter": models.Filter(must=[pages]), "with_payload": fields}
            present.update(layout.revisions_by_url(self._records(collection, **selection)))

        _in_batches(urls, read)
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
        wanted, hits = query.limit + ranking.SPARE_HITS, list[models.ScoredPoint]()

        def ask(qdrant: QdrantClient) -> tuple[list[models.ScoredPoint], bool]:
            limit = min(wanted - len(hits), self._most_results)
            request = _request(collection, query, self._most_results)
            found = qdrant.query_points(collection.name, limit=limit, offset=len(hits), **request)
            return found.points, len(found.points) == limit

        more = True
        while more and len(hits) < wanted:
            some, more = self._read(ask)
            hits += some
        found = {hit.id: layout.found(collection, hit, hit.score) for hit in hits}
        return ranking.best(found.values(), query)

    def compact(self, collection: Collection) -> None:
        """A server does this when it sees fit."""

    def room_to_compact(self, collection: Collection) -> int:
        return 0

    def close(self) -> None:
        self._connection.close()

    def _exists(self, name: str) -> bool:
        return self._call(lambda qdrant: qdrant.collection_exists(name))

    def _create_bare(self, collection: Collection, metadata: dict[str, Any]) -> None:
        placed = placement.creation(self._connection, collection, self._settings)
        sparse = {layout.SPARSE_VECTOR: models.SparseVectorParams(modifier=models.Modifier.IDF)}
        try:
            self._call(
                lambda qdrant: qdrant.create_collection(
                    collection.name, sparse_vectors_config=sparse, metadata=metadata, **placed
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
        try:
            _in_batches(items, lambda batch: _confirm(self._call(lambda q: send(q, batch))))
        except RefusedError as refusal:
            raise PageError(Reason.WRITE_REFUSED, refusal.detail) from None

    def _read(self, request: Callable[[QdrantClient], T]) -> T:
        """Strict mode limits the results of a request, and its refusal says to how many."""
        limit = self._most_results
        try:
            return self._call(request)
        except RefusedError as refusal:
            if not refusal.most_results or refusal.most_results >= limit:
                raise
            self._most_results = refusal.most_results
        return self._call(request)

    def _records(self, collection: Collection, **selection: Any) -> Iterator[models.Record]:
        def scroll(qdrant: QdrantClient) -> tuple[list[models.Record], Any]:
            return qdrant.scroll(collection.name, limit=min(BATCH, self._most_results), **selection)

        while True:
            records, selection["offset"] = self._read(scroll)
            yield from records
            if selection["offset"] is None:
                return


def _in_batches(items: Sequence[T], send: Callable[[list[T]], None], size: int = BATCH) -> None:
    """A batch that is over a limit of the server, or of its proxy, is halved."""
    for batch in (list(items[start : start + size]) for start in range(0, len(items), size)):
        try:
            send(batch)
        except RefusedError as refusal:
            if not refusal.too_large or len(batch) == 1:
                raise
            _in_batches(batch, send, (len(batch) + 1) // 2)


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


def _any_of(key: str, values: list[str]) -> models.FieldCondition:
    return models.FieldCondition(key=key, match=models.MatchAny(any=values))


def _older(url: str, revision: int) -> models.Filter:
    below = models.FieldCondition(key=layout.REVISION, range=models.Range(lt=revision))
    return models.Filter(must=[_equals(layout.URL, url), below])


def _request(collection: Collection, query: Query, most_results: int) -> dict[str, Any]:
    required, refused = (
        [_any_of(key, values) for key, values in conditions]
        for conditions in layout.conditions(query.filters)
    )
    hidden = (
        [models.HasIdCondition(has_id=[*map(layout.point_id, query.without_ids)])]
        if query.without_ids
        else []
    )
    wanted = models.Filter(must=[*required] or None, must_not=[*refused, *hidden] or None)
    legs: list[dict[str, Any]] = []
    if query.mode is not SearchMode.KEYWORD:
        vector = layout.dense(collection, query.vector)
        legs.append({"query": vector, "using": collection.vector_name, "params": _RESCORE})
    if query.mode is not SearchMode.DENSE:
        terms = ranking.query_terms(query.text)
        sparse = models.SparseVector(indices=terms.indices, values=terms.values)
        legs.append({"query": sparse, "using": layout.SPARSE_VECTOR, "params": None})
    if query.mode is not SearchMode.HYBRID:
        [leg] = legs
        return {"search_params": leg.pop("params"), "query_filter": wanted, **leg}
    by_meaning, by_words = legs
    # Under a strict mode's limit, the two kinds of candidate share it.
    depth = min(max(min(ranking.CANDIDATES, most_results // 2), query.limit), most_results)
    either = [models.Prefetch(filter=wanted, limit=depth, **leg) for leg in legs]
    keyword_depth = min(max(ranking.KEYWORD_SCORES, depth), most_results)
    weighted: list[models.Expression] = [
        models.MultExpression(mult=[weight, name])
        for name, weight in ranking.weights(query).items()
    ]
    return {
        "query": models.FormulaQuery(
            formula=models.SumExpression(sum=weighted), defaults=ranking.UNSCORED
        ),
        "prefetch": [
            models.Prefetch(prefetch=either, limit=min(2 * depth, most_results), **by_meaning),
            models.Prefetch(filter=wanted, limit=keyword_depth, **by_words),
        ],
    }
