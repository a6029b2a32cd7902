"""Edit and delete pages while processes are killed and every service fails in turn.

Freshdex hears of each edit once, as from a publishing hook. Nothing is enqueued again at the end.
"""

import argparse
import math
import os
import random
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from freshdex.catalog.db import schema
from freshdex.errors import OutageError
from freshdex.operations.ingest import intake
from freshdex.operations.read.change_feed import changes
from freshdex.results import Change
from freshdex.runtime import collection_of
from ops.drills import processes
from ops.drills.rig import Process, Report, Rig, Stalled, column, main
from ops.drills.web import Web

LEASE_SECONDS = 5
OUTAGE_SECONDS = 8  # longer than a lease
EDITS_PER_SECOND = 3
COMMANDS = [("worker", "--concurrency", 2)] * 2 + [("scheduler",)] * 2


def drill(report: Report, pages: int, kills: int, seed: int = 0) -> None:
    # A killed worker's slots at a host come free a little after the request's deadline.
    with Rig(faulty=True, LEASE_SECONDS=LEASE_SECONDS, FETCH__TIMEOUT_SECONDS=10) as rig:
        web = Web(rig, hosts=min(20, math.ceil(pages / 30)), pages=pages, delay=0.05)
        rig.enqueue(list(web.editions))
        editor = Editor(rig, web, random.Random(seed))
        reader = Reader(rig, web, editor.recent)
        follower = Follower(rig)
        saboteur = Saboteur(rig, editor, random.Random(seed))
        rig.wait("the first pages", rig.indexed)
        started = time.monotonic()
        with _repeating(reader.poll, 0.1), _repeating(follower.poll, 0.1):
            with _repeating(editor.change_something, 1 / EDITS_PER_SECOND):
                saboteur.carry_out(kills)
            rig.wait("the last edits to be heard", editor.tell)
            rig.drain(600)
            _await_sweep(rig, web, seconds=60 + (time.monotonic() - started) / 2)

        report.note("edits", _tally(editor.done))
        report.note("faults", _tally(saboteur.done))
        report.note("pages that the frozen worker held", saboteur.frozen_pages)
        web.check(rig, report)
        report.check("reads of live pages", f"{reader.reads:,}", met=reader.reads > pages)
        report.none("live pages ever seen absent", reader.absent)
        follower.check(report)
        report.none("processes that ended by themselves", saboteur.deaths())
        lines = rig.log().splitlines()
        report.none("unexpected errors", (line for line in lines if _is_unexpected(line)))
        report.note("deadlocks", sum("deadlock detected" in line for line in lines))


class Editor:
    def __init__(self, rig: Rig, web: Web, dice: random.Random) -> None:
        self._runtime, self._web, self._dice = rig.runtime, web, dice
        self._lock = threading.Lock()
        self._untold: deque[str] = deque()
        self._most_deleted = len(web.editions) // 20  # far from a mass removal, which is held
        self.recent: deque[str] = deque(maxlen=20)
        self.done: Counter[str] = Counter()

    def change_something(self) -> None:
        """Half of the edits fall on pages that were just edited, and may still be on their way."""
        again = self.recent and self._dice.random() < 0.5
        url = self._dice.choice(list(self.recent if again else self._web.editions))
        self.change(url, delete=self._dice.random() < 0.12)
        with suppress(OutageError):
            self.tell()

    def change(self, url: str, *, delete: bool = False) -> None:
        with self._lock:
            if url not in self._web.editions:
                return
            delete = delete and self.done["deleted"] < self._most_deleted
            (self._web.delete if delete else self._web.edit)(url, self._dice)
            self.done["deleted" if delete else "edited"] += 1
            self.recent.append(url)
            self._untold.append(url)

    def tell(self) -> bool:
        while self._untold:
            intake.notify(self._runtime, [self._untold[0]])
            self._untold.popleft()
        return True


class Reader:
    """Reads through the alias and without a filter on versions, as any other program would."""

    def __init__(self, rig: Rig, web: Web, recent: deque[str]) -> None:
        serving = rig.runtime.serving()
        self._index = rig.runtime.index(serving)
        self._alias = replace(collection_of(serving), name=serving.alias)
        self._web, self._recent = web, recent
        self._round = deque(web.editions)
        self._seen: set[str] = set()
        self.absent: set[str] = set()
        self.reads = 0

    def poll(self) -> None:
        """Few enough pages for one request, which sees one moment."""
        self._round.rotate(20)
        urls = {*self._recent.copy(), *(self._round[place] for place in range(20))}
        with suppress(OutageError):
            present = self._index.revisions(self._alias, sorted(urls)).keys()
            expected = {url for url in urls & self._seen if url in self._web.editions}
            self.absent |= expected - present
            self.reads += len(expected)
            self._seen |= present


