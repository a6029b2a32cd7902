"""What a slice needs around it: its context, and the header or fence of a block that was split.

Each has a fixed share of the model's limit, so that there is always room for the slice itself.
"""

import re
from functools import cache
from typing import NamedTuple

from freshdex.chunk.spans import Span
from freshdex.document import Block, BlockKind, Document
from freshdex.model import Model

_SEPARATOR = " > "
_CONTEXT_TOKENS = 48
_LABEL_TOKENS = 24
_LONGEST_TOKEN = 16  # characters; bounds the work spent on a huge heading or header
_FENCE = re.compile(r"\s*(`{3,9}|~{3,9})")
_FIRST_CELL = re.compile(r"\s*\|((?:\\.|[^|\\\n]){1,200})")


class Frame(NamedTuple):
    context: str
    opening: str
    closing: str


class Framer:
    def __init__(self, document: Document, model: Model, *, context: bool) -> None:
        self._document = document
        self._model = model
        self._with_context = context
        self._overhead = model.count_tokens("")
        self._room = model.info.max_tokens - self._overhead
        # Neighbouring chunks share their frames, so each is tokenized once.
        self._context = cache(self._join_labels)
        self._opening = cache(self._repeated_lead)
        self._tokens = cache(self._count)

    def frame(self, span: Span, first: Block, last: Block, unit_start: int) -> Frame:
        """The frame of a span that begins in block `first`, within the unit at `unit_start`."""
        context = ""
        if self._with_context:
            context = self._context(self._labels(span, first, last, unit_start))
        in_body = first.body_start is not None and span.start >= first.body_start
        opening = self._opening(first.start, first.body_start) if in_body else ""
        closing = ""
        left_open = last.kind is BlockKind.CODE and span.end < last.end
        if left_open and (fence := _FENCE.match(self._document.text, last.start, span.end)):
            closing = f"\n{fence[1]}"
        return Frame(context, opening, closing)

    def room(self, frame: Frame) -> int:
        """About how many tokens the model leaves for a slice in this frame."""
        return self._room - sum(map(self._tokens, frame))

    def _labels(self, span: Span, first: Block, last: Block, unit_start: int) -> tuple[str, ...]:
        """What the span stands under, outermost first, without what it shows itself."""
        headings, terms = first.heading_path, first.terms
        title = self._document.metadata.title or ""
        if headings and headings[0] in title:
            title = ""
        if first.kind is BlockKind.HEADING:
            headings = headings[:-1]
        elif first.kind is BlockKind.DEFINITION and span.start <= first.start:
            terms = terms[:-1]
        row = ""
        if first.kind is BlockKind.TABLE:
            row_start = max(unit_start, first.body_start or 0)
            cell = _FIRST_CELL.match(self._document.text, row_start, span.start)
            row = cell[1].strip() if cell else ""
        return tuple(label for label in (title, *headings, *terms, row) if label)

    def _join_labels(self, labels: tuple[str, ...]) -> str:
        """The nearest labels say the most, and then the page's own: the middle goes first."""
        budget = min(_CONTEXT_TOKENS, self._room // 4)
        kept = [
            self._clip(label, min(_LABEL_TOKENS, budget)) for label in labels[:1] + labels[1:][-8:]
        ]
        while kept and self._tokens(_SEPARATOR.join(kept)) > budget:
            del kept[1 if len(kept) > 2 else 0]
        return _SEPARATOR.join(kept)

    def _clip(self, label: str, tokens: int) -> str:
        label = label[: tokens * _LONGEST_TOKEN]
        if self._tokens(label) <= tokens:
            return label
        starts = self._model.token_starts(label)
        return label[: starts[min(tokens, len(starts) - 1)]].rstrip()

    def _repeated_lead(self, start: int, body_start: int) -> str:
        """The caption and header, or the header alone, or nothing: whichever first fits."""
        lines = self._document.text[start:body_start].splitlines(keepends=True)
        budget = self._room // 2
        for lead in ("".join(lines), "".join(lines[-2:])):
            if len(lead) <= budget * _LONGEST_TOKEN and self._tokens(lead) <= budget:
                return lead
        return ""

    def _count(self, text: str) -> int:
        return self._model.count_tokens(text) - self._overhead
