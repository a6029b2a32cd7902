"""Builds the filters and queries for Qdrant's embedded engine."""

from collections.abc import Sequence
from typing import Any

import qdrant_edge as edge

from freshdex.index import layout, ranking
from freshdex.index.protocol import Collection, Filters, Query
from freshdex.search_options import SearchMode


def older(url: str, revision: int) -> edge.Filter:
    return edge.Filter(
        must=[
            edge.FieldCondition(layout.URL, edge.MatchValue(url)),
            edge.FieldCondition(layout.REVISION, range=edge.RangeFloat(lt=revision)),
        ]
    )


def any_of(key: str, values: Sequence[str]) -> edge.FieldCondition:
    return edge.FieldCondition(key, edge.MatchAny(list(values)))


def _places(filters: Filters) -> list[edge.FieldCondition]:
    under = [edge.FieldCondition(layout.URL, edge.MatchPrefix(p)) for p in filters.url_prefixes]
    return [*under, any_of(layout.URL, filters.urls)] if filters.urls else under


def _filter(query: Query) -> edge.Filter:
    required, refused = layout.conditions(query.filters)
    must: list[Any] = [any_of(*each) for each in required]
    must_not: list[Any] = [any_of(*each) for each in refused]
    if places := _places(query.filters):
        must.append(places[0] if len(places) == 1 else edge.Filter(should=[*places]))
    if membership := query.filters.membership:
        ways_in = [any_of(*each) for each in layout.ways_in(membership)]
        must.append(edge.Filter(should=[edge.IsEmptyCondition(layout.GROUPS), *ways_in]))
    if query.filters.without_other_versions:
        must.append(edge.IsEmptyCondition(layout.OTHER_VERSION))
    if query.without_ids:
        must_not.append(edge.HasIdCondition({*map(layout.point_id, query.without_ids)}))
    return edge.Filter(must=must or None, must_not=must_not or None)


def search(collection: Collection, query: Query) -> edge.QueryRequest:
    wanted = _filter(query)
    legs = []
    if query.mode is not SearchMode.KEYWORD:
        vector = layout.dense(collection, query.vector)
        legs.append(edge.Query.Nearest(vector, collection.vector_name))
    if query.mode is not SearchMode.DENSE:
        legs.append(edge.Query.Nearest(ranking.query_terms(query.text), layout.SPARSE_VECTOR))
    limit = query.limit + ranking.SPARE_HITS
    if query.mode is not SearchMode.HYBRID:
        return edge.QueryRequest(limit, query=legs[0], filter=wanted, with_payload=True)
    depth = max(ranking.CANDIDATES, query.limit)
    dense, sparse = legs
    either = [edge.Prefetch(depth, leg, filter=wanted) for leg in legs]
    scored = [
        edge.Prefetch(2 * depth, dense, prefetches=either),
        edge.Prefetch(max(ranking.KEYWORD_SCORES, depth), sparse, filter=wanted),
    ]
    term = edge.Expression
    weighted = [
        term.Mult([term.Constant(weight), term.Variable(name)])
        for name, weight in ranking.weights(query).items()
    ]
    formula = edge.Formula(term.Sum(weighted), ranking.UNSCORED)
    return edge.QueryRequest(limit, query=formula, prefetches=scored, with_payload=True)
