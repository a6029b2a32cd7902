"""Cutting a document into chunks, none of which is longer than the model can read."""

from collections.abc import Iterable

from freshdex.chunk import windows
from freshdex.chunk.layout import Layout
from freshdex.chunk.limits import MAX_CHUNKS, at_most
from freshdex.chunk.semantic import semantic, similarities
from freshdex.chunk.spans import Span
from freshdex.chunk.structured import Divider
from freshdex.document import Chunk, Document
from freshdex.model import Model
from freshdex.settings.chunk import ChunkSettings, Strategy

__all__ = ["chunk", "sentence_similarities"]


def chunk(document: Document, settings: ChunkSettings, model: Model) -> list[Chunk]:
    """Chunks in the order of the text, which between them hold all of it."""
    layout = Layout(document, model, context=settings.context)
    if not layout.units:
        return []
    size, unit = settings.effective_size, settings.effective_unit
    spans: Iterable[Span]
    match settings.strategy:
        case Strategy.FIXED:
            spans = windows.fixed(layout, settings)
        case Strategy.RECURSIVE:
            spans = windows.recursive(layout, settings)
        case Strategy.HEADING:
            spans = windows.heading(layout, settings)
        case Strategy.THRESHOLD | Strategy.PERCENTILE:
            spans = semantic(layout, settings)
        case Strategy.STRUCTURED:
            spans = Divider(layout, size, unit).structured(layout.whole)
        case Strategy.PARENT_CHILD:
            return at_most(MAX_CHUNKS, "chunks", _children(layout, settings))
    return at_most(MAX_CHUNKS, "chunks", map(layout.chunk, spans))


def sentence_similarities(
    document: Document, model: Model, cutting: ChunkSettings | None = None
) -> list[tuple[int, float]]:
    """Where each sentence after the first begins, and its cosine with the one before.

    That is the very one which a semantic strategy in `cutting` goes by, or else a rough one.
    """
    layout = Layout(document, model, context=bool(cutting and cutting.context))
    if len(layout.units) < 2:
        return []
    if cutting:
        return similarities(layout, cutting)
    cosines = layout.similarities(range(1, len(layout.units)))
    return list(zip(layout.unit_starts[1:], cosines.tolist(), strict=True))


def _children(layout: Layout, settings: ChunkSettings) -> Iterable[Chunk]:
    divider = Divider(layout, settings.effective_size, settings.effective_unit)
    return (
        layout.chunk(child, parent)
        for section in windows.sections(layout)
        for parent in divider.parents(section, settings.parent_tokens)
        for child in divider.structured(parent)
    )
