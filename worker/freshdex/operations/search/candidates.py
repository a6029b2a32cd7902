"""Finds a search's candidates: enough hits, with their relevance, for its options to cut down."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from freshdex.catalog.publishing.generations import Generation
from freshdex.document import in_context
from freshdex.index.protocol import Filters, Query, Wording
from freshdex.index.relevance import share_of_terms
from freshdex.model import Model
from freshdex.operations.search import passages
from freshdex.operations.search.calibration import calibration_of, with_relevance
from freshdex.operations.search.copies import collapsed
from freshdex.operations.search.published import published_hits
from freshdex.operations.search.site_versions import current_first, is_other_version
from freshdex.results import Hit
from freshdex.runtime import Runtime
from freshdex.search_options import SearchMode, SearchOptions

_CHILDREN_PER_PARENT = 4
_COPIES_EXPECTED = 4
_SHORT_PASSAGE = 200  # characters: to guess how many hits fill a budget
_SHALLOWEST_COLLAPSE = 80
_DEEPEST = 5000


def keyword_query(wordings: Sequence[str], filters: Filters) -> Query:
    text, *others = wordings
    also = [Wording(other, None) for other in others]
    return Query(text, None, SearchMode.KEYWORD, 0, filters, also=also)


def candidates(
    runtime: Runtime,
    generation: Generation,
    wordings: Sequence[str],
    filters: Filters,
    options: SearchOptions,
) -> list[Hit]:
    """Return hits with their relevance, best first: more than `k` if some may yet be dropped."""
    if options.mode == SearchMode.KEYWORD:
        query = keyword_query(wordings, filters)
        return [
            replace(hit, relevance=share_of_terms(query, in_context(hit.context, hit.text)))
            for hit in _best(runtime, generation, query, options)
        ]
    calibration = calibration_of(runtime, generation, by_group=filters.membership is not None)
    question, *also = _embedded(runtime.model(generation), wordings)
    if calibration is None:
        return []
    query = Query(question.text, question.vector, options.mode, 0, filters, also=also)
    query = calibration.weighed(query)
    return with_relevance(runtime, calibration, query, _best(runtime, generation, query, options))


def _embedded(model: Model, texts: Sequence[str]) -> list[Wording]:
    """Embed the wordings side by side, since that is most of the time that a search takes."""
    with ThreadPoolExecutor(len(texts), "wording") as pool:
        others = pool.map(model.embed_query, texts[1:])  # so a lone question starts no thread
        return list(map(Wording, texts, [model.embed_query(texts[0]), *others]))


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
        hits = collapsed(found, query.text, options.prefer) if collapse else found
        if _suffice(hits, options, 2 if collapse else 1) or len(found) < depth or depth >= _DEEPEST:
            break
        depth *= _COPIES_EXPECTED
    if options.parents or options.min_relevance or options.rerank:
        return hits  # which of them remain is not known yet
    return passages.thinned(hits, options.per_page)[: options.most_hits]


def _suffice(hits: Sequence[Hit], options: SearchOptions, times: int) -> bool:
    """Return whether the hits are enough to fill `k` or the budget so many times over."""
    kept = passages.thinned(hits, options.per_page)
    fill_budget = options.budget and passages.characters(kept) > times * options.budget
    return bool(fill_budget) or len(kept) >= times * options.most_hits


def _leading(runtime: Runtime, generation: Generation, query: Query, count: int) -> list[Hit]:
    """Return at least `count` hits if there are as many, with current versions before others."""
    hits = published_hits(runtime, generation, query, count)
    if not any(map(is_other_version, hits)):
        return hits
    query = replace(query, filters=replace(query.filters, without_other_versions=True))
    return current_first(hits, published_hits(runtime, generation, query, count))
