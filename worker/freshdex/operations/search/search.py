"""Search and export. Search shows only published revisions, whatever is being written meanwhile."""

import math
from collections.abc import Iterator, Sequence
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
from freshdex.index.protocol import Found, Query, Wording
from freshdex.index.relevance import RELEVANT, share_of_terms
from freshdex.operations.search import passages
from freshdex.operations.search.calibration import calibration_of, with_relevance
from freshdex.operations.search.filters import filters_for
from freshdex.operations.search.passages import reranked
from freshdex.operations.search.site_versions import current_first, is_other_version
from freshdex.operations.status.reports import made_collection
from freshdex.results import Hit, Hits, Notice
from freshdex.runtime import Runtime, collection_of
from freshdex.search_options import (
    MAX_QUERY_CHARACTERS,
    SearchMode,
    SearchOptions,
    distinct_wordings,
)
from freshdex_producers.secrets import public, scrubbed

_SPARE_HITS = 10  # to stand in for points that are written but not yet published
_CHILDREN_PER_PARENT = 4
_COPIES_EXPECTED = 4
_SHORT_PASSAGE = 200  # characters: to guess how many hits fill a budget
_SHALLOWEST_COLLAPSE = 80
_DEEPEST = 5000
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
    if options.rewrite:
        raise UsageError("No chat model is configured. Search without `rewrite`.")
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
    wordings = distinct_wordings(text, options.also)
    found = _candidates(runtime, generation, wordings, options)
    ranked = Hits(hit for hit in found if hit.relevance >= options.min_relevance)
    if options.rerank:
        ranked = reranked(runtime, wordings, ranked)
        ranked = Hits(current_first(ranked), ranked.notices)
    hits = _shaped(runtime, ranked, options)
    enough = options.min_relevance or RELEVANT
    if found and all(hit.relevance < enough for hit in hits or ranked):
        best = max(hit.relevance for hit in hits or found)
        message = (
            "Nothing relevant was found, so the collection may hold no answer: the best"
            f" relevance is {math.floor(best * 100) / 100:.2f}, under {enough:g}."
        )
        hits.notices.append(Notice("nothing_relevant", message))
    return Hits(hits, ranked.notices + hits.notices)


def _shaped(runtime: Runtime, ranked: Sequence[Hit], options: SearchOptions) -> Hits:
    """Cut ranked hits to the number and size that were asked for, and widen them."""

    def widened(hits: Sequence[Hit]) -> list[Hit]:
        if not options.expand:
            return list(hits)
        with runtime.catalog.read() as tx:
            return passages.expanded(tx, hits, options.expand)

    if options.parents:
        with runtime.catalog.read() as tx:
            ranked = passages.parents(tx, ranked)
    hits = passages.thinned(ranked, options.per_page)[: options.most_hits]
    if not (hits and options.budget):
        return Hits(widened(hits))
    if fitting := passages.within_budget(hits, options.budget, widened):
        return Hits(fitting)
    size = passages.characters(widened(hits[:1]))
    message = f"No hit fits the budget: the best one has {size:,} characters. Raise `budget`."
    return Hits([], [Notice("over_budget", message)])


def _candidates(
    runtime: Runtime, generation: Generation, wordings: Sequence[str], options: SearchOptions
) -> list[Hit]:
    """Return hits with their relevance, best first: more than `k` if some may yet be dropped."""
    with runtime.catalog.read() as tx:
        filters = filters_for(tx, generation, options)
    if filters is None:
        return []
    text, *others = wordings
    query = Query(text, None, options.mode, options.most_hits, filters)
    if options.mode == SearchMode.KEYWORD:
        query = replace(query, also=[Wording(other, None) for other in others])
        return [
            replace(hit, relevance=share_of_terms(text, in_context(hit.context, hit.text)))
            for hit in _best(runtime, generation, query, options)
        ]
    calibration = calibration_of(runtime, generation, by_group=filters.membership is not None)
    embed = runtime.model(generation).embed_query
    query = replace(query, vector=embed(text), also=[Wording(each, embed(each)) for each in others])
    if calibration is None:
        return []
    query = replace(query, spread=calibration.spread)
    return with_relevance(runtime, calibration, query, _best(runtime, generation, query, options))


def _best(
    runtime: Runtime, generation: Generation, query: Query, options: SearchOptions
) -> list[Hit]:
    """Search, and again deeper for as long as the options leave too few of the hits."""
    wanted = options.most_hits
    if options.budget:
        wanted = min(wanted, options.budget // _SHORT_PASSAGE + 1)
    if options.parents:
        wanted *= _CHILDREN_PER_PARENT
    if options.rerank:
        wanted = max(wanted, runtime.settings.rerank.candidates)
    collapse = options.collapse or options.prefer
    # A copy may rank well below its first, and the best hits may all be from one page.
    depth = wanted * (_COPIES_EXPECTED if collapse or options.per_page else 1)
    if collapse:
        depth = max(depth, _SHALLOWEST_COLLAPSE)
    while True:
        depth = min(depth, max(wanted, _DEEPEST))
        found = _leading(runtime, generation, query, depth)
        hits = passages.collapsed(found, options.prefer) if collapse else found
        if _suffice(hits, options, 2 if collapse else 1) or len(found) < depth or depth >= _DEEPEST:
            break
        depth *= _COPIES_EXPECTED
    drops_some = options.parents or options.min_relevance or options.per_page or options.budget
    return hits if drops_some else hits[:wanted]


def _suffice(hits: Sequence[Hit], options: SearchOptions, times: int) -> bool:
    """Return whether the hits are enough to fill `k` or the budget so many times over."""
    kept = passages.thinned(hits, options.per_page)
    fill_budget = options.budget and passages.characters(kept) > times * options.budget
    return bool(fill_budget) or len(kept) >= times * options.most_hits


def _leading(runtime: Runtime, generation: Generation, query: Query, count: int) -> list[Hit]:
    """Return at least `count` hits if there are as many, with current versions before others."""
    query = replace(query, limit=count + _SPARE_HITS)
    hits = _as_hits(runtime, _published(runtime, generation, query, count))
    if not any(map(is_other_version, hits)):
        return hits
    query = replace(query, filters=replace(query.filters, without_other_versions=True))
    return current_first(hits, _as_hits(runtime, _published(runtime, generation, query, count)))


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
