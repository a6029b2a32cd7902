"""What the rest of Freshdex may ask of an embedding model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    fingerprint: str  # of weights, prompts and precision: equal fingerprints, equal vectors
    dimension: int
    max_tokens: int  # special tokens and the prompt included
    languages: tuple[str, ...] = ()  # that it was trained for; empty when unknown or many


class Model(Protocol):
    """Safe to share between threads. Weights are loaded by the first call that needs them."""

    @property
    def info(self) -> ModelInfo: ...

    @property
    def pages_per_batch(self) -> int:
        """How many pages are worth embedding in one call: 1 on a CPU."""

    def count_tokens(self, passage: str) -> int:
        """The length that is held to `max_tokens`: special tokens and the prompt included."""

    def token_starts(self, text: str) -> list[int]:
        """The offset at which each token of the bare text begins, however long the text."""

    def static_vectors(self, texts: Sequence[str]) -> Vectors:
        """Rough vectors at almost no cost, of unit length or zero, for choosing where to cut."""

    def embed_passages(self, passages: Sequence[str]) -> Vectors:
        """One checked unit vector a passage. An over-long passage is refused, never cut."""

    def embed_query(self, query: str) -> Vectors: ...
