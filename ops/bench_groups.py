"""Time a search by a member of 200 groups against the operator's, on the same collection.

Every document names one to three of 1,000 groups. The vectors are made up by a stand-in for an
embeddings server, and each query is embedded once beforehand, so no model's time hides the cost.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import freshdex
from freshdex.catalog.pages import pages
from freshdex.lifecycle.groups import set_groups
from freshdex.operations.search.search import search
from freshdex.runtime import Runtime, collection_of
from freshdex.search_options import SearchOptions
from freshdex.steps.index import group_payloads
from tests.support.accidents import prose
from tests.support.models import EmbeddingsStandIn
from tests.support.product import Freshdex

GROUPS = [f"cn=team-{number},ou=groups,dc=example,dc=com" for number in range(1000)]
MEMBERSHIPS = 200
SECTIONS = 5
LAGGING = 50
SOURCE = '[[sources]]\nname = "wiki"\npush = true\nallow = "https://wiki.test/"\n'

dice = random.Random(0)


def document(number: int) -> freshdex.Document:
    parts = (f"## Part {part}\n\n{prose((number, part), 12)}" for part in range(SECTIONS))
    return freshdex.Document(
        url=f"https://wiki.test/{number}.md",
        content=f"# Page {number}\n\n" + "\n\n".join(parts),
        groups=dice.sample(GROUPS, dice.randint(1, 3)),
    )


def compare(
    name: str, runtime: Runtime, queries: Sequence[str], groups: Callable[[], list[str]]
) -> None:
    def milliseconds(query: str, as_group: list[str] | None) -> float:
        started = time.perf_counter()
        hits = search(runtime, query, SearchOptions.of(as_group=as_group))
        assert len(hits) == 5
        return 1000 * (time.perf_counter() - started)

    times = [(milliseconds(query, None), milliseconds(query, groups())) for query in queries]
    without, within = map(statistics.median, zip(*times, strict=True))
    print(f"{name}: median {within:.1f} ms against {without:.1f}; ratio {within / without:.2f}")


def measure(runtime: Runtime, urls: Sequence[str], searches: int) -> None:
    serving, model = runtime.serving(), runtime.serving_model()
    print(f"{runtime.index(serving).count(collection_of(serving)):,} points")
    queries = [prose(("query", number), 1) for number in range(searches)]
    model.embed_query = cache(model.embed_query)  # type: ignore[method-assign]
    for query in queries:
        model.embed_query(query)
    member = dice.sample(GROUPS, MEMBERSHIPS)
    compare("200 groups", runtime, queries, lambda: member)
    compare("200 groups that are new", runtime, queries, lambda: dice.sample(GROUPS, MEMBERSHIPS))
    compare("5 groups", runtime, queries, lambda: member[:5])
    with runtime.catalog.write() as tx:
        for page in pages.by_urls(tx, dice.sample(urls, LAGGING)).values():
            set_groups(tx, page.id, dice.sample(GROUPS, 2))
    compare(f"200 groups, {LAGGING} pages lagging", runtime, queries, lambda: member)
    group_payloads.refresh(runtime)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=300)
    parser.add_argument("--searches", type=int, default=100)
    parser.add_argument("--qdrant-url", help="its key is FRESHDEX_TEST_QDRANT_API_KEY")
    arguments = parser.parse_args()
    key = os.environ.get("FRESHDEX_TEST_QDRANT_API_KEY", "")
    for name in [name for name in os.environ if name.startswith("FRESHDEX_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder, EmbeddingsStandIn(dimension=384) as model:
        env = {"EMBED__URL": model.url, "EMBED__MODEL": "made-up"}
        if arguments.qdrant_url:
            env |= {"QDRANT_URL": arguments.qdrant_url, "QDRANT_API_KEY": key}
        installation = Freshdex(Path(folder), COLLECTION=f"bench-{uuid.uuid4().hex}", **env)
        installation.configure(SOURCE)
        os.environ.update(installation.variables())
        with freshdex.open(config=installation.config[1]) as dex:
            urls = dex.sync("wiki", map(document, range(arguments.pages))).indexed
        with installation.runtime() as runtime:
            try:
                measure(runtime, urls, arguments.searches)
            finally:
                runtime.index(runtime.serving()).drop(collection_of(runtime.serving()))


if __name__ == "__main__":
    main()
