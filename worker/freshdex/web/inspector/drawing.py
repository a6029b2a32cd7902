"""A page's text laid out by its chunks, and the geometry of the plot above it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from freshdex.document import Block

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of text that looks the same throughout."""

    text: str
    kind: str  # of its block
    repeated: bool  # the chunk before holds it too
    rival: int | None  # the number of the other strategy's chunk that begins here


@dataclass(frozen=True, slots=True)
class Bar:
    """A chunk in the plot. Positions are percentages of its width."""

    number: int
    x: float
    width: float


@dataclass(frozen=True, slots=True)
class Joint:
    """The place between two sentences. Positions are percentages, from the top left."""

    x: float
    y: float
    similarity: float
    cut: bool
    words: str  # that follow it


@dataclass(frozen=True, slots=True)
class Plot:
    joints: list[Joint]
    floor: float
    bars: list[Bar]
    rival_bars: list[Bar]


def extent(spans: Sequence[Span], shown: range) -> Span:
    return spans[shown.start][0], _own_end(spans, shown[-1])


def pieces(
    text: str, spans: Sequence[Span], shown: range, blocks: Sequence[Block], rivals: Sequence[Span]
) -> list[list[Piece]]:
    """For each chunk shown, the text from its start to the next one's. Overlap appears once."""
    numbers = {start: number for number, (start, _) in enumerate(rivals, 1)}
    starts = [block.start for block in blocks]
    edges = sorted({*numbers, *starts})
    rows = []
    for index in shown:
        start = spans[index][0]
        end = start + len(text[start : _own_end(spans, index)].rstrip())
        repeated_to = min(max(spans[index - 1][1] if index else 0, start), end)
        inside = edges[bisect_right(edges, start) : bisect_left(edges, end)]
        rows.append(
            [
                Piece(
                    text[left:right],
                    blocks[max(bisect_right(starts, left) - 1, 0)].kind if blocks else "",
                    repeated=left < repeated_to,
                    rival=numbers.get(left),
                )
                for left, right in pairwise(sorted({start, repeated_to, *inside, end}))
            ]
        )
    return rows


def plot(
    text: str,
    spans: Sequence[Span],
    shown: range,
    similarities: Sequence[tuple[int, float]],
    rivals: Sequence[Span],
) -> Plot:
    first, last = extent(spans, shown)
    visible = [(at, value) for at, value in similarities if first < at < last]
    floor = min([0, *(round(value - 0.05, 1) for _, value in visible if value < 0)])
    cuts = {start for start, _ in spans}

    def x(offset: int) -> float:
        return round(100 * (min(max(offset, first), last) - first) / (last - first), 2)

    def bars(lane: Sequence[Span]) -> list[Bar]:
        return [
            Bar(number, x(start), round(x(end) - x(start), 2))
            for number, (start, end) in enumerate(lane, 1)
            if start < last and end > first
        ]

    joints = [
        Joint(
            x(at), round(100 * (1 - value) / (1 - floor), 1), value, at in cuts, text[at : at + 60]
        )
        for at, value in visible
    ]
    return Plot(joints, floor, bars(spans), bars(rivals))


def _own_end(spans: Sequence[Span], index: int) -> int:
    return spans[index + 1][0] if index + 1 < len(spans) else spans[index][1]
