"""The default chunker: while a span is too long, cut it at its weakest joint.

Cuts depend on the text around them and not on a running count, so an edit moves few of them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from freshdex.chunk.layout import Layout
from freshdex.chunk.seams import best_seam
from freshdex.chunk.spans import Span
from freshdex.chunk.units import Unit
from freshdex.document import BlockKind
from freshdex.settings.chunk import SizeUnit

# How readily a joint gives way. A cosine is subtracted, to choose among equals.
_HEADING = 100.0  # less 4 for each rank
_DEFINITION = 60.0  # less 4 for each enclosing definition
_BLOCK = 4.0
_LIST_ITEM = 3.0
_SENTENCE = 2.0
_LEAD_IN = 1.0
_NEVER = -np.inf

_SMALLEST_SHARE = 0.2  # of the size: a cut leaves no smaller piece if it can help it
_HORIZON = 4096  # joints compared for one cut, which keeps the cost linear on a huge page


class Divider:
    """Divides spans of one document. `capped=False` is for spans that no model will read."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        units = layout.units
        # Entry i is the joint before unit i.
        self._weakness = np.array(
            [_NEVER, *(_weakness(layout.text, *pair) for pair in pairwise(units))]
        )
        for start in range(1, len(units), _HORIZON):
            joints = range(start, min(start + _HORIZON, len(units)))
            self._weakness[joints.start : joints.stop] -= layout.similarities(joints)

    def divide(
        self, span: Span, size: int, unit: SizeUnit, *, capped: bool = True
    ) -> Iterator[Span]:
        """Pieces of at most `size`, in order; more only to keep together what belongs together."""
        layout = self._layout
        pending = [span]
        while pending:
            span = pending.pop()
            cut = None
            if layout.measure(span, unit) > size:
                cut = self._weakest_joint(span, int(size * _SMALLEST_SHARE), unit)
            if cut is None and capped and not layout.fits(span):
                cut = self._forced_cut(span)
            if cut is None:
                yield span
            else:
                pieces = layout.trim(cut, span.end), layout.trim(span.start, cut)
                pending += [piece for piece in pieces if piece.start < piece.end]

    def _weakest_joint(self, span: Span, smallest: int, unit: SizeUnit) -> int | None:
        layout = self._layout
        starts = layout.unit_starts
        inner = layout.units_in(span)[1:]
        first = max(inner.start, bisect_left(starts, layout.move(span.start, smallest, unit)))
        stop = min(inner.stop, bisect_right(starts, layout.move(span.end, -smallest, unit)))
        for start in range(first, stop, _HORIZON):
            joint = start + int(self._weakness[start : min(stop, start + _HORIZON)].argmax())
            if self._weakness[joint] > _NEVER:
                return starts[joint]
        return None

    def _forced_cut(self, span: Span) -> int:
        """The model's limit leaves no choice: take a worse joint, or else split a unit."""
        layout = self._layout
        if span.end - span.start == 1:
            raise layout.no_room()
        smallest = int(layout.model.info.max_tokens * _SMALLEST_SHARE / 2)
        return self._weakest_joint(span, smallest, SizeUnit.TOKENS) or best_seam(layout, span)


def _weakness(text: str, before: Unit, after: Unit) -> float:
    left, right = before.block, after.block
    if left is right:
        if text[before.end - 1] in "?？":
            return _LEAD_IN
        return _LIST_ITEM if right.kind is BlockKind.TABLE else _SENTENCE
    if right.kind is BlockKind.HEADING:
        if left.kind is BlockKind.HEADING and left.level < right.level:
            return _NEVER
        return _HEADING - 4 * right.level
    if left.kind is BlockKind.HEADING:
        return _NEVER
    if left.kind is BlockKind.DEFINITION:
        return (
            _NEVER
            if right.terms[: len(left.terms)] == left.terms
            and right.kind is not BlockKind.DEFINITION
            else _LEAD_IN
        )
    if right.kind is BlockKind.DEFINITION:
        return _DEFINITION - 4 * min(len(right.terms), 9)
    if len(right.terms) < len(left.terms):
        return _DEFINITION - 4 * min(len(left.terms), 9)
    if text[before.end - 1] in ":：?？":
        return _LEAD_IN
    if left.kind is right.kind is BlockKind.LIST_ITEM:
        return _LIST_ITEM
    return _BLOCK
