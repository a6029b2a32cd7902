"""Times as text: printing one, and parsing one that a user typed."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from freshdex.errors import UsageError
from freshdex_producers.sources import seconds_in

# How the inspector writes an age.
_AGO = re.compile(r"(\d{1,9}) (second|minute|hour|day|week)s? ago", re.IGNORECASE)


def rfc3339(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_time(written: str, now: float) -> float:
    """Return the Unix time meant by an RFC 3339 timestamp, or by an age such as `2h`.

    The inspector's own forms, `2026-01-31 09:00:00 UTC` and `2 hours ago`, are taken too.
    """
    written = " ".join(written.split())
    if age := _AGO.fullmatch(written):
        written = age[1] + age[2][0].lower()
    if written[-1:].isalpha():  # a bare number could be a year, or seconds since 1970
        with suppress(ValueError):
            return max(now - seconds_in(written), 0)
    try:
        then = datetime.fromisoformat(re.sub(" ?UTC$", "Z", written.upper()))
    except ValueError:
        raise UsageError(
            f"{written!r} is not a time. Write one such as {rfc3339(now)}, or an age such as 2h."
        ) from None
    if then.tzinfo is None:
        raise UsageError(f"{written!r} has no time zone. Write it as in {then:%Y-%m-%dT%H:%M:%S}Z.")
    return then.timestamp()
