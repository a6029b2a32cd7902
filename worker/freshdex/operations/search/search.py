"""Search and export. Search shows only published revisions, whatever is being written meanwhile."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from freshdex.access import Access
from freshdex.catalog.content import chunks
from freshdex.catalog.db.database import batches
from freshdex.catalog.publishing import publications
from freshdex.catalog.publishing.generations import Generation
from freshdex.catalog.states import Role
from freshdex.document import in_context
from freshdex.errors import OutageError, UsageError
from freshdex.index.protocol import Found, Query
from freshdex.index.relevance import RELEVANT, share_of_terms
from freshdex.operations.search import passages
from freshdex.operations.search.calibration import calibration_of, with_relevance
from freshdex.operations.search.filters import filters_for
from freshdex.operations.search.passages import reranked
from freshdex.operations.search.site_versions import current_first, is_other_version
from freshdex.operations.status.reports import made_collection
from freshdex.results import Hit, Hits, Notice
from freshdex.runtime import Runtime, collection_of
from freshdex.search_options import MAX_QUERY_CHARACTERS, SearchMode, SearchOptions
from freshdex_producers.secrets import public, scrubbed

_SPARE_HITS = 10  # to stand in for points that are written but not yet published
_CHILDREN_PER_PARENT = 4
_COPIES_EXPECTED = 4
_SHALLOWEST_COLLAPSE, _DEEPEST_COLLAPSE = 80, 5000
_TRIES = 5


def search(runtime: Runtime, text: str, options: SearchOptions, *, standby: bool = False) -> Hits:
    if not text.strip():
        raise UsageError("The query is empty. Give some words to search for.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"The query is over {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
    if options.parents and options.expand:
        raise UsageError("`parents` and `expand` both widen a hit. Choose one.")
    if options.rerank and not runtime.settings.rerank.model:
        raise UsageError("No reranker is configured. Set `rerank.model`, or search without one.")
    runtime = runtime.as_member_of(options.as_group)
    if standby:
        return _search(runtime, _standby(runtime), text, options)
    if not (generation := made_collection(runtime)):
        return Hits()
    try:
        return _search(runtime, generation, text, options)
    except OutageError:
        if runtime.serving().id == generation.id:
            raise
        return _search(runtime, runtime.serving(), text, options)  # it was replaced under us


def _standby(runtime: Runtime) -> Generation:
    """Return the generation that waits to be promoted, or else the one that served before."""
    existing = runtime.generations()
    if generation := existing.get(Role.BUILDING) or existing.get(Role.STANDBY):
        return generation
    raise UsageError("There is no standby collection. `freshdex reindex --no-promote` builds one.")


def export(runtime: Runtime) -> Iterator[dict[str, Any]]:
    """Yield the points as Qdrant has them, but with secrets removed from their URLs.

    A limited caller gets only those that it could find.
    """
    if not (serving := made_collection(runtime)):
        return
    for batch in batches(map(_as_public, runtime.index(serving).scroll(collection_of(serving)))):
        ages = _ages(runtime, serving, batch) if runtime.access.limited else [0] * len(batch)
        for point in (point for point, age in zip(batch, ages, strict=True) if age == 0):
            groups = {"groups": point.groups} if point.groups and not runtime.access.limited else {}
            yield {"id": point.id, "document": point.document, "metadata": point.metadata, **groups}


def _as_public(point: Found) -> Found:
    """Remove secrets from a point's URLs. Those of an earlier release have them until repaired."""
    metadata = dict(point.metadata)
    for key in ("url", "final_url", "canonical_url"):
        if isinstance(url := metadata.get(key), str):
            metadata[key] = public(url)
    if links := metadata.get("links"):
        metadata["links"] = [link | {"url": scrubbed(link["url"])} for link in links]
    return replace(point, metadata=metadata)


def _search(runtime: Runtime, generation: Generation, text: str, options: SearchOptions) -> Hits:
    found = _candidates(runtime, generation, text, options)
    ranked = Hits(hit for hit in found if hit.relevance >= options.min_relevance)
    if options.rerank:
        ranked = reranked(runtime, text, ranked)
        ranked = Hits(current_first(ranked), ranked.notices)
    hits = ranked[: options.k]
    if options.parents:
        with runtime.catalog.read() as tx:
            hits = passages.parents(tx, ranked)[: options.k]
    elif options.expand:
        with runtime.catalog.read() as tx:
            hits = passages.expanded(tx, hits, options.expand)
    enough = options.min_relevance or RELEVANT
    if found and all(hit.relevance < enough for hit in hits):
        best = max(hit.relevance for hit in hits or found)
        message = (
            "Nothing relevant was found, so the collection may hold no answer: the best"
            f" relevance is {math.floor(best * 100) / 100:.2f}, under {enough:g}."
        )
        ranked.notices.append(Notice("nothing_relevant", message))
    return Hits(hits, ranked.notices)


