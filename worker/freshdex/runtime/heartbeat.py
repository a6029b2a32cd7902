"""The heartbeat: a background thread that renews leases, saves counters and reports liveness."""

import os
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from freshdex import log
from freshdex.catalog.admin import telemetry
from freshdex.catalog.crawling import hosts
from freshdex.catalog.db.database import Catalog, Tx
from freshdex.catalog.pages import leases
from freshdex.catalog.pages.pages import Page
from freshdex.errors import OutageError
from freshdex.runtime.counters import Counters
from freshdex.settings.root import Settings

_LONGEST_BEAT_SECONDS = 5
_RETRY_SECONDS = 0.25

Write = Callable[[Tx], None]


class Heartbeat:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog = catalog
        self._settings = settings
        self._lock = threading.Lock()
        self._held: dict[Page, float] = {}  # each with the time of its claim
        self._deferred: deque[Write] = deque()
        self._wake = threading.Event()
        self._saving = threading.Lock()
        self._counts = Counters()
        self.count, self.observe = self._counts.count, self._counts.observe
        self._role: tuple[str, list[str]] | None = None
        self._active_at = time.monotonic()
        self._closing = threading.Event()
        self._failing: set[str] = set()
        self._thread: threading.Thread | None = None
        self.slots: set[str] = set()

    def announce(self, role: str, queues: Sequence[str] = ()) -> None:
        """List this process in `status`. Long-running processes do so."""
        self._role = role, list(queues)
        self._start()

    @property
    def is_closing(self) -> bool:
        """Whether the process is shutting down, so that no step may claim more pages."""
        return self._closing.is_set()

    def note_activity(self) -> None:
        self._active_at = time.monotonic()

    @contextmanager
    def holding(self, claimed: Sequence[Page]) -> Iterator[None]:
        """Renew the leases of these pages while the block runs."""
        self._start()
        with self._lock:
            self._held |= dict.fromkeys(claimed, time.monotonic())
        try:
            yield
        finally:
            with self._lock:
                for page in claimed:
                    self._held.pop(page, None)

    def refund_later(self, claimed: Sequence[Page]) -> None:
        """Give these claims back once the catalog is available again."""
        self._defer(partial(_refund, claimed))

    def write_now_or_later(self, write: Write) -> None:
        """Write now or, if the catalog is unavailable, as soon as it is back."""
        try:
            self._write(write)
        except OutageError:
            self._defer(write)

    def close(self) -> None:
        """Give back whatever is still held, so that an interrupted command delays nobody."""
        self._closing.set()
        self._wake.set()
        if self._thread is None and not self._counts:
            return
        if self._thread:
            self._thread.join()
        with suppress(OutageError):
            self._save()  # by the end of which a claim that was under way is held too
            with self._catalog.write() as tx:
                with self._lock:
                    held = list(self._held)
                _refund(held, tx)
                hosts.free_slots(tx, self.slots.copy())
                telemetry.sign_off(tx, socket.gethostname(), os.getpid())

    def _defer(self, write: Write) -> None:
        self._deferred.append(write)
        self._start()
        self._wake.set()

    def _start(self) -> None:
        with self._lock:
            if self._thread is None:
                thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)
                thread.start()
                self._thread = thread

    def _run(self) -> None:
        in_outage = False
        while not self._closing.is_set():
            try:
                self._save()
                in_outage = False
            except OutageError as error:
                if not in_outage:
                    log.warning("cannot renew leases", reason=error.reason, detail=error.detail)
                in_outage = True
            beat = min(self._settings.lease_seconds / 4, _LONGEST_BEAT_SECONDS)
            self._wake.wait(_RETRY_SECONDS if in_outage else beat)
            self._wake.clear()

    def _save(self) -> None:
        with self._saving:
            while self._deferred:
                with self._errors_logged("a deferred write"):
                    self._write(self._deferred[0])
                self._deferred.popleft()
            with self._errors_logged("renewing leases"):
                self._renew()
            with self._errors_logged("saving counters"):
                self._save_counts()

    @contextmanager
    def _errors_logged(self, task: str) -> Iterator[None]:
        """Log an unexpected error, once until the task next succeeds, and let the others run."""
        try:
            yield
        except OutageError:
            raise
        except Exception:
            if task not in self._failing:
                log.exception("unexpected error", task=task)
            self._failing.add(task)
        else:
            self._failing.discard(task)

    def _write(self, write: Write) -> None:
        with self._catalog.write(durable=False) as tx:
            write(tx)

    def _renew(self) -> None:
        with self._lock:
            held = dict(self._held)
        with self._catalog.write(durable=False) as tx:
            oldest_renewed = time.monotonic() - self._settings.step_seconds
            in_time = [page for page, since in held.items() if since > oldest_renewed]
            leases.renew(tx, in_time, self._settings.lease_seconds)
            self._beat(tx, min(held.values(), default=None))

    def _save_counts(self) -> None:
        """Save the counters apart from the leases, since every process contends for these rows."""
        if self._counts:
            with self._counts.taken() as counts, self._catalog.write(durable=False) as tx:
                telemetry.add_counts(tx, counts)

    def _beat(self, tx: Tx, busy_since: float | None) -> None:
        if self._role is None or self._closing.is_set():
            return
        offset = tx.now - time.monotonic()
        process = telemetry.Process(
            socket.gethostname(),
            os.getpid(),
            *self._role,
            seen_at=tx.now,
            active_at=self._active_at + offset,
            busy_since=None if busy_since is None else busy_since + offset,
        )
        telemetry.beat(tx, process)


def _refund(claimed: Sequence[Page], tx: Tx) -> None:
    for page in sorted(claimed, key=lambda page: page.id):
        leases.refund(tx, page)
