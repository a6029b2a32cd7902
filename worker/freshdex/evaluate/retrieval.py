"""Rank a candidate's chunks in a temporary index, by the product's own search."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from freshdex.document import Chunk
from freshdex.evaluate.corpus import CorpusPage
from freshdex.evaluate.matching import letters
from freshdex.evaluate.scoring import Hit
from freshdex.index import open_embedded, vector_name
from freshdex.index.protocol import Collection, Index, Point, Query, SearchMode
from freshdex.model import ModelInfo, Vectors

DEPTH = 100  # far past the budget, to tell a near miss from a hopeless one
POINTS_PER_WRITE = 5000


@dataclass(frozen=True, slots=True)
class Entry:
    page: CorpusPage
    chunk: Chunk


class TrialIndex:
    def __init__(self, index: Index, collection: Collection, entries: Sequence[Entry]) -> None:
        self._index = index
        self._collection = collection
        self._entries = entries

    def search(
        self,
        text: str,
        vector: Vectors | None,
        mode: SearchMode,
        *,
        k: int,
        budget: int,
        parents: bool,
    ) -> list[Hit]:
        """At least `k` hits and enough to fill the budget, if the index has them."""
        limit = max(DEPTH, k)
        while True:
            found = self._index.search(self._collection, Query(text, vector, mode, limit))
            entries = [self._entries[uuid.UUID(point.id).int] for point in found]
            hits = list(_parents(entries) if parents else map(_child, entries))
            if len(found) < limit or (len(hits) >= k and _fills(hits, budget)):
                return hits
            limit *= 4


@contextmanager
def trial_index(
    entries: Sequence[Entry], vectors: Iterable[Vectors], model: ModelInfo
) -> Iterator[TrialIndex]:
    collection = Collection("trial", vector_name(model.name), model.dimension)
    with (
        TemporaryDirectory(prefix="freshdex-eval-") as folder,
        closing(open_embedded(Path(folder))) as index,
        index.session(),
    ):
        index.create(collection, {})
        points: list[Point] = []
        for number, (entry, vector) in enumerate(zip(entries, vectors, strict=True)):
            name = str(uuid.UUID(int=number))
            points.append(Point(name, vector, entry.chunk.searched, entry.chunk.text, {}))
            if len(points) == POINTS_PER_WRITE:
                index.upsert(collection, points)
                points = []
        index.upsert(collection, points)
        yield TrialIndex(index, collection, entries)


def _child(entry: Entry) -> Hit:
    return Hit(entry.page.url, entry.chunk.text)


def _parents(entries: Sequence[Entry]) -> Iterator[Hit]:
    """Each parent once, at the rank of its best child, as `search --parents` gives them."""
    seen = set()
    for entry in entries:
        url, parent = entry.page.url, entry.chunk.parent
        if parent is None:
            yield _child(entry)
        elif (url, parent) not in seen:
            seen.add((url, parent))
            yield Hit(url, entry.page.document.text[slice(*parent)])


def _fills(hits: Sequence[Hit], budget: int) -> bool:
    for hit in hits:
        budget -= len(letters(hit.text))
        if budget <= 0:
            return True
    return False
