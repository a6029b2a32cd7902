"""Qdrant's REST vocabulary on its embedded engine: the storage half of the stand-in.

It shares no code with the adapters, so a mistake in one of them is not mirrored here.
"""

import shutil
import zlib

import qdrant_edge as edge

_MAX_PAYLOAD_INDEXES = 100  # as in Qdrant Cloud


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        super().__init__(message)
        self.status = status
        self.headers = headers or {}


class StoredCollection:
    """One collection, always in strict mode: a filter needs an index of the right type.

    As on a server, each shard answers a query alone, and so has its own IDF.
    """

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
        config = edge.EdgeConfig(dense, sparse, max_search_threads=1, wal_enabled=False)
        self._shards = []
        for number in range(request["shard_number"]):
            (path / str(number)).mkdir(parents=True)
            self._shards.append(edge.EdgeShard.create(str(path / str(number)), config))

    def destroy(self):
        for shard in self._shards:
            shard.close()
        shutil.rmtree(self._path)

    def info(self):
        points = self.count({})["count"]
        return {
            "status": "green",
            "optimizer_status": "ok",
            "segments_count": 1,
            "points_count": points,
            "payload_schema": {
                key: {"data_type": params["type"], "params": params, "points": points}
                for key, params in self.indexes.items()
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
        params = kind if isinstance(kind, dict) else {"type": kind}
        schema = getattr(edge.PayloadSchemaType, params["type"].capitalize())
        if params.get("prefix"):
            schema = edge.KeywordIndexParams(prefix=True)
        for shard in self._shards:
            shard.update(edge.UpdateOperation.create_field_index(key, schema))
        self.indexes[key] = params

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
        operations = []
        for number, shard in enumerate(self._shards):
            own = [
                p for p in points if zlib.crc32(str(p.id).encode()) % len(self._shards) == number
            ]
            groups = (own[start : start + 32] for start in range(0, len(own), 32))
            operations += [(shard, edge.UpdateOperation.upsert_points(group)) for group in groups]
        return operations

    def deletes(self, request):
        if "points" in request:
            operation = edge.UpdateOperation.delete_points(request["points"])
        else:
            operation = edge.UpdateOperation.delete_points_by_filter(
                self._filter(request["filter"])
            )
        return [(shard, operation) for shard in self._shards]

    def payload_updates(self, request):
        wanted = [operation["set_payload"] for operation in request["operations"]]
        update = edge.UpdateOperation.set_payload_by_filter
        updates = [update(self._filter(each["filter"]), each["payload"]) for each in wanted]
        return [(shard, each) for each in updates for shard in self._shards]

    def apply(self, operation):
        shard, update = operation
        shard.update(update)

    def count(self, request):
        selection = edge.CountRequest(filter=self._filter(request.get("filter")))
        return {"count": sum(shard.count(selection) for shard in self._shards)}

    def scroll(self, request):
        limit = request.get("limit", 10)
        selection = edge.ScrollRequest(
            request.get("offset"),
            limit + 1,
            self._filter(request.get("filter")),
            request.get("with_payload", True),
            request.get("with_vector", False),
        )
        records = [_record(each) for shard in self._shards for each in shard.scroll(selection)[0]]
        records.sort(key=lambda record: (isinstance(record["id"], str), record["id"]))
        offset = records[limit]["id"] if len(records) > limit else None
        return {"points": records[:limit], "next_page_offset": offset}

    def query(self, request):
        offset = request.get("offset", 0)
        end = offset + request.get("limit", 10)
        selection = edge.QueryRequest(
            **self._stage(request | {"limit": end}),
            with_payload=request.get("with_payload", False),
            with_vector=request.get("with_vector", False),
        )
        hits = [hit for shard in self._shards for hit in shard.query(selection)]
        hits = sorted(hits, key=lambda hit: -hit.score)[offset:end]
        return {"points": [_record(h) | {"score": h.score, "version": h.version} for h in hits]}

    def _stage(self, request):
        return {
            "limit": request.get("limit", 10),
            "query": _scoring(request["query"], request.get("using")),
            "filter": self._filter(request.get("filter")),
            "score_threshold": request.get("score_threshold"),
            "prefetches": [edge.Prefetch(**self._stage(p)) for p in many(request.get("prefetch"))],
        }

    def _filter(self, clauses):
        if clauses is None:
            return None
        return edge.Filter(
            **{name: [*map(self._condition, many(clause))] for name, clause in clauses.items()}
        )

    def _condition(self, condition):
        if "has_id" in condition:
            return edge.HasIdCondition(set(condition["has_id"]))
        if "is_empty" in condition:
            self._require_index(condition["is_empty"]["key"], "keyword", "integer", "bool")
            return edge.IsEmptyCondition(condition["is_empty"]["key"])
        if "key" not in condition:
            return self._filter(condition)
        key = condition["key"]
        if "range" in condition:
            self._require_index(key, "integer", "float")
            return edge.FieldCondition(key, range=edge.RangeFloat(**condition["range"]))
        [(how, wanted)] = condition["match"].items()
        textual = all(isinstance(value, str) for value in many(wanted))
        self._require_index(key, "keyword" if textual else "integer")
        if how == "prefix" and not self.indexes[key].get("prefix"):
            self._require_index(key, "keyword with prefix")
        match = {"value": edge.MatchValue, "any": edge.MatchAny, "prefix": edge.MatchPrefix}[how]
        return edge.FieldCondition(key, match(wanted))

    def _require_index(self, key, *kinds):
        if self.indexes.get(key, {}).get("type") not in kinds:
            raise Refusal(
                400,
                f'Bad request: Index required but not found for "{key}" '
                f"of one of the following types: [{', '.join(kinds)}]",
            )


def check_limits(request, limits):
    """Refuse a read that is over a limit of strict mode, in a server's words."""

    def check(name, value, refusal):
        if name in limits and value > limits[name]:
            raise Refusal(400, "Bad request: " + refusal.format(f"{value:g} > {limits[name]:g}"))

    for stage in many(request.get("prefetch")):
        check_limits(stage, limits)
    check("max_query_limit", request.get("limit", 0), 'Limit exceeded {} for "limit"')
    searches = len(request.get("searches", ()))
    check("search_max_batchsize", searches, 'Limit exceeded {} for "search batch size"')
    sizes = list(_condition_sizes(request.get("filter") or {}))
    check("filter_max_conditions", len(sizes), "Filter condition limit reached ({})")
    check("condition_max_size", max(sizes, default=0), "Condition size limit reached ({})")
    oversampling = request.get("params", {}).get("quantization", {}).get("oversampling", 0)
    check("search_max_oversampling", oversampling, 'Limit exceeded {} for "oversampling"')
    if request.get("exact") and limits.get("search_allow_exact") is False:
        raise Refusal(400, "Bad request: Exact search disabled!. Help: Set exact=false.")


def _condition_sizes(clauses):
    for condition in (each for clause in clauses.values() for each in many(clause)):
        if "key" in condition or "has_id" in condition or "is_empty" in condition:
            yield len(condition.get("has_id") or condition.get("match", {}).get("any", ()))
        else:
            yield from _condition_sizes(condition)


def many(value):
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
        case {"abs": part}:
            return edge.Expression.Abs(_expression(part))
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
