"""The Celery runner's processes: workers, the scheduler, and a command that waits for them."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cache, partial

import structlog
from celery import signals

from freshdex.catalog import runs, telemetry
from freshdex.catalog.states import Step
from freshdex.errors import OutageError
from freshdex.pipeline import installation, scheduler
from freshdex.pipeline.broker import MESSAGE_FORMAT, TASK, Broker, BrokerDown, make_app, queue_name
from freshdex.pipeline.embedded import PATIENCE_SECONDS, Progress
from freshdex.pipeline.runtime import Runtime
from freshdex.pipeline.steps import run_step
from freshdex.settings.root import Settings

log = structlog.get_logger()

_TICK_SECONDS = 0.05
_IDLE_TICK_SECONDS = 0.25
_PAUSE_SECONDS = 1


def run_worker(settings: Settings, steps: Sequence[Step], concurrency: int) -> int:
    """Consume until SIGTERM, which lets the steps under way finish. Returns an exit status."""
    app = make_app(settings)
    with Runtime.open(settings) as runtime:  # closed again before the fork
        installation.check_worker(runtime, steps)
        queues = [queue_name(runtime.catalog.uuid, step) for step in steps]

    @cache
    def child() -> tuple[Runtime, Broker]:
        runtime = Runtime.open(settings)
        runtime.keeper.announce("worker", steps)
        return runtime, Broker(runtime, app)

    def task(step: Step, message_format: int, target: int) -> None:
        if message_format != MESSAGE_FORMAT:  # from a newer release, whose workers will see to it
            return
        with suppress(BrokerDown, OutageError):
            runtime, broker = child()
            if run_step(runtime, step, target):
                broker.top_up()  # what this step made due need not wait for the scheduler

    for step in steps:
        run = partial(task, step)
        app.task(name=TASK.format(step), shared=False)(lambda *message, run=run: run(*message))

    @signals.setup_logging.connect(weak=False)  # type: ignore[untyped-decorator]
    def keep_our_logging(**_: object) -> None: ...

    @signals.worker_process_init.connect(weak=False)  # type: ignore[untyped-decorator]
    def start_heartbeat(**_: object) -> None:
        with suppress(OutageError):
            child()

    @signals.worker_process_shutdown.connect(weak=False)  # type: ignore[untyped-decorator]
    def sign_off(**_: object) -> None:
        with suppress(OutageError):
            child()[0].close()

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


def run_scheduler(runtime: Runtime, stop: threading.Event) -> None:
    runtime.keeper.announce("scheduler")
    log.info("scheduler started")
    chores = [
        _every(0.5, partial(scheduler.sweep, runtime)),
        _every(60, partial(scheduler.tidy, runtime)),
        _every(10, partial(installation.keep_in_step, runtime)),
    ]
    with closing(Broker(runtime)) as broker:
        pace = _Pace(broker)
        while not stop.wait(pace.tick(chores)):
            runtime.keeper.note_activity()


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
    with closing(Broker(runtime)) as broker:
        pace = _Pace(broker)
        while not finished.is_set():
            finished.wait(pace.tick(chores))


def warn_of_absent(runtime: Runtime, roles: Sequence[str]) -> None:
    with runtime.catalog.read() as tx:
        running = {process.role for process in telemetry.alive(tx)}
    for role in roles:
        if role not in running:
            log.warning(f"no {role} is running; the work waits until `freshdex {role}` starts")


class _Pace:
    """Ticks quickly while there is work, and slowly when there is none or a service is away."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._sent_at = time.monotonic()
        self._complained_at = 0.0

    def tick(self, chores: Sequence[Callable[[], None]]) -> float:
        """Returns how long to wait before the next."""
        for chore in chores:
            self._survives(chore)
        if not self._survives(self._top_up):
            return _PAUSE_SECONDS
        return _TICK_SECONDS if time.monotonic() - self._sent_at < 10 else _IDLE_TICK_SECONDS

    def _top_up(self) -> None:
        if self._broker.top_up():
            self._sent_at = time.monotonic()

    def _survives(self, action: Callable[[], None]) -> bool:
        try:
            action()
        except (BrokerDown, OutageError) as error:
            if time.monotonic() - self._complained_at > 10:
                self._complained_at = time.monotonic()
                log.warning("paused; nothing is lost", detail=str(error))
            return False
        return True


def _every(
    seconds: float, chore: Callable[[], None], *, delayed: bool = False
) -> Callable[[], None]:
    due_at = time.monotonic() + (seconds if delayed else 0)

    def when_due() -> None:
        nonlocal due_at
        if time.monotonic() >= due_at:
            due_at = time.monotonic() + seconds
            chore()

    return when_due
