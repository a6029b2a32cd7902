"""The chunkers that embed every sentence with the full model: `threshold` and `percentile`."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshdex.chunk.layout import Layout
from freshdex.chunk.spans import Span
from freshdex.chunk.structured import Divider
from freshdex.document import BlockKind
from freshdex.settings.chunk import ChunkSettings, Rule, SizeUnit, Strategy

Cosines = NDArray[np.float64]
Drops = NDArray[np.bool_]

_LABELS = frozenset({BlockKind.HEADING, BlockKind.DEFINITION})
_STRUCTURES = frozenset({BlockKind.TABLE, BlockKind.CODE})
_BATCH = 1024  # sentences whose vectors are held at once


class _Piece(NamedTuple):
    span: Span
    is_prose: bool


def semantic(layout: Layout, settings: ChunkSettings) -> Iterator[Span]:
    size, unit = settings.effective_size, settings.effective_unit
    divider = Divider(layout, size, unit)
    pieces = _sized_pieces(layout, divider)
    joints, cosines = _joints(layout, pieces, settings.window)
    drops = np.ones(len(pieces) - 1, dtype=np.bool_)
    drops[joints] = find_drops(cosines, settings)

    if settings.strategy is Strategy.THRESHOLD:
        lengths = [layout.measure(piece.span, unit) for piece in pieces]
        groups = group(lengths, drops, size, gap=int(unit is SizeUnit.CHARACTERS))
        divide = divider.within_model
    else:
        starts = [0, *(np.flatnonzero(drops) + 1), len(pieces)]
        groups = [range(*pair) for pair in pairwise(starts)]
        divide = divider.within_size
    for members in groups:
        span = Span(pieces[members[0]].span.start, pieces[members[-1]].span.end)
        yield from divide(span)


def similarities(layout: Layout, settings: ChunkSettings) -> list[tuple[int, float]]:
    """The cosines that `semantic` cuts by, each with the place where it would cut."""
    divider = Divider(layout, settings.effective_size, settings.effective_unit)
    pieces = _sized_pieces(layout, divider)
    joints, cosines = _joints(layout, pieces, settings.window)
    places = (pieces[number + 1].span.start for number in joints)
    return list(zip(places, cosines.tolist(), strict=True))


def group(lengths: Sequence[int], drops: Drops, limit: int, gap: int = 1) -> list[range]:
    """Start anew at each drop, and wherever the sentences, `gap` apart, would pass the limit."""
    starts, length = [0], lengths[0]
    for number in range(1, len(lengths)):
        length += gap + lengths[number]
        if drops[number - 1] or length > limit:
            starts.append(number)
            length = lengths[number]
    return [range(*pair) for pair in pairwise([*starts, len(lengths)])]


def find_drops(cosines: Cosines, settings: ChunkSettings) -> Drops:
    """Which of the cosines between neighbouring sentences mark a change of subject."""
    if settings.strategy is Strategy.THRESHOLD:
        return cosines < settings.threshold
    if len(cosines) < 2:
        return np.zeros(len(cosines), dtype=np.bool_)
    match settings.rule:
        case Rule.PERCENTILE:
            bar = np.percentile(cosines, settings.percentile)
        case Rule.GRADIENT:
            cosines = np.gradient(cosines)
            bar = np.percentile(cosines, settings.percentile)
        case Rule.STANDARD_DEVIATION:
            spread = 3 if settings.spread is None else settings.spread
            bar = cosines.mean() - spread * cosines.std()
        case Rule.INTERQUARTILE:
            spread = 1.5 if settings.spread is None else settings.spread
            low, high = np.percentile(cosines, [25, 75])
            bar = cosines.mean() - spread * (high - low)
    return cosines < float(bar)


def _joints(
    layout: Layout, pieces: Sequence[_Piece], window: int
) -> tuple[NDArray[np.intp], Cosines]:
    """The pieces of prose that prose follows, and their cosines with it."""
    # A table or code is a chunk of its own, and takes no part in the statistics.
    prose = [number for number, piece in enumerate(pieces) if piece.is_prose]
    adjacent = np.diff(prose) == 1
    cosines = _cosines(layout, [pieces[number].span for number in prose], window)
    return np.array(prose[:-1], dtype=np.intp)[adjacent], cosines[adjacent]


def _sized_pieces(layout: Layout, divider: Divider) -> list[_Piece]:
    return [
        _Piece(span, piece.is_prose)
        for piece in _pieces(layout)
        for part in divider.structured(piece.span)
        for span in divider.within_size(part)
    ]


def _pieces(layout: Layout) -> list[_Piece]:
    """Sentences, and tables and code whole, each with any heading or term just before it."""
    pieces: list[_Piece] = []
    previous = None
    for start, end, block in layout.units:
        is_prose = block.kind not in _STRUCTURES
        if previous and (previous.kind in _LABELS or (previous is block and not is_prose)):
            start = pieces.pop().span.start
        pieces.append(_Piece(Span(start, end), is_prose))
        previous = block
    return pieces


def _cosines(layout: Layout, spans: Sequence[Span], window: int) -> Cosines:
    model = layout.model
    sentences = [layout.text[start:end] for start, end in spans]

    def with_neighbours(number: int) -> str:
        for reach in range(window, 0, -1):
            passage = " ".join(sentences[max(0, number - reach) : number + reach + 1])
            if model.count_tokens(passage) <= model.info.max_tokens:
                return passage
        return sentences[number]

    cosines: list[float] = []
    for start in range(0, len(sentences) - 1, _BATCH):
        numbers = range(start, min(start + _BATCH + 1, len(sentences)))
        vectors = model.embed_passages([with_neighbours(number) for number in numbers])
        cosines += np.einsum("ij,ij->i", vectors[:-1], vectors[1:]).tolist()
    return np.array(cosines, dtype=np.float64)
