"""One time limit for a whole request, since a timeout on each read never stops a slow trickle."""

import time

from freshdex.errors import PageError
from freshdex.reasons import Reason
from freshdex.settings.fetch import FetchSettings

_BROWSER_WAIT_SECONDS = 60  # for Chromium to start and to have a tab free


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.restart()

    def restart(self) -> None:
        self._end = time.monotonic() + self._seconds

    def remaining(self) -> float:
        """Return the seconds left. Raises `PageError` once the time is up."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.missed()
        return left

    def allows(self, seconds: float) -> bool:
        return time.monotonic() + seconds < self._end

    def missed(self) -> PageError:
        return PageError(Reason.TIMEOUT, f"no complete answer within {self._seconds:g} s")


def rendering_limit(settings: FetchSettings) -> float:
    """Return the seconds that a document may spend in the browser after it has arrived."""
    return _BROWSER_WAIT_SECONDS + settings.timeout_seconds
