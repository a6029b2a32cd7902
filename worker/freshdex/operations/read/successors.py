"""Find the live chunk that holds a replaced chunk's text, or that is an edit of it."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

from freshdex.catalog.content.chunks import StoredChunk
from freshdex.lifecycle.similarity import share_kept, words_of
from freshdex.operations.read.line_diff import LineMatcher

_KEPT_BY_AN_EDIT = 0.25


def holder_of(old: StoredChunk, live: Sequence[StoredChunk]) -> str | None:
    """Return the id of the live chunk that holds the old text, preferring the same headings."""
    whole = _with_whole_numbers(old.document)
    holders = [chunk for chunk in live if whole.search(chunk.document)] or _first_part(old, live)

    def distance(chunk: StoredChunk) -> tuple[bool, bool, int]:
        moved = abs(chunk.position - old.position)
        return chunk.context != old.context, chunk.document != old.document, moved

    return min(holders, key=distance).id if holders else None


def _with_whole_numbers(text: str) -> re.Pattern[str]:
    """Return a pattern for a text, such that `costs 4` is not found in `costs 40` or `4.50`."""
    opening = r"(?<!\d)(?<!\d[.,])" if text[:1].isdigit() else ""
    closing = r"(?![.,]?\d)" if text.rstrip(".,")[-1:].isdigit() else ""
    return re.compile(opening + re.escape(text) + closing)


def _first_part(old: StoredChunk, live: Sequence[StoredChunk]) -> list[StoredChunk]:
    """Return the chunk in which the old text begins, if that text is only cut in other places."""
    texts = ["".join(chunk.document.split()) for chunk in live]
    wanted, ends = "".join(old.document.split()), list(accumulate(map(len, texts)))
    if (start := "".join(texts).find(wanted)) < 0:
        return []
    first, last = (bisect_right(ends, at) for at in (start, start + len(wanted) - 1))
    return [] if first == last and old.document in live[first].document else [live[first]]


def edit_of(
    old: StoredChunk, then: Sequence[StoredChunk], now: Sequence[StoredChunk]
) -> StoredChunk | None:
    """Return the new chunk that keeps most of what set `old` apart from the rest of its page.

    Failing that, it is a like one that stands in its place: the edit changed just those words.
    """
    counts = Counter(term for chunk in then for term in _terms(chunk))
    weights = {term: math.log((len(then) + 1) / counts[term]) for term in _terms(old)}

    def kept(chunk: StoredChunk) -> float:
        return sum(weights[term] for term in weights.keys() & _terms(chunk))

    old_texts, new_texts = ([c.context + c.document for c in side] for side in (then, now))
    unedited = set(old_texts)
    edited = [chunk for chunk, text in zip(now, new_texts, strict=True) if text not in unedited]
    edited.sort(key=lambda chunk: abs(chunk.position - old.position))
    best = max(edited, key=kept, default=None)
    if best and kept(best) > _KEPT_BY_AN_EDIT * sum(weights.values()):
        return best
    for tag, start, end, new_start, new_end in LineMatcher(old_texts, new_texts).get_opcodes():
        if tag == "replace" and start <= old.position < end and end - start == new_end - new_start:
            there = now[new_start + old.position - start]
            return there if share_kept(old.document, there.document) >= _KEPT_BY_AN_EDIT else None
    return None


def _terms(chunk: StoredChunk) -> set[str]:
    """Return the words of a chunk and of its last heading, and each pair of adjacent ones."""
    words = words_of(" ".join([*chunk.payload.get("heading_path", ())[-1:], chunk.document]))
    return {*words, *map(" ".join, pairwise(words))}
