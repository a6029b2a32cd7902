"""The memory of a worker and its reader together, while each of the given files is read.

The model is all-MiniLM-L6-v2, and is loaded first. What a long text needs afterwards is the subject
of the `memory` drill, so each file is followed only until its first seconds of embedding.
"""

import argparse
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from freshdex.catalog.states import Step
from ops.drills import processes
from ops.drills.memory import CAP_MEGABYTES
from ops.drills.rig import Report, Rig, column, main
from tests.support.accidents import prose
from tests.support.models import MINILM

SECONDS_AFTER_READING = 20


def drill(report: Report, files: Sequence[Path]) -> None:
    for file in files:
        with Rig(EMBED__MODEL=MINILM, QDRANT_URL="") as rig:
            site = rig.site()
            site.pages["/first.txt"], site.pages[f"/{file.name}"] = prose("a"), file.read_bytes()
            rig.enqueue([site.url("/first.txt")])
            rig.start("scheduler")
            worker = rig.start("worker", "--concurrency", 1)
            rig.wait("the model", partial(_is_idle, rig), 600)
            rig.enqueue([url := site.url(f"/{file.name}")])
            peak = _peak(rig, worker.pid)
            figure = f"{peak:.0f} MB {rig.freshdex.explain(url)['detail'] or ''}"
            report.check(file.name, figure, met=peak <= CAP_MEGABYTES)


def _is_idle(rig: Rig) -> bool:
    return not rig.count(column.step != Step.REST)


def _peak(rig: Rig, worker: int) -> float:
    peak, read_at = 0.0, float("inf")
    while time.monotonic() < read_at + SECONDS_AFTER_READING and not _is_idle(rig):
        for process in processes.children(worker):
            readers = processes.children(process)
            helpers = [each for reader in readers for each in processes.children(reader)]
            with suppress(IndexError):  # it ended meanwhile
                own = processes.resident_megabytes(process)
                theirs = sum(map(processes.peak_megabytes, readers + helpers))
                peak = max(peak, own + theirs, processes.peak_megabytes(process))
            read_at = time.monotonic() if readers else read_at
        time.sleep(0.1)
    return peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    main(partial(drill, files=parser.parse_args().files))
