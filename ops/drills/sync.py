"""A first and a second `dex.sync` of short documents, at two sizes, each in a process of its own.

It uses SQLite and the embedded index. The documents have no version, so each is hashed, and the
model is the tiny one. Both make the second sync as dear as it can be beside the first.
"""

import argparse
import os
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest import mock

import freshdex
from freshdex.operations.ingest import document_sync
from freshdex.pushes import Offer, Receipt
from freshdex.runtime import Runtime
from ops.drills.rig import Report, main
from tests.support.accidents import prose
from tests.support.models import tiny_model

SETTINGS = '[[sources]]\nname = "wiki"\npush = true\nallow = "https://wiki.test/"\n'


class Cost(NamedTuple):
    indexed: int
    unchanged: int
    content_bytes: int
    cpu_seconds: float
    seconds: float
    peak_megabytes: int


def _documents(count: int) -> Iterator[freshdex.Document]:
    for number in range(count):
        yield freshdex.Document(
            f"https://wiki.test/{number}.md",
            prose(number),
            title=f"Page {number}",
            groups=[f"team-{number % 50}"] if number % 4 == 0 else [],
        )


def _sync(folder: Path, model: str, count: int) -> Cost:
    os.environ["FRESHDEX_EMBED__MODEL"] = model
    offer, sent = document_sync.offer, 0

    def counted(runtime: Runtime, name: str, at: float, offers: Sequence[Offer]) -> list[Receipt]:
        nonlocal sent
        sent += sum(len(each.content or b"") for each in offers)
        return offer(runtime, name, at, offers)

    dex = freshdex.open(folder / str(count), config=folder / "freshdex.toml")
    with dex, mock.patch.object(document_sync, "offer", counted):
        cpu, wall = time.process_time(), time.monotonic()
        report = dex.sync("wiki", _documents(count))
        cpu, wall = time.process_time() - cpu, time.monotonic() - wall
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1024
    return Cost(
        len(report.indexed), len(report.unchanged), sent, round(cpu, 1), round(wall, 1), peak
    )


def drill(report: Report, documents: int = 20_000) -> None:
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as name, fresh:
        folder = Path(name)
        (folder / "freshdex.toml").write_text(SETTINGS)
        sync = partial(_sync, folder, tiny_model(folder / "model"))
        fresh.submit(sync, 1).result()  # which prepares the model
        costs = []
        for count in (documents // 10, documents // 10, documents, documents):
            costs.append(fresh.submit(sync, count).result())
            report.note(f"{count:,} documents", costs[-1])
    small_first, small_second, first, second = costs
    report.check("indexed by the first sync", first.indexed, met=first.indexed == documents)
    report.check("unchanged in the second", second.unchanged, met=second.unchanged == documents)
    report.check("bytes of content sent again", second.content_bytes, met=not second.content_bytes)
    ratio = first.cpu_seconds / second.cpu_seconds
    report.check("CPU time of the first over the second", round(ratio, 1), met=ratio > 20)
    for which, small, large in (("first", small_first, first), ("second", small_second, second)):
        growth = large.peak_megabytes / small.peak_megabytes
        report.check(f"growth of the {which} sync's memory", round(growth, 2), met=growth < 1.2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=20_000)
    main(partial(drill, documents=parser.parse_args().documents))
