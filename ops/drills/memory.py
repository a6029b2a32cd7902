"""The largest pages that the limits allow, each through a worker that is killed past a cap.

The model is all-MiniLM-L6-v2. The pages repeat themselves, so that it has little to embed.
"""

import argparse
import os
import signal
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice

from freshdex.catalog.states import Step
from freshdex.clean import limits
from ops.drills import processes
from ops.drills.rig import Report, Rig, column, main
from tests.support.accidents import prose
from tests.support.models import MINILM

CAP_MEGABYTES = 600


def _filled(piece: Callable[[int], str], *, count: int = 10**9, size: int = 19_900_000) -> str:
    pieces = [piece(number) for number in range(20)]
    fitting = size * len(pieces) // len("".join(pieces).encode())
    return "".join(islice(cycle(pieces), min(count, fitting)))


def _html(body: str) -> str:
    return f"<!doctype html><html lang=en><title>Large</title><main><h1>Large</h1>{body}</main>"


def _table() -> str:
    row = "<tr><td>Pier {0}<td>{0} m<td>north<td>open<td>{0} euros".format
    head = "<thead><tr><th>Name<th>Length<th>Side<th>State<th>Fee<tbody>"
    return _html(f"<table>{head}{_filled(row, count=80_000)}</table>")


PAGES: dict[str, Callable[[], str]] = {
    "table.html": _table,
    "prose.html": lambda: _html(_filled(lambda n: f"<p>{prose(n, 8)}</p>")),
    "paragraph.html": lambda: _html("<p>" + _filled(lambda n: f"{prose(n)} ")),
    "attributes.html": lambda: _html(
        _filled(
            lambda n: f"<p class=a{n} id=b{n} title=c>Gauge {n}</p>",
            count=limits.MAX_BLOCKS - 100,
        )
    ),
    "inline.html": lambda: _html(
        _filled(lambda n: "<p>" + f"<b>Gauge {n}</b> reads " * 9, count=49_000)
    ),
    "sections.html": lambda: _html(
        _filled(lambda n: f"<h2>Part {n}</h2><p>{prose(n, 2)}</p>", count=95_000)
    ),
    "prose.md": lambda: _filled(lambda n: f"{prose(n, 8)}\n\n"),
    "marks.md": lambda: _filled(lambda n: f"- *Gauge* `{n}`\n", count=27_000),
    "wide.txt": lambda: _filled(lambda n: f"{prose(n, 6)} \N{ANCHOR}\N{SPEEDBOAT}\n\n"),
    "sentences.txt": lambda: _filled(lambda n: "Go. ", count=490_000),
    "word.txt": lambda: _filled(lambda n: "x"),
}


def drill(report: Report, names: Sequence[str]) -> None:
    for name in names:
        with Rig(EMBED__MODEL=MINILM, QDRANT_URL="") as rig:
            site = rig.site()
            site.pages[f"/{name}"] = PAGES[name]().encode()
            rig.enqueue([url := site.url(f"/{name}")])
            rig.start("scheduler")
            started, worker = time.monotonic(), rig.start("worker", "--concurrency", 1)
            peak = _peak_until_done(rig, worker.pid, url)
            story = rig.freshdex.explain(url)
            outcome = story["detail"] or f"{sum(v['chunks'] for v in story['versions']):,} points"
            figure = (
                f"{peak:.0f} MB, {time.monotonic() - started:.0f} s, {story['state']}: {outcome}"
            )
            report.check(name, figure, met=peak <= CAP_MEGABYTES)


def _peak_until_done(rig: Rig, pid: int, url: str) -> float:
    peak = 0.0

    def done() -> bool:
        nonlocal peak
        for child in processes.children(pid):
            peak = max(peak, processes.peak_megabytes(child))
            if peak > CAP_MEGABYTES:
                os.kill(child, signal.SIGKILL)
                return True
        return not rig.count(column.step != Step.REST)

    rig.wait(url, done, 1800)
    return peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PAGES), metavar="PAGE")
    main(partial(drill, names=parser.parse_args().names))
