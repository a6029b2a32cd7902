"""What `status` costs among 100,000 pages, and how soon an edit is indexed among 20,000 files.

Each is set against a tenth of that size. The catalogs are filled directly, so the index is small.
"""

import argparse
import random
import statistics
import time
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from freshdex.catalog.pages import pages
from freshdex.catalog.states import Step
from freshdex.operations.status import reports
from freshdex.runtime import Runtime
from ops.drills.rig import Report, Rig, end, main
from tests.support.files import note, write
from tests.support.filler import add_files, add_resting_pages, spread_times

ROUNDS = 20
EDITS = 8


def drill(report: Report, large: int, files: int) -> None:
    with Rig(QDRANT_URL="", DATABASE_URL="", DATABASE_TIMEOUT_SECONDS=900) as rig:
        for database in ("SQLite", "PostgreSQL") if large else ():
            runtimes = [_with_pages(rig, database, size) for size in (large // 10, large)]
            timings = [[_status(each) for each in runtimes] for _ in range(ROUNDS)]
            few, many = (statistics.median(each) for each in zip(*timings, strict=True))
            _compare(report, f"status on {database}, with {large:,} pages", few, many, 1.5)
        if files:
            few, many = (_edit_seconds(rig, size) for size in (files // 10, files))
            _compare(report, f"an edit indexed by --watch, among {files:,} files", few, many, 2)


def _with_pages(rig: Rig, database: str, size: int) -> Runtime:
    own: dict[str, object] = {"DATA": rig.folder / f"{database}-{size}"}
    if database == "PostgreSQL":
        own["DATABASE_URL"] = rig.postgres.new_database()
    (site := rig.site()).pages["/"] = f"<main><h1>Tides</h1><p>{note('tides')}</p></main>"
    rig.freshdex.ingest(site.url("/"), **own)
    with rig.freshdex.runtime(**own) as filling, filling.catalog.write() as tx:
        add_resting_pages(tx, size)
        spread_times(tx)
        if database == "PostgreSQL":  # which would soon do so by itself
            tx.run(sa.text("ANALYZE pages"))
    runtime: Runtime = rig.enter_context(rig.freshdex.runtime(**own))
    return runtime


def _status(runtime: Runtime) -> float:
    started = time.perf_counter()
    reports.status(runtime)
    return time.perf_counter() - started


def _edit_seconds(rig: Rig, size: int) -> float:
    """Return the mean time from saving a file until its new text is published."""
    data = rig.folder / f"data-{size}"
    docs = write(rig.folder / f"project-{size}" / "docs", ["a.md", "b.md"])
    rig.freshdex.ingest(docs, DATA=data)
    chance, seconds = random.Random(size), []
    with rig.freshdex.runtime(DATA=data) as runtime:
        add_files(runtime, docs, size)
        watcher = rig.start("ingest", "--watch", DATA=data)
        for number in range(EDITS + 2):
            seconds.append(_edit(rig, runtime, docs / "b.md", number))
            time.sleep(chance.uniform(0.2, 2))  # so that edits fall at any point between scans
    end(watcher)
    return statistics.mean(seconds[2:])  # the first two wait for the process to start


def _edit(rig: Rig, runtime: Runtime, file: Path, number: int) -> float:
    def is_published() -> bool:
        with runtime.catalog.read() as tx:
            page = pages.by_url(tx, file.as_uri())
        return bool(page and page.revision > number + 1 and page.step == Step.REST)

    started = time.perf_counter()
    file.write_text(f"{note(file.name)}\nThis is edit {number}.\n")
    rig.wait("the edit", is_published, pause=0.02)
    return time.perf_counter() - started


def _compare(report: Report, name: str, few: float, many: float, most: float) -> None:
    figure = f"{few * 1000:.0f} ms with a tenth, then {many * 1000:.0f} ms: {many / few:.2f} times"
    report.check(name, figure, met=many <= most * few)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000, help="0 leaves that part out")
    parser.add_argument("--files", type=int, default=20_000, help="likewise")
    given = parser.parse_args()
    main(partial(drill, large=given.pages, files=given.files))
