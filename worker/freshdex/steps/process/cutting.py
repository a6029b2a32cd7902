"""Cut a document into chunks, in a process of the pool where that is possible."""

from functools import cache, partial

from freshdex.chunk import chunk
from freshdex.document import Chunk, Document
from freshdex.embed import load_model
from freshdex.model import Model
from freshdex.settings.chunk import ChunkSettings, Strategy
from freshdex.settings.embed import EmbedSettings
from freshdex.steps.process.pool import Pool

# These run the model itself. The others need only its tokenizer, which each process can afford.
_EMBEDDING_STRATEGIES = (Strategy.THRESHOLD, Strategy.PERCENTILE)


def chunks_of(
    document: Document, settings: ChunkSettings, model: Model, embed: EmbedSettings, pool: Pool
) -> list[Chunk]:
    """Cut a document for `model`, which another process would load by the settings `embed`."""
    here = partial(chunk, document, settings, model)
    if settings.strategy in _EMBEDDING_STRATEGIES:
        return here()
    there = partial(_load_and_cut, document, settings, embed, model.info.fingerprint)
    return pool.run(there, size=len(document.text), here=here)


def _load_and_cut(
    document: Document, settings: ChunkSettings, embed: EmbedSettings, fingerprint: str
) -> list[Chunk]:
    return chunk(document, settings, _model(embed, fingerprint))


@cache
def _model(embed: EmbedSettings, fingerprint: str) -> Model:
    model = load_model(embed)
    if model.info.fingerprint != fingerprint:
        raise RuntimeError(f"{embed.model} has changed since the parent process loaded it.")
    return model
