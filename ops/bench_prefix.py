"""Time a search by `url_prefix` in an embedded index of many pages, against one of a tenth as many.

All pages but one are filler, of one point: three sentences of the manual, and a made-up vector.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
import uuid
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from freshdex.catalog.db.database import batches
from freshdex.index.protocol import Point
from freshdex.operations.search.search import search
from freshdex.runtime import Runtime, collection_of
from freshdex.search_options import SearchOptions
from ops.bench_search import HITS, SENTENCES
from tests.support.filler import add_resting_pages
from tests.support.product import Freshdex

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ROOT = "https://manual.test/"
QUERIES = 40
PREFIXES = {"20 pages": "a", "1,000 pages": "b", "every page": "", "no prefix": None}

_FILE_AWAY = sa.text(f"""
    UPDATE pages
    SET url = '{ROOT}' || CASE WHEN id <= 21 THEN 'a/' WHEN id <= 1021 THEN 'b/' ELSE 'c/' END || id
    WHERE id > 1 RETURNING url
""")
_PUBLISH = sa.text("UPDATE publications SET published_id = (SELECT max(id) FROM versions)")


def fill(freshdex: Any, pages: int) -> None:
    (first := freshdex.folder / "first.md").write_text("# First\n\n" + " ".join(SENTENCES[:5]))
    freshdex.ingest(first)
    like = freshdex.points()[0]["metadata"]
    dice, vectors = random.Random(0), np.random.default_rng(0)
    with freshdex.runtime() as runtime:
        with runtime.catalog.write() as tx:
            add_resting_pages(tx, pages)
            urls = tx.values(_FILE_AWAY)
            tx.run(_PUBLISH)
        index, collection = runtime.index(runtime.serving()), collection_of(runtime.serving())

        def point(url: str) -> Point:
            text = " ".join(dice.sample(SENTENCES, 3))
            vector = vectors.standard_normal(collection.dimension, np.float32)
            key = str(uuid.uuid5(uuid.NAMESPACE_URL, url))
            return Point(key, vector, text, text, like | {"url": url})

        with index.session():
            for batch in batches(urls, 2000):
                index.upsert(collection, list(map(point, batch)))
            index.retire(collection, {ROOT: 1})  # which seals the last segment


def cpu_seconds(runtime: Runtime, query: str, prefix: str | None) -> float:
    options = SearchOptions.of(k=HITS, url_prefix=None if prefix is None else [ROOT + prefix])
    started = time.process_time()
    hits = search(runtime, query, options, record=False)
    spent = time.process_time() - started
    assert len(hits) == HITS
    assert not prefix or all(hit.url.startswith(f"{ROOT}{prefix}/") for hit in hits)
    return spent


def measure(small: Any, large: Any) -> None:
    with small.runtime() as few, large.runtime() as many:
        for name, prefix in PREFIXES.items():
            times = [
                (cpu_seconds(few, query, prefix), cpu_seconds(many, query, prefix))
                for query in islice(cycle(SENTENCES), QUERIES)
            ]
            low, high = (1000 * statistics.median(side) for side in zip(*times, strict=True))
            print(f"{name}: {low:.1f} and {high:.1f} ms of CPU; ratio {high / low:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("FRESHDEX_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder:
        small, large = (Freshdex(Path(folder, name), EMBED__MODEL=MODEL) for name in "ab")
        fill(small, arguments.pages // 10)
        fill(large, arguments.pages)
        measure(small, large)


if __name__ == "__main__":
    main()
