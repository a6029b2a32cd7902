"""Builds the filters and queries for a Qdrant server, within the limits of its strict mode."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from qdrant_client import models

from freshdex.index import layout, ranking
from freshdex.index.protocol import Collection, Filters, Query
from freshdex.search_options import SearchMode


@dataclass(frozen=True, slots=True)
class Limits:
    timeout: int  # max_timeout, or what the settings allow
    results: int = sys.maxsize  # max_query_limit, which holds for each stage of a query
    oversampling: float = 2.0  # search_max_oversampling, or what Freshdex would like
    condition_size: int = sys.maxsize  # condition_max_size
    exact_count: bool = True  # search_allow_exact
    batch: int = sys.maxsize  # search_max_batchsize

    def after(self, refusal: str) -> "Limits":
        """Return these limits, tightened by the one that a refusal states, if any."""
        if stated := re.search(r'Limit exceeded \d+ > (\d+) for "limit"', refusal):
            return replace(self, results=min(self.results, int(stated[1])))
        if stated := re.search(r'Limit exceeded \S+ > ([\d.]+) for "oversampling"', refusal):
            return replace(self, oversampling=min(self.oversampling, float(stated[1])))
        if stated := re.search(r'Limit exceeded \d+ > (\d+) for "timeout"', refusal):
            return replace(self, timeout=min(self.timeout, int(stated[1])))
        if stated := re.search(r'Limit exceeded \d+ > (\d+) for "search batch size"', refusal):
            return replace(self, batch=min(self.batch, int(stated[1])))
        if stated := re.search(r"Condition size limit reached \(\d+ > (\d+)\)", refusal):
            return replace(self, condition_size=min(self.condition_size, int(stated[1])))
        if "Exact search disabled" in refusal:
            return replace(self, exact_count=False)
        return self


T = TypeVar("T")

_KEYWORD_HITS_COSINE = "$score[2]"
_DENSE_HITS_BM25 = "$score[3]"


def batches(items: Sequence[T], size: int) -> Iterator[list[T]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))


def halves(filters: Filters) -> list[Filters]:
    """Split a filter's pages and prefixes in two. Returns nothing if it has only one, or none."""
    urls, prefixes = filters.urls, filters.url_prefixes
    if urls and prefixes:
        return [replace(filters, urls=()), replace(filters, url_prefixes=())]
    if len(urls) + len(prefixes) < 2:
        return []
    return [replace(filters, urls=urls[n::2], url_prefixes=prefixes[n::2]) for n in (0, 1)]


def older(url: str, revision: int) -> models.Filter:
    page = models.FieldCondition(key=layout.URL, match=models.MatchValue(value=url))
    below = models.FieldCondition(key=layout.REVISION, range=models.Range(lt=revision))
    return models.Filter(must=[page, below])


def any_of(key: str, values: list[str]) -> models.FieldCondition:
    return models.FieldCondition(key=key, match=models.MatchAny(any=values))


def group_updates(
    groups: Mapping[str, Sequence[str]], limits: Limits
) -> list[models.SetPayloadOperation]:
    return [
        models.SetPayloadOperation(
            set_payload=models.SetPayload(
                payload={layout.GROUPS: list(names)},
                filter=models.Filter(must=[any_of(layout.URL, batch)]),
            )
        )
        for names, urls in layout.urls_by_groups(groups).items()
        for batch in batches(urls, limits.condition_size)
    ]


def next_page(
    collection: Collection, query: Query, seen: Sequence[models.ScoredPoint], limits: Limits
) -> models.QueryRequest:
    """Build the request for one wording's hits after those seen, within the limit on results."""
    legs: list[dict[str, Any]] = []
    if query.mode is not SearchMode.KEYWORD:
        # Rescore quantized candidates with the original vectors. Without quantization, a no-op.
        rescore = models.QuantizationSearchParams(rescore=True, oversampling=limits.oversampling)
        vector = layout.dense(collection, query.vector)
        params = models.SearchParams(quantization=rescore)
        legs.append({"query": vector, "using": collection.vector_name, "params": params})
    if query.mode is not SearchMode.DENSE:
        terms = ranking.query_terms(query.text)
        sparse = models.SparseVector(indices=terms.indices, values=terms.values)
        legs.append({"query": sparse, "using": layout.SPARSE_VECTOR, "params": None})
    scoring, offset = legs[0], len(seen)
    if query.mode is SearchMode.HYBRID:  # an offset would not advance its inner stages
        query = replace(query, without_ids=[*query.without_ids, *(str(hit.id) for hit in seen)])
        scoring, offset = _hybrid(query, legs[0], legs[1], limits.results), 0
    return models.QueryRequest(
        filter=_filter(query, limits.condition_size),  # Qdrant hands it down to every stage
        limit=min(query.limit + ranking.SPARE_HITS - len(seen), limits.results),
        offset=offset,
        with_payload=True,
        **scoring,
    )


