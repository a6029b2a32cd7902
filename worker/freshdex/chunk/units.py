"""The units of a document: sentences of prose, rows of tables, and other blocks whole."""

import re
from typing import NamedTuple

from freshdex.chunk.limits import MAX_SENTENCES, at_most
from freshdex.chunk.sentences import split_sentences
from freshdex.chunk.spans import Span, between
from freshdex.document import Block, BlockKind, Document

_WHOLE = frozenset({BlockKind.HEADING, BlockKind.DEFINITION, BlockKind.CODE})
_LINE_END = re.compile("\n")


class Unit(NamedTuple):
    start: int
    end: int
    block: Block


def segment(document: Document) -> list[Unit]:
    """A chunk's `start_sentence` and `end_sentence` index this list. No model affects it."""
    units = (Unit(*span, block) for block in document.blocks for span in _spans(document, block))
    return at_most(MAX_SENTENCES, "sentences and rows", units)


def _spans(document: Document, block: Block) -> list[Span]:
    text = document.text
    if block.kind in _WHOLE:
        return between(text, (block.start, block.end))
    if block.kind is BlockKind.TABLE:
        # The caption and header belong to the first row, so they can never be left alone.
        rows = _LINE_END.finditer(text, block.body_start or block.start, block.end)
        return between(text, (block.start, *(row.end() for row in rows), block.end))
    sentences = split_sentences(text[block.start : block.end], document.metadata.language)
    return [Span(block.start + start, block.start + end) for start, end in sentences]
