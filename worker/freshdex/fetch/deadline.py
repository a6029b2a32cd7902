"""One limit for a whole exchange. A timeout on each read would let a dripping server stay."""

import time

from freshdex.errors import PageError
from freshdex.reasons import Reason


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        """Seconds left, always more than none: it raises once the time is up."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.missed()
        return left

    def missed(self) -> PageError:
        return PageError(Reason.TIMEOUT, f"no complete answer within {self._seconds:g} s")
