"""A process's one background thread: it renews leases, saves counters and shows a heartbeat."""

import os
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import structlog

from freshdex.catalog import hosts, leases, telemetry
from freshdex.catalog.database import Catalog, Tx
from freshdex.catalog.pages import Page
from freshdex.errors import OutageError
from freshdex.settings.root import Settings

log = structlog.get_logger()

BUCKETS_SECONDS = (0.05, 0.25, 1, 5, 30, 120, 600, 3600)
_LONGEST_BEAT = 5


class Keeper:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog = catalog
        self._settings = settings
        self._lock = threading.Lock()
        self._held: dict[Page, float] = {}  # and since when
        self._refunds: list[Page] = []
        self._counts: dict[telemetry.Series, float] = defaultdict(float)
        self._role: tuple[str, list[str]] | None = None
        self._active_at = time.monotonic()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None
        self.slots: set[str] = set()

    def announce(self, role: str, queues: Sequence[str] = ()) -> None:
        """Appear in `status`, as long-running processes do."""
        self._role = role, list(queues)
        self._start()

    def note_activity(self) -> None:
        self._active_at = time.monotonic()

    @contextmanager
    def holding(self, claimed: Sequence[Page]) -> Iterator[None]:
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
        """For claims that could not even be given back, because the catalog was away."""
        with self._lock:
            self._refunds += claimed

    def count(self, name: str, amount: float = 1, **labels: str) -> None:
        with self._lock:
            self._counts[name, tuple(sorted(labels.items()))] += amount

    def observe(self, name: str, seconds: float, **labels: str) -> None:
        bound = next((str(bound) for bound in BUCKETS_SECONDS if seconds <= bound), "+Inf")
        self.count(f"{name}_bucket", le=bound, **labels)
        self.count(f"{name}_sum", seconds, **labels)

    def close(self) -> None:
        """Give back whatever is still held, so that an interrupted command delays nobody."""
        self._closing.set()
        if self._thread is None and not self._counts:
            return
        with self._lock:
            self._refunds += self._held
            self._held.clear()
        with suppress(OutageError):
            self._save()
            with self._catalog.write() as tx:
                hosts.vacate(tx, self.slots.copy())
                telemetry.sign_off(tx, socket.gethostname(), os.getpid())

    def _start(self) -> None:
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="keeper", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._save()
            except OutageError as error:
                log.warning("cannot renew leases", reason=error.reason, detail=error.detail)
            self._closing.wait(min(self._settings.lease_seconds / 4, _LONGEST_BEAT))

    def _save(self) -> None:
        with self._lock:
            held = dict(self._held)
            refunds, self._refunds = self._refunds, []
            counts, self._counts = self._counts, defaultdict(float)
        try:
            with self._catalog.write() as tx:
                oldest_renewed = time.monotonic() - self._settings.step_seconds
                in_time = [page for page, since in held.items() if since > oldest_renewed]
                leases.renew(tx, in_time, self._settings.lease_seconds)
                for page in refunds:
                    leases.refund(tx, page)
                telemetry.add_counts(tx, counts)
                self._beat(tx, min(held.values(), default=None))
        except OutageError:
            self.refund_later(refunds)
            for (name, labels), amount in counts.items():
                self.count(name, amount, **dict(labels))
            raise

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
