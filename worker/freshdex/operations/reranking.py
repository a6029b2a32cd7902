"""A second opinion on the order of the best hits."""

from collections.abc import Sequence
from dataclasses import replace

from freshdex import log
from freshdex.document import in_context
from freshdex.errors import FreshdexError
from freshdex.results import Hit, Hits, Notice
from freshdex.runtime import Runtime


def reranked(runtime: Runtime, query: str, hits: Sequence[Hit]) -> Hits:
    """With the reranker's scores or, if it gives none, as they were and with a notice."""
    count = runtime.settings.rerank.candidates
    read, unread = hits[:count], hits[count:]
    if not read:
        return Hits()
    try:
        scores = runtime.reranker().scores(query, [in_context(h.context, h.text) for h in read])
    except FreshdexError as error:
        why = str(error).rstrip(".")
        log.warning("searching without the reranker; check the `rerank` settings", detail=why)
        message = f"The reranker is away, so the hits are in their usual order: {why}."
        return Hits(hits, [Notice("reranker_away", message)])
    scored = [replace(hit, score=score) for hit, score in zip(read, scores, strict=True)]
    scored.sort(key=lambda hit: -hit.score)
    # Scores of two kinds cannot be compared, and a caller may sort by them.
    last = min(scores)
    return Hits([*scored, *(replace(h, score=last - n) for n, h in enumerate(unread, 1))])
