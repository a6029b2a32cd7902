"""What every request must pass before a route sees it, and the headers of every answer."""

import base64
import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from freshdex.errors import UsageError
from freshdex.settings.root import Settings

MAX_BODY_BYTES = 1 << 20

_TOO_LARGE = f"The body is over {MAX_BODY_BYTES:,} bytes. Send the URLs in several requests."
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Freshdex", Bearer realm="Freshdex"'}
_HEADERS = {
    # No script of any kind, so crawled markup could do nothing even if it escaped a template.
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "private, no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def token_of(settings: Settings) -> str | None:
    if settings.api_token is None:
        return None
    token = settings.api_token.get_secret_value().strip()  # one read from a file ends in a newline
    if not (token and token.isascii() and token.isprintable()):
        raise UsageError("FRESHDEX_API_TOKEN must be one line of ASCII text. Choose another.")
    return token


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def bounded() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        try:
            self._check(scope["path"], Headers(scope=scope))
        except HTTPException as refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        return await app(scope, bounded, stamped)

    def _check(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        # A web page can point a name of its own at 127.0.0.1, but cannot know a token.
        if self._token is None and not _is_loopback(host):
            raise HTTPException(
                400, "Use localhost or 127.0.0.1: other host names need FRESHDEX_API_TOKEN set."
            )
        if (origin := headers.get("origin")) and origin.lower().partition("://")[2] != host:
            raise HTTPException(400, "Pages of other origins may not call. Call from a server.")
        if self._token and path != "/healthz":
            given = _credential(headers.get("authorization", ""))
            if not hmac.compare_digest(given, self._token.encode()):
                raise HTTPException(
                    401,
                    "Give the server's FRESHDEX_API_TOKEN as a bearer token, or as the password "
                    "with any user name.",
                    _CHALLENGE,
                )
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def _credential(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.strip().encode()
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
