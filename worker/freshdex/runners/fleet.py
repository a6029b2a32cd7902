"""The Celery runner's scheduler, and a command that waits for the workers."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

from freshdex import log
from freshdex.catalog import runs, telemetry
from freshdex.catalog.states import Step
from freshdex.errors import OutageError
from freshdex.operations import installation
from freshdex.runners import scheduler
from freshdex.runners.broker import Broker, BrokerDown
from freshdex.runners.embedded import PATIENCE_SECONDS, Progress
from freshdex.runtime import Runtime

Chore = Callable[[], None]

_TICK_SECONDS = 0.05
_IDLE_TICK_SECONDS = 0.25
_PAUSE_SECONDS = 1
_REST_PER_WORK = 4
_LONGEST_REST_SECONDS = 15


def run_scheduler(runtime: Runtime, stop: threading.Event) -> None:
    runtime.keeper.announce("scheduler")
    log.info("scheduler started")
    chores = [
        _every(0.5, partial(scheduler.sweep, runtime)),
        _every(60, partial(scheduler.tidy, runtime)),
        _every(10, partial(installation.reconcile, runtime)),
    ]
    _schedule(runtime, chores, stop, _TICK_SECONDS)
    installation.mark_progress(runtime)  # a restore may be why it was stopped


def wait_for(runtime: Runtime, run_id: int, progress: Progress) -> None:
    """Wait for the workers to finish a run, and schedule it meanwhile in case nobody else does."""
    finished = threading.Event()

    def look() -> None:
        with runtime.catalog.write() as tx:
            runs.leave_throttled(tx, run_id, PATIENCE_SECONDS)
            progress(*runs.progress(tx, run_id))
            if not runs.unfinished(tx, run_id):
                finished.set()

    chores = [
        _every(0.5, partial(scheduler.sweep, runtime)),
        _every(0.25, look),
        _every(30, partial(warn_of_absent, runtime, ["worker"]), delayed=True),
    ]
    alone = "scheduler" not in _running(runtime)
    _schedule(runtime, chores, finished, _TICK_SECONDS if alone else _IDLE_TICK_SECONDS)


def warn_of_absent(runtime: Runtime, roles: Sequence[str]) -> None:
    running = _running(runtime)
    for role in roles:
        if role not in running:
            log.warning(f"no {role} is running; the work waits until `freshdex {role}` starts")


def _running(runtime: Runtime) -> set[str]:
    with runtime.catalog.read() as tx:
        return {process.role for process in telemetry.alive(tx)}


def _schedule(
    runtime: Runtime, chores: Sequence[Chore], stop: threading.Event, tick: float
) -> None:
    """Tick quickly only while hosts are being paced: workers hand the other steps on themselves.

    Chores can wait on Qdrant or read much of the catalog, so they have a thread of their own.
    """
    outages = _Outages()
    sent_at = time.monotonic()

    def do_chores() -> None:
        for chore in chores:
            with outages.survived():
                chore()

    do_chores()  # a restored catalog must be noticed before any work is sent
    with closing(Broker(runtime)) as broker, ThreadPoolExecutor(1) as beside:
        under_way = beside.submit(do_chores)
        while not stop.is_set():
            if under_way.done():
                under_way.result()
                under_way = beside.submit(do_chores)
            pause: float = _PAUSE_SECONDS
            with outages.survived():
                if Step.FETCH in broker.top_up():
                    sent_at = time.monotonic()
                pause = tick if time.monotonic() - sent_at < 10 else _IDLE_TICK_SECONDS
            runtime.keeper.note_activity()
            stop.wait(pause)


class _Outages:
    def __init__(self) -> None:
        self._complained_at = -math.inf

    @contextmanager
    def survived(self) -> Iterator[None]:
        try:
            yield
        except (BrokerDown, OutageError) as error:
            if time.monotonic() - self._complained_at > 10:
                self._complained_at = time.monotonic()
                log.warning("paused; nothing is lost", detail=str(error))


def _every(seconds: float, chore: Chore, *, delayed: bool = False) -> Chore:
    """A chore that has grown slow runs less often, so that it never keeps the database busy."""
    due_at = time.monotonic() + (seconds if delayed else 0)

    def when_due() -> None:
        nonlocal due_at
        if (started := time.monotonic()) < due_at:
            return
        due_at = started + seconds
        chore()
        rest = min(_REST_PER_WORK * (time.monotonic() - started), _LONGEST_REST_SECONDS)
        due_at = max(due_at, time.monotonic() + rest)

    return when_due