class Follower:
    """Keeps each live page's revision from the change feed alone."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._cursor: str | None = None
        self._revisions: dict[str, int] = {}
        self._followed = 0
        self._out_of_order: list[Change] = []

    def poll(self) -> None:
        with suppress(OutageError):
            found = changes(self._rig.runtime, cursor=self._cursor)
            self._cursor = found.cursor
            for change in found:
                known = self._revisions.pop(change.url, 0)
                if change.revision <= known or (change.kind == "added") == bool(known):
                    self._out_of_order.append(change)
                if change.kind != "removed":
                    self._revisions[change.url] = change.revision
            self._followed += len(found)

    def check(self, report: Report) -> None:
        self.poll()
        about = (point["metadata"] for point in self._rig.freshdex.points())
        live = {(each["url"], each["revision"]) for each in about}
        report.note("changes followed", f"{self._followed:,}")
        report.none("changes repeated or out of order", self._out_of_order)
        report.none("pages on which the feed and Qdrant differ", live ^ self._revisions.items())


class Saboteur:
    def __init__(self, rig: Rig, editor: Editor, dice: random.Random) -> None:
        self._rig, self._editor, self._dice = rig, editor, dice
        self._fleet = [rig.start(*command) for command in COMMANDS]
        self.done: Counter[str] = Counter()
        self.frozen_pages = 0

    def carry_out(self, kills: int) -> None:
        ways = [self.kill_pool_process, self.kill_worker, self.kill_scheduler]
        faults = [ways[number % 3] for number in range(kills)]
        faults += [self.restart_redis, self.flush_redis] * math.ceil(kills / 10)
        faults += [self.restart_postgres, self.index_outage, self.late_write, self.freeze_worker]
        self._dice.shuffle(faults)
        for fault in faults:
            self._rig.wait("the fleet to start", self._is_up)
            time.sleep(self._dice.uniform(0, 1))
            fault()
            self.done[fault.__name__.replace("_", " ")] += 1

    def deaths(self) -> list[object]:
        return [process.args for process in self._fleet if process.poll() is not None]

    def kill_pool_process(self) -> None:
        pool = processes.children(self._dice.choice(self._fleet[:2]).pid)
        os.kill(self._dice.choice(list(filter(processes.is_running, pool))), signal.SIGKILL)

    def kill_worker(self) -> None:
        self._replace(self._dice.choice([0, 1]))

    def kill_scheduler(self) -> None:
        self._replace(self._dice.choice([2, 3]))

    def restart_redis(self) -> None:
        self._rig.redis.restart()

    def flush_redis(self) -> None:
        self._rig.redis.flush()

    def restart_postgres(self) -> None:
        self._rig.postgres.stop()
        time.sleep(OUTAGE_SECONDS)
        self._rig.postgres.start()

    def index_outage(self) -> None:
        self._rig.qdrant.down = True
        time.sleep(OUTAGE_SECONDS)
        self._rig.qdrant.down = False

    def late_write(self) -> None:
        """Writes that Qdrant applies long after their callers gave up on them."""
        self._rig.qdrant.fail_writes("wait_timeout", "half", "wait_timeout", "lose_reply")
        self._rig.wait("four writes to fail", lambda: not self._rig.qdrant.pending_faults)
        time.sleep(OUTAGE_SECONDS)
        self._rig.qdrant.land()

    def freeze_worker(self) -> None:
        """Stop a worker that holds pages, and wake it once another has written newer text."""
        worker = self._fleet[0]
        time.sleep(LEASE_SECONDS)  # until only the living hold leases
        held: list[str] = []
        self._rig.wait("a worker to be caught at work", partial(self._catch, worker, held))
        for url in held:
            self._editor.change(url)
        self.frozen_pages = len(held)
        time.sleep(2 * LEASE_SECONDS)
        owed = column.url.in_(held), (column.requested > column.served) | column.lease.is_not(None)
        self._rig.wait("its pages to be redone", lambda: not self._rig.count(*owed), 600)
        os.killpg(worker.pid, signal.SIGCONT)

    def _catch(self, worker: Process, held: list[str]) -> bool:
        """A lease that is neither renewed nor given back in time is the frozen worker's."""
        leased = sa.select(column.url, column.due_at).where(column.lease.is_not(None))
        leased = leased.where(column.due_at > time.time() + LEASE_SECONDS / 2)
        if not self._rig.rows(leased):
            return False
        os.killpg(worker.pid, signal.SIGSTOP)
        before = set(self._rig.rows(leased))
        time.sleep(LEASE_SECONDS / 2)
        held += [url for url, _ in before.intersection(self._rig.rows(leased))]
        if not held:
            os.killpg(worker.pid, signal.SIGCONT)
        return bool(held)

    def _replace(self, place: int) -> None:
        self._fleet[place].kill()
        self._fleet[place].wait()
        self._fleet[place] = self._rig.start(*COMMANDS[place])

    def _is_up(self) -> bool:
        """A process that is killed while it starts proves nothing."""
        announced = {pid for (pid,) in self._rig.rows(sa.select(schema.processes.c.pid))}
        pools = [processes.children(worker.pid) for worker in self._fleet[:2]]
        families = [*pools, *([scheduler.pid] for scheduler in self._fleet[2:])]
        return all(any(map(processes.is_running, announced & {*pids})) for pids in families)


@contextmanager
def _repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            action()

    with ThreadPoolExecutor(1) as thread:
        repeated = thread.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        repeated.result()


def _await_sweep(rig: Rig, web: Web, seconds: float) -> None:
    """The sweep looks at a write that was never confirmed again after half its age."""
    with suppress(Stalled):  # the checks that follow say what is wrong
        rig.wait("the sweep", lambda: not any(web.faults(rig.freshdex.points())), seconds, pause=5)


def _is_unexpected(line: str) -> bool:
    return "unexpected error" in line or "raised unexpected" in line


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=2000)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    main(partial(drill, pages=arguments.pages, kills=arguments.kills, seed=arguments.seed))
