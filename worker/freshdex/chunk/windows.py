"""The chunkers that fill a window from left to right: `fixed`, `recursive` and `heading`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from freshdex.chunk.layout import Layout
from freshdex.chunk.spans import Span, between, trim
from freshdex.document import BlockKind
from freshdex.settings.chunk import ChunkSettings

# Sorted offsets at which a chunk may end, one list for each kind of separator, best first.
Separators = Sequence[Sequence[int]]


def fixed(layout: Layout, settings: ChunkSettings) -> Iterator[Span]:
    return _slide(layout, layout.whole, settings, ())


def recursive(layout: Layout, settings: ChunkSettings) -> Iterator[Span]:
    return _slide(layout, layout.whole, settings, _separators(layout))


def heading(layout: Layout, settings: ChunkSettings) -> Iterator[Span]:
    separators = _separators(layout)
    for section in sections(layout):
        yield from _slide(layout, section, settings, separators)


def sections(layout: Layout) -> list[Span]:
    """From each heading to the next. One that has only a subheading under it joins that."""
    starts = (
        block.start
        for before, block in pairwise(layout.document.blocks)
        if block.kind is BlockKind.HEADING
        and not (before.kind is BlockKind.HEADING and before.level < block.level)
    )
    return between(layout.text, (0, *starts, len(layout.text)))


def _separators(layout: Layout) -> Separators:
    """Paragraphs, lines, sentences and words, except straight after a heading."""
    text, blocks = layout.text, layout.document.blocks
    paragraphs = [block.end for block in blocks]
    lines = [line.start() for line in re.finditer(r"(?<=\S)\n", text)]
    sentences = [unit.end for unit in layout.units]
    words = [word.end() for word in re.finditer(r"\S+", text)]
    headings = {block.end for block in blocks if block.kind is BlockKind.HEADING}
    return [
        [end for end in ends if end not in headings]
        for ends in (paragraphs, lines, sentences, words)
    ]


def _slide(
    layout: Layout, whole: Span, settings: ChunkSettings, separators: Separators
) -> Iterator[Span]:
    size, unit = settings.effective_size, settings.effective_unit
    start = fresh = whole.start  # `fresh` is where the text that no chunk has yet begins
    while fresh < whole.end:
        wanted = min(whole.end, max(start + 1, layout.move(start, size, unit)))
        limit = _within_room(layout, start, wanted)
        end, ends = _last_fitting(layout, Span(start, limit), fresh, whole, separators)
        if end is None:  # the overlap left no room for anything new
            if start == fresh:
                raise layout.no_room()
            start = fresh
            continue
        yield layout.trim(start, end)

        overlap = settings.effective_overlap
        if limit < wanted:  # the model's limit shrank the window, so the overlap shrinks with it
            overlap = overlap * layout.measure(Span(start, limit), unit) // size
        again = min(end, layout.move(end, -overlap, unit)) if overlap else end
        if ends:  # repeat only whole paragraphs, or whole lines, as the cut was made
            again = ends[bisect_left(ends, again)]
        previous, fresh = layout.trim(start, end).start, trim(layout.text, end, whole.end).start
        start = layout.trim(again, whole.end).start
        if not previous < start < fresh:
            start = fresh


def _within_room(layout: Layout, start: int, end: int) -> int:
    end = min(end, max(start + 1, layout.move(start, layout.model.info.max_tokens)))
    return min(end, max(start + 1, layout.move(start, layout.room(Span(start, end)))))


def _last_fitting(
    layout: Layout, window: Span, fresh: int, whole: Span, separators: Separators
) -> tuple[int | None, Sequence[int]]:
    """The best end after `fresh` that the model takes, and the separators that it is one of."""
    start, limit = window
    while limit > fresh:
        end, ends = _last_separator(separators if limit < whole.end else (), fresh, limit)
        if layout.fits(layout.trim(start, end)):
            return end, ends
        # A cut inside a word can cost a few tokens more than were measured.
        limit = end - max(1, (end - start) // 32)
    return None, ()


def _last_separator(separators: Separators, after: int, limit: int) -> tuple[int, Sequence[int]]:
    for ends in separators:
        index = bisect_right(ends, limit) - 1
        if index >= 0 and ends[index] > after:
            return ends[index], ends
    return limit, ()
