"""Gives hits their relevance, on a scale that is calibrated on what the caller may see."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from freshdex.catalog.content import vectors
from freshdex.catalog.content.blobs import digest
from freshdex.catalog.publishing.generations import Generation
from freshdex.document import in_context
from freshdex.embed.baseline_queries import baseline_vectors
from freshdex.index.relevance import SAMPLE, Calibration
from freshdex.model import Vectors
from freshdex.results import Hit
from freshdex.runtime import Runtime

_KEPT_SECONDS = 300
_SMALL_KEPT_SECONDS = 5  # a collection that is smaller than the sample changes with every page
_MOST_KEPT = 2000  # each user of an application may have groups of their own


def calibration_of(runtime: Runtime, generation: Generation) -> Calibration | None:
    """Return a cached calibration on the passages that the caller may see, or None if none."""
    access = runtime.access
    key = digest(repr([generation.collection, access.sources, access.labels, access.groups]))
    until, kept = runtime.calibrations.get(key, (0.0, None))
    if time.monotonic() < until:
        return kept
    with runtime.catalog.read() as tx:
        stored = vectors.load(tx, vectors.published_keys(tx, generation.id, SAMPLE))
    if not stored:
        return None
    passages = np.stack([np.frombuffer(stored[name], vectors.FLOATS) for name in sorted(stored)])
    calibration = Calibration.of(baseline_vectors(runtime.model(generation)), passages)
    seconds = _KEPT_SECONDS if len(stored) == SAMPLE else _SMALL_KEPT_SECONDS
    if len(runtime.calibrations) >= _MOST_KEPT:
        runtime.calibrations.clear()
    runtime.calibrations[key] = time.monotonic() + seconds, calibration
    return calibration


def with_relevance(
    runtime: Runtime, calibration: Calibration, text: str, vector: Vectors, hits: Sequence[Hit]
) -> list[Hit]:
    with runtime.catalog.read() as tx:
        stored = vectors.vectors_of(tx, [hit.id for hit in hits])

    def relevance(hit: Hit) -> float:
        if hit.id not in stored:  # another program's point
            return 0.0
        cosine = float(np.frombuffer(stored[hit.id], vectors.FLOATS) @ vector)
        return calibration.relevance(text, in_context(hit.context, hit.text), cosine)

    return [replace(hit, relevance=relevance(hit)) for hit in hits]
