"""What a page costs in a large catalog against a small one, and among many sources against few.

A page's whole way is timed in one process: its fetch, its 50 links, processing, indexing and a
sweep. The catalogs take turns, so that whatever else the machine does falls on all alike.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import sqlalchemy as sa

from freshdex.catalog.crawling import hosts
from freshdex.catalog.pages import pages, runs
from freshdex.catalog.sources import sources
from freshdex.catalog.states import Step
from freshdex.operations.ingest import installation, intake
from freshdex.operations.upkeep import reconcile
from freshdex.runners import housekeeping
from freshdex.runtime import Runtime
from freshdex.settings.fetch import FetchSettings
from freshdex.steps import run_step
from freshdex.steps.fetch import fetching
from freshdex_producers.sources import Source
from ops.drills.rig import Report, Rig, main
from tests.support.accidents import chapter
from tests.support.filler import add_resting_pages

ROUNDS = 60
LINKS = 50


_numbers = count()


def drill(report: Report, large: int, database: str) -> None:
    with Rig(LOG_LEVEL="warning", DATABASE_TIMEOUT_SECONDS=900) as rig:
        site = rig.site()
        site.pages["/robots.txt"] = ""
        site.fallback = lambda visit: chapter(
            visit.path, links=[f"{visit.path}-{n}" for n in range(LINKS)]
        )
        small, many_pages, many_sources = (
            _installation(rig, site, database, size, others)
            for size, others in [(10_000, 10), (large, 10), (10_000, 2000)]
        )
        for name, grown in [(f"{large:,} pages", many_pages), ("2,000 sources", many_sources)]:
            _compare(report, f"a page, with {name}", [small, grown], partial(_page, site))
            _compare(
                report,
                f"announcing 100 URLs, with {name}",
                [small, grown],
                partial(_announce, site),
            )


def _installation(rig: Rig, site: Any, database: str, size: int, others: int) -> Runtime:
    name = f"{rig.collection}-{next(_numbers)}"
    own: dict[str, object] = {"DATA": rig.folder / name, "COLLECTION": name}
    own["DATABASE_URL"] = rig.postgres.new_database() if database == "postgresql" else ""
    runtime: Runtime = rig.enter_context(rig.freshdex.runtime(**own))
    installation.prepare(runtime)
    reconcile.reconcile(runtime)
    with runtime.catalog.write() as tx:
        run_id = runs.start(tx)
        for number in range(others - 1):  # on the same host, where they are hardest to tell apart
            spec = Source(name=f"team {number}", crawl=(site.url(f"/teams/{number}/"),))
            sources.save(tx, spec, FetchSettings(), from_file=False)
    seeds = intake.Seeds([site.url("/")], crawl=True, source="all", options={"max_pages": 10**8})
    intake.submit(runtime, run_id, seeds)
    with runtime.catalog.write() as tx:
        add_resting_pages(tx, size)
        if database == "postgresql":  # which would soon do so by itself
            tx.run(sa.text("ANALYZE"))
    _rest_all(runtime)
    return runtime


def _page(site: Any, runtime: Runtime) -> float:
    url = site.url(f"/new/{next(_numbers)}")
    with runtime.catalog.write() as tx:
        source_id = sources.require(tx, "all").id
        (page_id,) = pages.add(tx, [{"url": url, "source_id": source_id, "depth": 1}])
        host_id = pages.get(tx, page_id).host_id
        hosts.update(tx, host_id, last_request_at=0)
    started = time.perf_counter()
    while _step_of(runtime, page_id) == Step.FETCH:
        with runtime.catalog.write() as tx:
            turn = fetching.take_turn(runtime, tx, host_id, scheduled=False)
        if isinstance(turn, fetching.Turn):
            turn.work()
    for step in (Step.PROCESS, Step.INDEX):
        run_step(runtime, step, page_id)
    housekeeping.sweep(runtime)
    seconds = time.perf_counter() - started
    assert _step_of(runtime, page_id) == Step.REST, "the page did not arrive"
    assert _rest_all(runtime) == LINKS, "its links were not all taken"
    return seconds


def _announce(site: Any, runtime: Runtime) -> float:
    urls = [site.url(f"/announced/{next(_numbers)}") for _ in range(100)]
    seconds = _seconds(intake.notify, runtime, urls)
    _rest_all(runtime)
    return seconds


def _step_of(runtime: Runtime, page_id: int) -> Step:
    with runtime.catalog.read() as tx:
        return pages.get(tx, page_id).step


def _rest_all(runtime: Runtime) -> int:
    """So that only the page being timed is ever fetched."""
    with runtime.catalog.write() as tx:
        return tx.run(
            sa.text("UPDATE pages SET step = 'rest', due_at = NULL WHERE step = 'fetch'")
        ).rowcount


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def _compare(
    report: Report, name: str, runtimes: list[Runtime], measure: Callable[[Runtime], float]
) -> None:
    timings = [[measure(runtime) for runtime in runtimes] for _ in range(ROUNDS)]
    small, large = (statistics.mean(each) * 1000 for each in zip(*timings[1:], strict=True))
    report.check(
        name,
        f"{small:.0f} ms, then {large:.0f} ms: {large / small:.2f} times",
        met=large <= 1.5 * small,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1_000_000)
    parser.add_argument("--database", choices=["postgresql", "sqlite"], default="postgresql")
    given = parser.parse_args()
    main(partial(drill, large=given.pages, database=given.database))
