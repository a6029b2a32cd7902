"""Reshapes search hits: limits them by page or size, widens them, and reranks."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from freshdex import log
from freshdex.catalog.content import captures, chunks
from freshdex.catalog.content.chunks import StoredChunk
from freshdex.catalog.db.database import Tx
from freshdex.document import in_context
from freshdex.errors import FreshdexError
from freshdex.results import Hit, Hits, Notice
from freshdex.runtime import Runtime


def thinned(hits: Sequence[Hit], per_page: int | None) -> list[Hit]:
    """Keep the best `per_page` hits of each page."""
    taken = Counter[str]()
    kept = []
    for hit in hits:
        taken[hit.url] += 1
        if per_page is None or taken[hit.url] <= per_page:
            kept.append(hit)
    return kept


def characters(hits: Sequence[Hit]) -> int:
    return sum(len(hit.text) for hit in hits)


def within_budget(
    hits: Sequence[Hit], budget: int, widened: Callable[[Sequence[Hit]], list[Hit]]
) -> list[Hit]:
    """Return as many of the best hits as fit in `budget` characters once they are widened."""

    def fitting(most: int, shape: Callable[[Sequence[Hit]], list[Hit]]) -> int:
        return bisect_right(range(1, most + 1), budget, key=lambda n: characters(shape(hits[:n])))

    # Widening reads the catalog, so it is tried only on the hits that fit without it.
    return widened(hits[: fitting(fitting(len(hits), list), widened)])


def parents(tx: Tx, hits: Sequence[Hit]) -> list[Hit]:
    """Replace hits by their parent sections, each once, with its best child's id and score."""
    best: dict[str, Hit] = {}
    for hit in hits:
        best.setdefault(hit.metadata.get("parent_id", hit.id), hit)
    stored = chunks.by_id(tx, [hit.id for hit in best.values()])
    text_of = cache(partial(captures.text, tx))
    sections = []
    for hit in best.values():
        chunk = stored.get(hit.id)
        if chunk and chunk.parent_start is not None:
            text = text_of(hit.metadata["content_hash"])[chunk.parent_start : chunk.parent_end]
            span = {"start_char": chunk.parent_start, "end_char": chunk.parent_end}
            links = _links(chunks.of_parent(tx, chunk))
            hit = replace(hit, text=text, metadata=hit.metadata | span | links)
        sections.append(hit)
    return sections


@dataclass(frozen=True, slots=True)
class _Window:
    hit: Hit
    chunks: dict[str, StoredChunk]


def expanded(tx: Tx, hits: Sequence[Hit], reach: int) -> list[Hit]:
    """Widen each hit by `reach` chunks. Overlapping hits merge, with the best's id and score."""
    stored = chunks.by_id(tx, [hit.id for hit in hits])
    windows: list[_Window] = []
    for hit in (hit for hit in hits if hit.id in stored):
        near = {chunk.id: chunk for chunk in chunks.near(tx, stored[hit.id], reach)}
        if overlaps := [window for window in windows if not window.chunks.keys().isdisjoint(near)]:
            for window in overlaps[1:]:
                windows.remove(window)
                near |= window.chunks
            overlaps[0].chunks.update(near)
        else:
            windows.append(_Window(hit, near))
    text_of = cache(partial(captures.text, tx))
    return [_joined(each, text_of(each.hit.metadata["content_hash"])) for each in windows]


def _joined(window: _Window, page: str) -> Hit:
    """Join a window into one hit, with the table header or code fences that its end chunks had."""
    joined = sorted(window.chunks.values(), key=lambda chunk: chunk.position)
    first, last = joined[0], joined[-1]
    span = {key: first.payload[key] for key in ("start_char", "start_sentence")}
    span |= {key: last.payload[key] for key in ("end_char", "end_sentence")}
    opening = first.document.partition(_slice(page, first.payload))[0]
    closing = last.document.rpartition(_slice(page, last.payload))[2]
    metadata = window.hit.metadata | span | _links(joined)
    return replace(window.hit, text=opening + _slice(page, span) + closing, metadata=metadata)


def _slice(page: str, span: dict[str, Any]) -> str:
    return page[span["start_char"] : span["end_char"]]


def _links(joined: Sequence[StoredChunk]) -> dict[str, Any]:
    every = (link for chunk in joined for link in chunk.payload.get("links", ()))
    distinct = {(link["text"], link["url"]): link for link in every}
    return {"links": list(distinct.values())} if distinct else {}


def reranked(runtime: Runtime, wordings: Sequence[str], hits: Sequence[Hit]) -> Hits:
    """Order hits by the reranker's scores. If it fails, keep their order and add a notice."""
    count = runtime.settings.rerank.candidates
    top, rest = hits[:count], hits[count:]
    if not top:
        return Hits()
    texts = [in_context(hit.context, hit.text) for hit in top]
    try:
        by_wording = [runtime.reranker().scores(wording, texts) for wording in wordings]
    except FreshdexError as error:
        why = str(error).rstrip(".")
        log.warning("searching without the reranker; check the `rerank` settings", detail=why)
        message = f"The reranker is away, so the hits are in their usual order: {why}."
        return Hits(hits, [Notice("reranker_away", message)])
    # By the question alone, a reranker would undo what the other wordings found. By the best
    # wording alone, a poor one's hits would lead.
    scores = [(each[0] + max(each)) / 2 for each in zip(*by_wording, strict=True)]
    scored = [replace(hit, score=score) for hit, score in zip(top, scores, strict=True)]
    scored.sort(key=lambda hit: -hit.score)
    # Scores of two kinds cannot be compared, and a caller may sort by them.
    last = min(scores)
    return Hits([*scored, *(replace(h, score=last - n) for n, h in enumerate(rest, 1))])
