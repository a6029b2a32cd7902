"""A circuit breaker, so that a service that is down does not cost every caller its timeout."""

import math
import threading
import time


class Breaker:
    """After a failure, refuses calls for `rest_seconds`, and then lets one through as a trial."""

    def __init__(self, rest_seconds: float) -> None:
        self.rest_seconds = rest_seconds
        self._lock = threading.Lock()
        self._failed_at: float | None = None

    def admits(self, call_seconds: float) -> bool:
        """Return whether to make a call that may take this long."""
        with self._lock:
            if self._failed_at is None:
                return True
            if time.monotonic() < self._failed_at + self.rest_seconds:
                return False
            self._failed_at = time.monotonic() + call_seconds  # unless the trial succeeds
            return True

    def cancelled(self) -> None:
        """Note that an admitted call was not made, so that the next caller gets its trial."""
        with self._lock:
            if self._failed_at is not None and self._failed_at > time.monotonic():
                self._failed_at = -math.inf

    def failed(self) -> None:
        self._failed_at = time.monotonic()

    def succeeded(self) -> None:
        self._failed_at = None
