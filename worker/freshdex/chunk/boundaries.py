"""Choose where to cut: score the boundaries between units, and split a unit that is too long."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from freshdex.chunk.layout import Layout, Unit
from freshdex.chunk.spans import Span
from freshdex.document import BlockKind

# The higher its weakness, the better a boundary is to cut. The cosine across it is subtracted.
_HEADING = 100.0  # minus a step for each heading level
_DEFINITION = 60.0  # minus a step for each enclosing definition
NEW_TOPIC = 10.0  # what follows a boundary weaker than this has its own context and anchor
_BLOCK = 4.0
_ITEM = 3.0
_SENTENCE = 2.0
_LEAD_IN = 1.0  # after a question or a colon
NEVER = -np.inf

_STEP = 4.0
_DEEPEST = 9
_BATCH = 4096  # units whose vectors are held at once

_SEARCH_RADIUS = 2000  # characters searched on each side of the middle, which keeps the cost linear

# Best first. Each match ends where the second piece would begin.
_PROSE_SPLIT_POINTS = tuple(
    re.compile(pattern)
    for pattern in (
        r"\n",
        r"(?<!\\)\| ",
        r"[.!?]\s|[。！？]",
        r"[;:]\s|[；：]",
        r",\s|\s[—–-]\s|[，、]",
        r"[^\d\s]\s",  # not after a number, so that a value keeps its unit
        r"\s",
        r"\W(?=\w)",
    )
)
_LINE = re.compile(r"\n(?=([ \t]{0,80})(\S.{0,3}))")
_GROUP_ROW = re.compile(r"\s*\|(?:\\.|[^|\\])*+\|(?: *\|)++")
_PROMPTS = (">>> ", "$ ")
_CONTINUATIONS = ("}", ")", "]", "...", "else", "elif", "end", "END", "```", "~~~")


def weaknesses(layout: Layout) -> NDArray[np.float64]:
    """Return the weakness of every boundary. Entry `i` is for the boundary before unit `i`."""
    units = layout.units
    result = np.array([NEVER, *(_weakness(layout.text, *pair) for pair in pairwise(units))])
    for start in range(1, len(units), _BATCH):
        boundaries = range(start, min(start + _BATCH, len(units)))
        result[boundaries.start : boundaries.stop] -= layout.similarities(boundaries)
    return result


def _weakness(text: str, before: Unit, after: Unit) -> float:
    left, right = before.block, after.block
    if left is right:
        if text[before.end - 1] in "?？":
            return _LEAD_IN
        if right.kind is not BlockKind.TABLE:
            return _SENTENCE
        return NEVER if _is_group_row(text, before) and not _is_group_row(text, after) else _ITEM
    if right.kind is BlockKind.HEADING:
        is_subheading = left.kind is BlockKind.HEADING and left.level < right.level
        return NEVER if is_subheading else _HEADING - _STEP * right.level
    if left.kind is BlockKind.HEADING:
        return NEVER
    depth = len(left.terms)
    if left.kind is BlockKind.DEFINITION:
        return NEVER if right.terms[:depth] == left.terms else _LEAD_IN
    if right.kind is BlockKind.DEFINITION:
        if text[before.end - 1] in ":：":
            return _BLOCK
        return _DEFINITION - _STEP * min(len(right.terms), _DEEPEST)
    if len(right.terms) < depth:  # the end of a list of definitions outranks the gaps within it
        return _DEFINITION - _STEP * (min(len(right.terms), _DEEPEST) + 0.5)
    if text[before.end - 1] in ":：?？":
        return _LEAD_IN
    if left.kind is right.kind is BlockKind.LIST_ITEM:
        return _ITEM if right.level <= left.level else _SENTENCE
    if right.kind is BlockKind.CODE:  # an example belongs to the words before it
        return _ITEM
    return _BLOCK


def _is_group_row(text: str, unit: Unit) -> bool:
    """Return whether a table's row has only its first cell, and so is a heading of those below."""
    start = max(unit.start, unit.block.body_start or 0)  # the first row's unit has the header too
    return bool(_GROUP_ROW.fullmatch(text, start, unit.end))


def best_split_point(layout: Layout, span: Span) -> int:
    """Return the best offset to split at in the middle half of the span, with text on each side."""
    text = layout.text
    middle = (span.start + span.end) // 2
    reach = min(_SEARCH_RADIUS, (span.end - span.start) // 4)
    start, end = middle - reach, middle + reach
    units = layout.units_in(Span(middle, span.end))
    in_code = layout.units[units.start].block.kind is BlockKind.CODE
    if in_code and (lines := list(_code_split_points(text, start, end))):
        return min(lines, key=lambda line: (line[0], abs(line[1] - middle)))[1]
    for pattern in _PROSE_SPLIT_POINTS:
        if offsets := [match.end() for match in pattern.finditer(text, start, end)]:
            return min(offsets, key=lambda offset: abs(offset - middle))
    return middle


def _code_split_points(text: str, start: int, end: int) -> Iterator[tuple[tuple[int, ...], int]]:
    """Yield a cost and an offset for each line. A function's or example's start costs least."""
    decorated = False
    for line in _LINE.finditer(text, start, end):
        indent, opening = line.groups()
        continues = decorated or opening.startswith(_CONTINUATIONS)
        set_apart = text[line.start() - 1] == "\n" or opening.startswith(_PROMPTS)
        decorated = opening.startswith("@")
        yield (continues, not set_apart, len(indent)), line.end()
