"""Refusing a page that would cause too much work. Each stage has its own limits."""

from freshdex.errors import PageError
from freshdex.reasons import Reason


def enforce(count: int, limit: int, what: str, reason: Reason = Reason.TOO_COMPLEX) -> None:
    if count > limit:
        raise PageError(reason, f"the page has more than {limit:,} {what}")
