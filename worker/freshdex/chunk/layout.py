"""A document measured once, so that a chunker can try any span at almost no cost."""

from bisect import bisect_left, bisect_right

import numpy as np

from freshdex.chunk.framing import Frame, Framer
from freshdex.chunk.spans import Span, trim
from freshdex.chunk.units import segment
from freshdex.document import Block, BlockKind, Chunk, Document
from freshdex.errors import UsageError
from freshdex.model import Model, Vectors
from freshdex.settings.chunk import SizeUnit

_TITLES = (BlockKind.HEADING, BlockKind.DEFINITION)
_DEEPEST_INDENT = 80
_MOST_CHARACTERS_PER_TOKEN = 50  # a tokenizer may give one unknown token for megabytes
_SPARE_TOKENS = 16  # more than a slice gains by being tokenized apart from its page


class Layout:
    def __init__(self, document: Document, model: Model, *, context: bool) -> None:
        self.document = document
        self.text = document.text
        self.model = model
        self.units = segment(document)
        self.unit_starts = [unit.start for unit in self.units]
        self._unit_ends = [unit.end for unit in self.units]
        self._token_starts = model.token_starts(document.text)
        self._framer = Framer(document, model, context=context)
        # The latest, since a span is tried and then taken.
        self._framed: tuple[Span | None, Frame] = None, Frame("", "", "")

    @property
    def whole(self) -> Span:
        return Span(self.units[0].start, self.units[-1].end)

    def units_in(self, span: Span) -> range:
        """The numbers of the units that the span touches."""
        return range(
            bisect_right(self._unit_ends, span.start), bisect_left(self.unit_starts, span.end)
        )

    def measure(self, span: Span, unit: SizeUnit = SizeUnit.TOKENS) -> int:
        if unit is SizeUnit.CHARACTERS:
            return span.end - span.start
        starts = self._token_starts
        return bisect_left(starts, span.end) - bisect_left(starts, span.start)

    def move(self, offset: int, distance: int, unit: SizeUnit = SizeUnit.TOKENS) -> int:
        """The offset that lies `distance` ahead, or behind if negative, within the text."""
        if unit is SizeUnit.CHARACTERS:
            return min(max(0, offset + distance), len(self.text))
        token = max(0, bisect_left(self._token_starts, offset) + distance)
        return self._token_starts[token] if token < len(self._token_starts) else len(self.text)

    def trim(self, start: int, end: int) -> Span:
        """Drop the white space at the ends, but keep the indent of a first line of code."""
        span = trim(self.text, start, end)
        if span.start < span.end:
            block = self.units[self.units_in(span).start].block
            if block.kind is BlockKind.CODE and span.start > block.start:
                line = self.text.rfind("\n", max(0, span.start - _DEEPEST_INDENT), span.start) + 1
                if line and line >= start:
                    return Span(line, span.end)
        return span

    def room(self, span: Span) -> int:
        """About how many tokens the model leaves for a span that is framed like this one."""
        return self._framer.room(self._frame(span))

    def fits(self, span: Span) -> bool:
        """Whether the model takes the span's embedded string whole. This count is exact."""
        limit = self.model.info.max_tokens
        tokens = self.measure(span)
        if tokens > limit or span.end - span.start > limit * _MOST_CHARACTERS_PER_TOKEN:
            return False
        chunk = self.chunk(span)
        # Near the limit its markup must fit too, so that readers can embed the stored text.
        near = tokens > self.room(span) - _SPARE_TOKENS
        texts = (chunk.searched, chunk.embedded) if near else (chunk.embedded,)
        return all(self.model.count_tokens(text) <= limit for text in texts)

    def no_room(self) -> UsageError:
        info = self.model.info
        return UsageError(
            f"{info.name} reads only {info.max_tokens} tokens, which leaves no room for text."
            " Shorten its passage prompt, or choose another model."
        )

    def similarities(self, joints: range) -> Vectors:
        """For each unit number, the rough cosine of that unit with the one before it."""
        units = self.units[joints.start - 1 : joints.stop]
        vectors = self.model.static_vectors([self.text[unit.start : unit.end] for unit in units])
        cosines: Vectors = np.einsum("ij,ij->i", vectors[:-1], vectors[1:])
        return cosines

    def chunk(self, span: Span, parent: Span | None = None) -> Chunk:
        units = self.units_in(span)
        block = self._subject(units)
        context, opening, closing = self._frame(span)
        return Chunk(
            start=span.start,
            end=span.end,
            start_sentence=units.start,
            end_sentence=units.stop,
            text=opening + self.text[span.start : span.end] + closing,
            context=context,
            heading_path=block.heading_path,
            anchor=block.anchor,
            parent=(parent.start, parent.end) if parent else None,
        )

    def _subject(self, units: range) -> Block:
        """The block that says where a chunk is: the last of the titles that it opens with."""
        block = self.units[units.start].block
        for number in units[1:]:
            following = self.units[number].block
            if block.kind is not BlockKind.HEADING or following.kind not in _TITLES:
                break
            if following.kind is BlockKind.HEADING and following.level <= block.level:
                break
            block = following
        return block

    def _frame(self, span: Span) -> Frame:
        if span != self._framed[0]:
            units = self.units_in(span)
            first, last = self.units[units.start], self.units[units.stop - 1]
            self._framed = span, self._framer.frame(span, first.block, last.block, first.start)
        return self._framed[1]
