"""Rank a candidate's chunks in a temporary index, by the product's own search."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from freshdex.catalog.content.vectors import key as vector_key
from freshdex.document import Chunk
from freshdex.embed.baseline_queries import baseline_vectors
from freshdex.evaluate.corpus import CorpusPage
from freshdex.evaluate.matching import letters
from freshdex.evaluate.scoring import Hit
from freshdex.index import open_embedded
from freshdex.index.layout import vector_name
from freshdex.index.protocol import Collection, Index, Point, Query, Wording
from freshdex.index.relevance import SAMPLE, Calibration, share_of_terms
from freshdex.model import Model, Vectors
from freshdex.search_options import SearchMode

DEPTH = 100  # far past the budget, to tell a near miss from a hopeless one
POINTS_PER_WRITE = 5000


@dataclass(frozen=True, slots=True)
class Entry:
    page: CorpusPage
    chunk: Chunk


@dataclass
class TrialIndex:
    index: Index
    collection: Collection
    entries: Sequence[Entry]
    vectors: Sequence[Vectors]
    model: Model

    def __post_init__(self) -> None:
        # The sample that search would take, had these chunks been published.
        keys = (vector_key(self.model.info.fingerprint, e.chunk.embedded) for e in self.entries)
        by_key = dict(zip(keys, self.vectors, strict=True))
        sample = [by_key[key] for key in sorted(by_key)[:SAMPLE]]
        self._calibration = (
            Calibration.of(baseline_vectors(self.model), np.stack(sample)) if sample else None
        )

    def search(
        self, wordings: Sequence[Wording], mode: SearchMode, *, k: int, budget: int, parents: bool
    ) -> tuple[list[Hit], float]:
        """Return `k` hits, or more to fill the character budget, and the best relevance."""
        if (calibration := self._calibration) is None:
            return [], 0.0

        question, *also = wordings
        query = Query(question.text, question.vector, mode, max(DEPTH, k), also=also)
        if mode is not SearchMode.KEYWORD:
            query = calibration.weighed(query)
        score = calibration.scorer(query)

        def relevance(number: int) -> float:
            passage = self.entries[number].chunk.searched
            if mode is SearchMode.KEYWORD:
                return share_of_terms(query, passage)
            return score(passage, self.vectors[number])

        while True:
            numbers = [uuid.UUID(p.id).int for p in self.index.search(self.collection, query)]
            entries = [self.entries[number] for number in numbers]
            hits = list(_hits(entries, parents=parents))
            read = accumulate(len(letters(hit.text)) for hit in hits)
            if len(numbers) < query.limit or (len(hits) >= k and any(n >= budget for n in read)):
                return hits, max(map(relevance, numbers[:k]), default=0.0)
            query = replace(query, limit=4 * query.limit)


@contextmanager
def trial_index(
    entries: Sequence[Entry], vectors: Sequence[Vectors], model: Model
) -> Iterator[TrialIndex]:
    collection = Collection("trial", vector_name(model.info.name), model.info.dimension)
    with (
        TemporaryDirectory(prefix="freshdex-eval-") as folder,
        closing(open_embedded(Path(folder))) as index,
        index.session(),
    ):
        index.create(collection, {})
        points: list[Point] = []
        for number, (entry, vector) in enumerate(zip(entries, vectors, strict=True)):
            name, chunk = str(uuid.UUID(int=number)), entry.chunk
            place = {"url": entry.page.url, "heading_path": list(chunk.heading_path)}
            metadata = {"context": chunk.context, "chunk_index": number, **place}
            points.append(Point(name, vector, chunk.searched, chunk.text, metadata))
            if len(points) == POINTS_PER_WRITE:
                index.upsert(collection, points)
                points = []
        index.upsert(collection, points)
        yield TrialIndex(index, collection, entries, vectors, model)


def _hits(entries: Sequence[Entry], *, parents: bool) -> Iterator[Hit]:
    """Yield the chunks, or with `parents` each parent once, at the rank of its best child."""
    seen = set()
    for entry in entries:
        url, parent = entry.page.url, entry.chunk.parent
        if not parents or parent is None:
            yield Hit(url, entry.chunk.text)
        elif (url, parent) not in seen:
            seen.add((url, parent))
            yield Hit(url, entry.page.document.text[slice(*parent)])
