"""The HTTP client that the chat, embedding and reranking clients share."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

import httpx

from freshdex.background import in_background
from freshdex.errors import UsageError
from freshdex.retrying import TryAgain, retry_after, with_retries
from freshdex_producers.owner import is_loopback

KEY_REFUSED = (401, 403)
INPUT_REFUSED = (400, 413, 422)
_LARGEST_TIMED_REPLY = 1 << 22
_TOO_SLOW = "timed out"


class NoAnswer(Exception):
    """A request got no response. The message names the kind of failure, and holds no key."""


class Retries(NamedTuple):
    """When to send a request again. A failed connection is retried too, but a timeout is not."""

    is_retryable: Callable[[httpx.Response], bool]
    tries: int
    first_wait: float
    patience: float


_ONE_TRY = Retries(lambda _: False, tries=1, first_wait=0, patience=0)


class ModelServer:
    """A thread-safe client that posts JSON to one URL and keeps its key out of error messages."""

    def __init__(self, url: str, key: str, *, timeout: float) -> None:
        self.address = url.partition("?")[0]  # for messages: the query may hold a secret
        self._url = url
        self._key = key
        self._timeout = timeout
        parsed = httpx.URL(url)
        # A proxy cannot reach this machine's loopback, and would see the key and the text.
        is_local = parsed.scheme == "http" and is_loopback(parsed.host)
        try:
            self.client = httpx.Client(timeout=timeout, trust_env=not is_local)
        except (ValueError, ImportError, OSError, httpx.InvalidURL):  # which may quote a password
            raise UsageError(
                f"Cannot reach {self.address} with this environment. HTTPS_PROXY, HTTP_PROXY and "
                "ALL_PROXY must be http(s) addresses, and SSL_CERT_FILE a file of certificates."
            ) from None
        if key:
            self.client.headers["Authorization"] = f"Bearer {key}"
        if key and "api-version" in parsed.params:  # Azure takes a key here, and a token above
            self.client.headers["api-key"] = key

    def post(
        self, body: object, retries: Retries = _ONE_TRY, *, timeout: float | None = None
    ) -> httpx.Response:
        """Return the last response, whatever its status, or raise `NoAnswer` if none came."""
        seconds = timeout or self._timeout
        return _retried(lambda: self.client.post(self._url, json=body, timeout=seconds), retries)

    def post_by(self, deadline: float, body: object, retries: Retries) -> httpx.Response:
        """Post, and return or raise by a time on the monotonic clock, however the server stalls."""
        seconds = deadline - time.monotonic()
        retries = retries._replace(patience=seconds)
        # httpx times each read alone, and a lookup of the host not at all.
        reply = in_background(lambda: _retried(lambda: self._send_by(deadline, body), retries))
        try:
            return reply.result(seconds)
        except TimeoutError:
            raise NoAnswer(_TOO_SLOW) from None

    def _send_by(self, deadline: float, body: object) -> httpx.Response:
        """Make one request, and hang up at the deadline, so that the server stops working on it."""
        if (seconds := deadline - time.monotonic()) <= 0:
            raise NoAnswer(_TOO_SLOW)
        raw = bytearray()
        with self.client.stream("POST", self._url, json=body, timeout=seconds) as reply:
            for piece in reply.iter_raw():
                raw += piece
                if time.monotonic() > deadline:
                    raise NoAnswer(_TOO_SLOW)
                if len(raw) > _LARGEST_TIMED_REPLY:
                    raise NoAnswer("its reply was too long")
        return httpx.Response(
            reply.status_code, headers=reply.headers, content=bytes(raw), request=reply.request
        )

    def describe(self, response: httpx.Response, max_chars: int) -> str:
        """Return an error response's status and the start of its body, as one line."""
        status = f"{self.address} answered {response.status_code}"
        # A server that refuses a key may quote part of it, which no replacement would catch.
        if response.status_code in KEY_REFUSED:
            return status
        return f"{status}: {' '.join(self.redact(response.text).split())[:max_chars]}"

    def redact(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def close(self) -> None:
        self.client.close()


def _retried(send: Callable[[], httpx.Response], retries: Retries) -> httpx.Response:
    is_retryable, tries, first_wait, patience = retries

    def attempt() -> httpx.Response:
        try:
            response = send()
        except httpx.RequestError as fault:
            error = NoAnswer(type(fault).__name__)
            timed_out = isinstance(fault, httpx.TimeoutException)
            raise (error if timed_out else TryAgain(error)) from None
        if is_retryable(response):
            failure = httpx.HTTPStatusError("", request=response.request, response=response)
            raise TryAgain(failure, retry_after(response.headers))
        return response

    try:
        return with_retries(attempt, tries=tries, first_wait=first_wait, patience=patience)
    except httpx.HTTPStatusError as last:
        return last.response


def route_url(base: httpx.URL, route: str) -> str:
    """Return `base` with `route` at the end of its path, unless it is already there."""
    return str(base.copy_with(path=base.path.rstrip("/").removesuffix(route) + route))


def read_key(variable: str | None, table: str) -> str:
    """Return the API key in the environment variable that `table`.api_key_env names, if any."""
    if variable is None:
        return ""
    key = os.environ.get(variable, "").strip()
    if not key:
        raise UsageError(f"Set {variable}: `{table}.api_key_env` says that it holds the key.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds characters that no key has. Copy the key again.")
    return key
