"""What the rest of Freshdex may ask of an embedding model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]
else:  # so that a sync with nothing to embed need not load numpy
    Vectors = Any


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    fingerprint: str  # of weights, prompts and precision: equal fingerprints, equal vectors
    dimension: int
    max_tokens: int  # special tokens and the prompt included
    languages: tuple[str, ...] = ()  # that it was trained for; empty when unknown or many
    revision: str | None = None  # on the hub


class Model(Protocol):
    """Safe to share between threads. Weights are loaded by the first call that needs them."""

    @property
    def info(self) -> ModelInfo: ...

    @property
    def pages_per_batch(self) -> int:
        """How many pages are worth embedding in one call: 1 on a CPU."""

    def count_tokens(self, passage: str) -> int:
        """The length that is held to `max_tokens`: special tokens and the prompt included."""

    def token_starts(self, text: str) -> Sequence[int]:
        """The offset at which each token of the bare text begins, however long the text."""

    def static_vectors(self, texts: Sequence[str]) -> Vectors:
        """Rough vectors at almost no cost, of unit length or zero, for choosing where to cut."""

    def embed_passages(self, passages: Sequence[str]) -> Vectors:
        """One checked unit vector a passage. An over-long passage is refused, never cut."""

    def embed_query(self, query: str) -> Vectors: ...


class LoadedModel(Model, Protocol):
    """What the process step asks besides, so that no vector that was paid for is lost."""

    @property
    def passages_per_call(self) -> int: ...

    def embed_in_parts(self, passages: Sequence[str]) -> Iterator[Vectors]:
        """As `embed_passages`, but each answer as it arrives. A rate limit is not waited out."""


class Reranker(Protocol):
    def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        """One a passage, higher for a better answer. Raises `FreshdexError` if it gives none."""
