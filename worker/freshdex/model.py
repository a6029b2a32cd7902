"""The interfaces of embedding models and rerankers, as the rest of Freshdex uses them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]
else:  # so that a sync with nothing to embed need not load numpy
    Vectors = Any

Precision = Literal["float32", "int8"]


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    fingerprint: str  # of weights, prompts and precision: equal fingerprints, equal vectors
    dimension: int
    max_tokens: int  # special tokens and the prompt included
    languages: tuple[str, ...] = ()  # that it was trained for; empty when unknown or many
    revision: str | None = None  # on the hub
    precision: Precision = "float32"  # of passages; a query is always in float32


class Model(Protocol):
    """A thread-safe embedding model. Weights are loaded by the first call that needs them."""

    @property
    def info(self) -> ModelInfo: ...

    def count_tokens(self, passage: str) -> int:
        """Count a passage's tokens as `max_tokens` does: with special tokens and the prompt."""

    def token_starts(self, text: str) -> Sequence[int]:
        """Return the offset at which each token of the text begins, however long the text."""

    def static_vectors(self, texts: Sequence[str]) -> Vectors:
        """Return rough, cheap vectors of unit length or zero, for choosing where to cut."""

    def embed_passages(self, passages: Sequence[str]) -> Vectors:
        """Return a unit vector for each passage. An over-long one is refused, never cut."""

    def embed_query(self, query: str) -> Vectors: ...


class LoadedModel(Model, Protocol):
    """A `Model` that can embed in parts, so that a failure loses no vector that was paid for."""

    @property
    def pages_per_batch(self) -> int:
        """The number of pages that are worth embedding in one call: 1 on a CPU."""

    @property
    def passages_per_call(self) -> int: ...

    def embed_in_parts(self, passages: Sequence[str]) -> Iterator[Vectors]:
        """Yield the passages' vectors as each request returns, raising at once on a rate limit."""


class Reranker(Protocol):
    def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        """Return a score for each passage, higher for a better answer, or raise FreshdexError."""