def _candidates(
    runtime: Runtime, generation: Generation, text: str, options: SearchOptions
) -> list[Hit]:
    """Return hits with their relevance, best first: more than `k` if some may yet be dropped."""
    with runtime.catalog.read() as tx:
        filters = filters_for(tx, generation, options)
    if filters is None:
        return []
    query = Query(text, None, options.mode, options.k, filters)
    if options.mode == SearchMode.KEYWORD:
        return [
            replace(hit, relevance=share_of_terms(text, in_context(hit.context, hit.text)))
            for hit in _best(runtime, generation, query, options)
        ]
    calibration = calibration_of(runtime, generation, by_group=filters.membership is not None)
    vector = runtime.model(generation).embed_query(text)
    if calibration is None:
        return []
    query = replace(query, vector=vector, spread=calibration.spread)
    hits = _best(runtime, generation, query, options)
    return with_relevance(runtime, calibration, text, vector, hits)


def _best(
    runtime: Runtime, generation: Generation, query: Query, options: SearchOptions
) -> list[Hit]:
    def best(depth: int) -> list[Hit]:
        deep = replace(query, limit=depth + _SPARE_HITS)
        hits = _as_hits(runtime, _published(runtime, generation, deep, depth))
        if not any(map(is_other_version, hits)):
            return hits
        deep = replace(deep, filters=replace(deep.filters, without_other_versions=True))
        return current_first(hits, _as_hits(runtime, _published(runtime, generation, deep, depth)))

    depth = options.k * (_CHILDREN_PER_PARENT if options.parents else 1)
    if options.rerank:
        depth = max(depth, runtime.settings.rerank.candidates)
    collapse = options.collapse or options.prefer
    hits = _distinct(best, depth, options.prefer) if collapse else best(depth)
    return hits if options.parents or options.min_relevance else hits[:depth]


def _distinct(best: Callable[[int], list[Hit]], wanted: int, preferred: Sequence[str]) -> list[Hit]:
    """Return hits with distinct texts, searching well past `wanted` as a copy may rank lower."""
    depth = max(_COPIES_EXPECTED * wanted, _SHALLOWEST_COLLAPSE)
    while True:
        hits = best(min(depth, _DEEPEST_COLLAPSE))
        texts = passages.collapsed(hits, preferred)
        if len(texts) >= 2 * wanted or len(hits) < depth or depth >= _DEEPEST_COLLAPSE:
            return texts
        depth *= _COPIES_EXPECTED


def _as_hits(runtime: Runtime, found: Sequence[Found]) -> list[Hit]:
    """Turn points into hits. Those of an earlier release get their context from the catalog."""
    contexts = {}
    if lacking := [point.id for point in found if "context" not in point.metadata]:
        with runtime.catalog.read() as tx:
            contexts = {c.id: c.context for c in chunks.by_id(tx, lacking).values()}
    return [
        Hit(
            point.id,
            point.score,
            point.metadata["url"],
            point.document,
            point.metadata.get("context", contexts.get(point.id, "")),
            point.metadata,
        )
        for point in found
    ]


def _published(runtime: Runtime, generation: Generation, query: Query, enough: int) -> list[Found]:
    """Search the index, and return the points of published revisions that the caller may see."""
    for _ in range(_TRIES):
        found = runtime.index(generation).search(collection_of(generation), query)
        found = list(map(_as_public, found))
        ages = _ages(runtime, generation, found)
        current = [point for point, age in zip(found, ages, strict=True) if age == 0]
        superseded = [point.id for point, age in zip(found, ages, strict=True) if age > 0]
        if not superseded and (len(current) >= enough or len(found) < query.limit):
            break
        # A page was published after the index answered, so its new points may have been missed.
        query = replace(query, without_ids=[*query.without_ids, *superseded], limit=query.limit * 2)
    return current


def _ages(runtime: Runtime, generation: Generation, points: Sequence[Found]) -> list[int]:
    urls = filter(str.isprintable, {str(point.metadata.get("url")) for point in points})
    with runtime.catalog.read() as tx:
        revisions = publications.visible_revisions(tx, generation.id, urls)
    return [_age(runtime.access, point, revisions) for point in points]


def _age(access: Access, point: Found, published: dict[str, int]) -> int:
    """Count the revisions since a point's. Negative if it is unpublished, foreign or hidden."""
    if not access.sees_version(point.metadata):
        return -1
    url, revision = str(point.metadata.get("url")), point.metadata.get("revision")
    return published[url] - revision if url in published and isinstance(revision, int) else -1
