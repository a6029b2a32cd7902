"""Sends a request the way that it asks to go."""

import threading
from typing import TYPE_CHECKING

from freshdex.errors import PageError
from freshdex.fetch.credentials import redact
from freshdex.fetch.exchange import Request, Response, Via
from freshdex.settings.fetch import FetchSettings

if TYPE_CHECKING:
    from freshdex.fetch.transport import Transport

BROWSER_WAIT_SECONDS = 60  # for Chromium to start and to have a tab free


def time_limit(via: Via, settings: FetchSettings) -> float:
    """The longest that `Fetcher.get` can take, in seconds."""
    match via:
        case "http":
            return settings.timeout_seconds
        case "browser":  # the document and its rendering have a deadline each
            return 2 * settings.timeout_seconds + BROWSER_WAIT_SECONDS
        case "scrapeless" | "nstdata":
            return settings.vendor_timeout_seconds


class Fetcher:
    """One for each process, shared by its threads. It loads nothing before the first request."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._transport: Transport | None = None

    def get(self, request: Request, settings: FetchSettings) -> Response:
        """One hop. Any status is a `Response`; a fault is a `PageError` that holds no secret."""
        try:
            return self._get(request, settings)
        except PageError as error:
            reason, detail, wait = error.reason, error.detail, error.retry_after
        # Raised out here so that it has no cause: servers quote what they were sent.
        raise PageError(reason, redact(detail, settings), retry_after=wait)

    def close(self) -> None:
        with self._lock:
            transport, self._transport = self._transport, None
        if transport:
            transport.close()

    def _get(self, request: Request, settings: FetchSettings) -> Response:
        from freshdex.fetch import plain
        from freshdex.fetch.transport import Transport

        with self._lock:
            transport = self._transport = self._transport or Transport()
        return plain.get(transport, request, settings)
