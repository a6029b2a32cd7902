"""A client for `freshdex serve`, so that another program can say "this page changed"."""

from dataclasses import dataclass
from typing import Any, Self

import httpx

_TIMEOUT_SECONDS = 30


class ClientError(Exception):
    """The call failed. `status` is the HTTP status, or None if no answer came."""

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.status = status


class NotApproved(ClientError):
    """No source approves one of the URLs. Only the operator can widen a scope."""


class Unavailable(ClientError):
    """The server is away or overloaded. Every call is safe to repeat."""


class _Unknown(ClientError):
    """The catalog has no such page."""


@dataclass(frozen=True, slots=True)
class Page:
    url: str
    state: str
    """`new`, `indexed`, `rejected`, `failed` or `removed`."""
    reason: str | None
    """Why the last attempt did not simply index the page."""
    versions: tuple[dict[str, Any], ...]
    """Its history, as `freshdex explain --json` gives it."""


class Client:
    """The HTTP API at `base_url`. `token` is the server's `FRESHDEX_API_TOKEN`, if it has one."""

    def __init__(self, base_url: str, token: str | None = None) -> None:
        if not base_url.lower().startswith(("http://", "https://")):
            raise ValueError("base_url must start with http:// or https://")
        token = (token or "").strip()  # one read from a file ends in a newline
        if not (token.isascii() and token.isprintable()):
            raise ValueError("token must be one line of ASCII text")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(base_url=base_url, headers=headers, timeout=_TIMEOUT_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def changed(self, *urls: str) -> tuple[str, ...]:
        """Have up to 1,000 pages checked soon: new, edited or deleted. Returns them normalized."""
        if not urls:
            return ()
        return tuple(self._call("POST", ("accepted",), json={"urls": urls})["accepted"])

    def page(self, url: str) -> Page | None:
        """What Freshdex knows of a page, or None if it has never heard of it."""
        try:
            found = self._call("GET", ("url", "state"), params={"url": url})
        except _Unknown:
            return None
        versions = tuple(found.get("versions", ()))
        return Page(found["url"], found["state"], found.get("reason"), versions)

    def _call(self, method: str, expected: tuple[str, ...], **request: Any) -> dict[str, Any]:
        try:
            response = self._http.request(method, "/v1/pages", **request)
        except httpx.RequestError as error:
            raise Unavailable(f"No answer ({error}): is `freshdex serve` running?") from error
        try:
            body = response.json()
        except ValueError:
            body = None
        body = body if isinstance(body, dict) else {}
        if response.is_success and all(key in body for key in expected):
            return body
        status = response.status_code
        # A proxy's refusal, or the 404 of a wrong path, says nothing about the page.
        ours = body.get("detail") not in (None, httpx.codes.get_reason_phrase(status))
        detail = str(body["detail"]) if ours else f"Unexpected HTTP {status}: check base_url"
        if ours and status == httpx.codes.FORBIDDEN:
            raise NotApproved(detail, status)
        if ours and status == httpx.codes.NOT_FOUND:
            raise _Unknown(detail, status)
        if status == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            raise Unavailable(detail, status)
        raise ClientError(detail, status)