def _filter(query: Query, condition_size: int) -> models.Filter:
    def listed(*conditions: layout.Condition) -> list[models.Condition]:
        return [
            any_of(key, part) for key, each in conditions for part in batches(each, condition_size)
        ]

    required, refused = layout.conditions(query.filters)
    under = [
        models.FieldCondition(key=layout.URL, match=models.MatchPrefix(prefix=prefix))
        for prefix in query.filters.url_prefixes
    ]
    choices = [*map(listed, required), [*under, *listed((layout.URL, list(query.filters.urls)))]]
    must: list[models.Condition] = [
        either[0] if len(either) == 1 else models.Filter(should=either)
        for either in choices
        if either
    ]
    if membership := query.filters.membership:
        ways_in = listed(*layout.ways_in(membership))
        must.append(models.Filter(should=[_is_empty(layout.GROUPS), *ways_in]))
    if query.filters.without_other_versions:
        must.append(_is_empty(layout.OTHER_VERSION))
    must_not = listed(*refused)
    must_not += [
        models.HasIdCondition(has_id=[*map(layout.point_id, batch)])
        for batch in batches(query.without_ids, condition_size)
    ]
    return models.Filter(must=must or None, must_not=must_not or None)


def _is_empty(key: str) -> models.IsEmptyCondition:
    return models.IsEmptyCondition(is_empty=models.PayloadField(key=key))


def _hybrid(
    query: Query, dense: dict[str, Any], sparse: dict[str, Any], most_results: int
) -> dict[str, Any]:
    """Build a query that gives the best dense and keyword hits both scores, and sums them."""
    depth = min(max(ranking.CANDIDATES, query.limit), most_results)
    by_meaning, by_words = (models.Prefetch(limit=depth, **leg) for leg in (dense, sparse))
    keyword_depth = max(ranking.KEYWORD_SCORES, depth)
    scores: dict[str, models.Expression] = {name: name for name in ranking.UNSCORED}
    defaults = dict(ranking.UNSCORED)
    if max(2 * depth, keyword_depth) <= most_results:
        stages = [
            models.Prefetch(prefetch=[by_meaning, by_words], limit=2 * depth, **dense),
            models.Prefetch(limit=keyword_depth, **sparse),
        ]
    else:
        # No stage may hold all the candidates, so each ranking gets its other score separately.
        stages = [
            by_meaning,
            by_words,
            models.Prefetch(prefetch=by_words, limit=depth, **dense),
            models.Prefetch(prefetch=by_meaning, limit=depth, **sparse),
        ]
        for name, other in (ranking.COSINE, _KEYWORD_HITS_COSINE), (ranking.BM25, _DENSE_HITS_BM25):
            scores[name], defaults[other] = _greater(name, other), defaults[name]
    weighted = [_times(weight, scores[name]) for name, weight in ranking.weights(query).items()]
    formula = models.FormulaQuery(formula=models.SumExpression(sum=weighted), defaults=defaults)
    return {"query": formula, "prefetch": stages}


def _times(factor: float, term: models.Expression) -> models.Expression:
    return models.MultExpression(mult=[factor, term])


def _greater(a: str, b: str) -> models.Expression:
    """Build max(a, b) as (a + b + |a - b|) / 2, since Qdrant's formulas have no maximum."""
    distance = models.AbsExpression(abs=models.SumExpression(sum=[a, _times(-1, b)]))
    return _times(0.5, models.SumExpression(sum=[a, b, distance]))
