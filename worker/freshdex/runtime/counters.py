"""Counters and histograms that a process adds up in memory until it saves them to the catalog."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from freshdex.catalog.admin.telemetry import Series

BUCKETS_SECONDS = (0.05, 0.25, 1, 5, 30, 120, 600, 3600)


class Counters:
    """Thread-safe counts. It is true while it has any."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: dict[Series, float] = defaultdict(float)

    def __bool__(self) -> bool:
        return bool(self._counts)

    def count(self, name: str, amount: float = 1, **labels: str) -> None:
        with self._lock:
            self._counts[name, tuple(sorted(labels.items()))] += amount

    def observe(self, name: str, seconds: float, **labels: str) -> None:
        bound = next((str(bound) for bound in BUCKETS_SECONDS if seconds <= bound), "+Inf")
        self.count(f"{name}_bucket", 1, le=bound, **labels)
        self.count(f"{name}_sum", seconds, **labels)

    @contextmanager
    def taken(self) -> Iterator[Mapping[Series, float]]:
        """Take the counts out to save them, and put them back if the block fails."""
        with self._lock:
            counts, self._counts = self._counts, defaultdict(float)
        try:
            yield counts
        except Exception:
            for (name, labels), amount in counts.items():
                self.count(name, amount, **dict(labels))
            raise
