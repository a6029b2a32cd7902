"""Qdrant's REST vocabulary on its embedded engine: the storage half of the stand-in.

It shares no code with the adapters, so a mistake in one of them is not mirrored here.
"""

import shutil

import qdrant_edge as edge

_MAX_PAYLOAD_INDEXES = 100  # as in Qdrant Cloud


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        super().__init__(message)
        self.status = status
        self.headers = headers or {}


class StoredCollection:
    """One collection, always in strict mode: a filter needs an index of the right type."""

    def __init__(self, path, request):
        self.request = request
        self.metadata = request.get("metadata") or {}
        self.indexes = {}
        self._path = path
        dense = {
            name: edge.EdgeVectorParams(params["size"], getattr(edge.Distance, params["distance"]))
            for name, params in request["vectors"].items()
        }
        sparse = {
            name: edge.EdgeSparseVectorParams(
                modifier=edge.Modifier.Idf if params.get("modifier") == "idf" else None
            )
            for name, params in request.get("sparse_vectors", {}).items()
        }
        path.mkdir(parents=True)
        config = edge.EdgeConfig(dense, sparse, max_search_threads=1, wal_enabled=False)
        self._shard = edge.EdgeShard.create(str(path), config)

    def destroy(self):
        self._shard.close()
        shutil.rmtree(self._path)

    def info(self):
        points = self.count({})["count"]
        return {
            "status": "green",
            "optimizer_status": "ok",
            "segments_count": 1,
            "points_count": points,
            "payload_schema": {
                key: {"data_type": kind, "points": points} for key, kind in self.indexes.items()
            },
            "config": {
                "params": {
                    "vectors": self.request["vectors"],
                    "sparse_vectors": self.request.get("sparse_vectors"),
                    "shard_number": self.request.get("shard_number", 1),
                    "replication_factor": self.request.get("replication_factor", 1),
                },
                "hnsw_config": {"m": 16, "ef_construct": 100, "full_scan_threshold": 10000},
                "optimizer_config": {"default_segment_number": 0, "flush_interval_sec": 5},
                "quantization_config": self.request.get("quantization_config"),
                "metadata": self.metadata or None,
            },
        }

    def add_index(self, key, kind):
        if key not in self.indexes and len(self.indexes) >= _MAX_PAYLOAD_INDEXES:
            raise Refusal(400, "Bad request: Reached maximum number of payload indexes")
        schema = getattr(edge.PayloadSchemaType, kind.capitalize())
        self.apply(edge.UpdateOperation.create_field_index(key, schema))
        self.indexes[key] = kind

    def upserts(self, request):
        """Like a server's shard, it takes 32 points at a time and lets readers in between."""
        points = [
            edge.Point(
                point["id"],
                {name: _vector(vector) for name, vector in point["vector"].items()},
                point.get("payload"),
            )
            for point in request["points"]
        ]
        groups = (points[start : start + 32] for start in range(0, len(points), 32))
        return [edge.UpdateOperation.upsert_points(group) for group in groups]

    def deletes(self, request):
        if "points" in request:
            return [edge.UpdateOperation.delete_points(request["points"])]
        return [edge.UpdateOperation.delete_points_by_filter(self._filter(request["filter"]))]

    def apply(self, operation):
        self._shard.update(operation)

    def count(self, request):
        selection = edge.CountRequest(filter=self._filter(request.get("filter")))
        return {"count": self._shard.count(selection)}

    def scroll(self, request):
        records, offset = self._shard.scroll(
            edge.ScrollRequest(
                request.get("offset"),
                request.get("limit", 10),
                self._filter(request.get("filter")),
                request.get("with_payload", True),
                request.get("with_vector", False),
            )
        )
        return {"points": [*map(_record, records)], "next_page_offset": _id(offset)}

    def query(self, request):
        hits = self._shard.query(
            edge.QueryRequest(
                **self._stage(request),
                offset=request.get("offset"),
                with_payload=request.get("with_payload", False),
                with_vector=request.get("with_vector", False),
            )
        )
        return {"points": [_record(h) | {"score": h.score, "version": h.version} for h in hits]}

    def _stage(self, request):
        return {
            "limit": request.get("limit", 10),
            "query": _scoring(request["query"], request.get("using")),
            "filter": self._filter(request.get("filter")),
            "score_threshold": request.get("score_threshold"),
            "prefetches": [edge.Prefetch(**self._stage(p)) for p in _many(request.get("prefetch"))],
        }

    def _filter(self, clauses):
        if clauses is None:
            return None
        return edge.Filter(
            **{name: [*map(self._condition, _many(clause))] for name, clause in clauses.items()}
        )

    def _condition(self, condition):
        if "has_id" in condition:
            return edge.HasIdCondition(set(condition["has_id"]))
        if "key" not in condition:
            return self._filter(condition)
        key = condition["key"]
        if "range" in condition:
            self._require_index(key, "integer", "float")
            return edge.FieldCondition(key, range=edge.RangeFloat(**condition["range"]))
        [(how, wanted)] = condition["match"].items()
        textual = all(isinstance(value, str) for value in _many(wanted))
        self._require_index(key, "keyword" if textual else "integer")
        match = {"value": edge.MatchValue, "any": edge.MatchAny}[how]
        return edge.FieldCondition(key, match(wanted))

    def _require_index(self, key, *kinds):
        if self.indexes.get(key) not in kinds:
            raise Refusal(
                400,
                f'Bad request: Index required but not found for "{key}" '
                f"of one of the following types: [{', '.join(kinds)}]",
            )


def _many(value):
    return [] if value is None else value if isinstance(value, list) else [value]


def _vector(vector):
    return edge.SparseVector(**vector) if isinstance(vector, dict) else vector


def _scoring(query, using):
    match query:
        case {"formula": formula}:
            return edge.Formula(_expression(formula), query.get("defaults"))
        case {"nearest": vector} | vector:
            return edge.Query.Nearest(_vector(vector), using)


def _expression(expression):
    match expression:
        case {"sum": parts}:
            return edge.Expression.Sum([*map(_expression, parts)])
        case {"mult": parts}:
            return edge.Expression.Mult([*map(_expression, parts)])
        case str() if expression.startswith("$score"):
            return edge.Expression.Variable(expression)
        case int() | float():
            return edge.Expression.Constant(expression)
    raise Refusal(400, f"The stand-in has no expression {expression}")


def _id(point_id):
    return point_id if point_id is None or isinstance(point_id, int) else str(point_id)


def _record(record):
    vectors = {
        name: v if isinstance(v, list) else {"indices": v.indices, "values": v.values}
        for name, v in (record.vector or {}).items()
    }
    return {"id": _id(record.id), "payload": record.payload, "vector": vectors or None}
