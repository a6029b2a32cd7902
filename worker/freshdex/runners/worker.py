"""A Celery worker: a pool of processes that take messages and run the steps."""

import os
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache, partial
from importlib import import_module

from celery import Celery, signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from freshdex import log
from freshdex.catalog import leases
from freshdex.catalog.states import Step
from freshdex.lifecycle import faults
from freshdex.operations import installation
from freshdex.runners.broker import MESSAGE_FORMAT, TASK, Broker, queue_name
from freshdex.runners.outages import OutageLog
from freshdex.runners.pool_size import pool_size
from freshdex.runners.redis_link import RedisLink, make_app
from freshdex.runtime import Runtime
from freshdex.settings.root import Settings
from freshdex.steps import run_step

_FETCH_THREADS = 16  # of a whole worker
_FEWEST_FETCH_THREADS = 4  # of one process


def run_worker(settings: Settings, steps: Sequence[Step], processes: int | None) -> int:
    """Consume until SIGTERM, which lets the steps under way finish. Returns an exit status."""
    app = make_app(settings)
    with Runtime.open(settings) as runtime:  # closed again before the fork
        installation.check_worker(runtime, steps)
        concurrency = pool_size(runtime, steps, processes)
        queues = [queue_name(runtime.catalog.uuid, step) for step in steps]
    with closing(RedisLink(settings)) as link, OutageLog().survived():
        link.check()
    _import_ahead(settings, steps)
    # Processes that also embed are few, so they wait for hosts on threads: one slow host could
    # otherwise hold them all. Those that only fetch can simply be many.
    threads = max(_FETCH_THREADS // concurrency, _FEWEST_FETCH_THREADS) if len(steps) > 1 else 0
    outages = OutageLog()
    child = cache(partial(_Child, settings, steps, app, threads, outages))

    def register(step: Step) -> None:
        @app.task(name=TASK.format(step), shared=False)  # type: ignore[untyped-decorator]
        def task(message_format: int, *message: int) -> None:
            if message_format == MESSAGE_FORMAT:  # what another release asks for is sent again
                with outages.survived():
                    child().take(step, *message)

    for step in steps:
        register(step)

    @signals.setup_logging.connect(weak=False)  # type: ignore[untyped-decorator]
    def keep_our_logging(**_: object) -> None: ...

    @signals.worker_process_init.connect(weak=False)  # type: ignore[untyped-decorator]
    def start_heartbeat(**_: object) -> None:
        with outages.survived():
            child()

    @signals.worker_process_shutdown.connect(weak=False)  # type: ignore[untyped-decorator]
    def sign_off(**_: object) -> None:
        with outages.survived():
            child().close()

    @signals.worker_shutting_down.connect(weak=False)  # type: ignore[untyped-decorator]
    def say_why_it_lingers(**_: object) -> None:
        log.info("finishing the steps under way, then stopping")

    # Celery's advice, about root and about lost connections, names options that are ours to set.
    for advice in (SecurityWarning, CPendingDeprecationWarning):
        warnings.simplefilter("ignore", advice)
    log.info("worker started", queues=",".join(steps), concurrency=concurrency)
    worker = app.Worker(
        queues=queues,
        concurrency=concurrency,
        pool="prefork",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def _import_ahead(settings: Settings, steps: Sequence[Step]) -> None:
    """The pool's processes then share these modules, and one that dies is replaced at once."""
    modules = {Step.FETCH: "fetching", Step.PROCESS: "processing", Step.INDEX: "indexing"}
    for step in steps:
        import_module(f"freshdex.steps.{modules[step]}")
    if Step.FETCH in steps:  # or a process's first request would leave long after its turn
        import_module("freshdex.fetch.ways")
    if Step.INDEX in steps and settings.qdrant_url:
        import_module("freshdex.index.server")


class _Child:
    """One process of the pool."""

    def __init__(
        self,
        settings: Settings,
        steps: Sequence[Step],
        app: Celery,
        threads: int,
        outages: OutageLog,
    ) -> None:
        self._runtime = Runtime.open(settings, streams=1)  # the other cores have processes too
        self._runtime.keeper.announce("worker", steps)
        self._broker = Broker(self._runtime, app)
        self._outages = outages
        self._most_threads = threads
        self._threads: list[threading.Thread] = []

    def take(self, step: Step, target: int) -> None:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        work = partial(self._work, step, target)
        if step == Step.FETCH and len(self._threads) < self._most_threads:
            seconds = self._runtime.settings.step_seconds
            self._threads.append(threading.Thread(target=_within, args=(seconds, work)))
            self._threads[-1].start()
            return
        if self._threads and step != Step.FETCH and self._has_suspect(step):
            self._finish_fetches()
        work()

    def close(self) -> None:
        self._finish_fetches()
        self._runtime.close()

    def _finish_fetches(self) -> None:
        for thread in self._threads:
            thread.join()

    def _has_suspect(self, step: Step) -> bool:
        """A page's last attempt runs alone, so that a killer and a bystander are told apart."""
        with self._runtime.catalog.read() as tx:
            return leases.any_abandoned(tx, step, attempts=faults.MAX_ATTEMPTS - 1)

    def _work(self, step: Step, target: int) -> None:
        with self._outages.survived():
            if run_step(self._runtime, step, target):
                # What this step made due need not wait for the scheduler.
                self._broker.top_up(unless_waiting=step)


def _within(seconds: float, work: Callable[[], None]) -> None:
    """Celery's time limit does not reach a thread, and only its process's end can stop one."""
    limit = threading.Timer(seconds, os._exit, [1])
    limit.start()
    try:
        work()
    except Exception:
        log.exception("unexpected error", step=Step.FETCH)
    finally:
        limit.cancel()
