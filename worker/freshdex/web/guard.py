"""What every request must pass before a route sees it, and the headers of every answer."""

import math
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from freshdex.access import Access
from freshdex.errors import OutageError
from freshdex.runtime import Runtime
from freshdex.web.problems import RETRY, problem
from freshdex.web.rendering import REFUSAL_STYLE_HASH
from freshdex.web.tokens import Tokens

MAX_BODY_BYTES = 1 << 20
DOCUMENTS = "/v1/documents"  # whose route knows the limit of each source

_TOO_LARGE = f"The body is over {MAX_BODY_BYTES:,} bytes. Send the URLs in several requests."
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Freshdex", Bearer realm="Freshdex"'}
_HEADERS = {
    # No script of any kind, so crawled markup could do nothing even if it escaped a template.
    "Content-Security-Policy": (
        f"default-src 'none'; style-src 'self' '{REFUSAL_STYLE_HASH}'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "private, no-cache",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under `no-referrer`, a form's own origin would be null
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Routes get the runtime from here alone, as the request's token has it."""

    def __init__(self, app: ASGIApp, runtime: Runtime, tokens: Tokens) -> None:
        self._app = app
        self._runtime = runtime
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received, limit = 0, math.inf if scope["path"] == DOCUMENTS else MAX_BODY_BYTES

        async def bounded() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        try:
            await self._admit(scope, limit)
        except HTTPException as refusal:
            app = problem(Request(scope), refusal.status_code, refusal.detail, refusal.headers)
        return await app(scope, bounded, stamped)

    async def _admit(self, scope: Scope, limit: float) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if (origin := headers.get("origin")) and origin.lower().partition("://")[2] != host:
            raise HTTPException(400, "Pages of other origins may not call. Call from a server.")
        access = None if scope["path"] == "/healthz" else await self._access(Request(scope))
        # A web page can point a name of its own at 127.0.0.1, but cannot know a token.
        if not (self._tokens.required or _is_loopback(host)):
            raise HTTPException(
                400, "Use localhost or 127.0.0.1: other host names need FRESHDEX_API_TOKEN set."
            )
        if int(headers.get("content-length", 0)) > limit:
            raise HTTPException(413, _TOO_LARGE)
        if access:
            scope.setdefault("state", {})["runtime"] = self._runtime.limited_to(access)

    async def _access(self, request: Request) -> Access:
        try:
            access = await self._tokens.access(request)
        except OutageError as error:
            # The detail says where the database is, and the caller is not known yet.
            away = f"The catalog is away. {error.reason.remedy}"
            raise HTTPException(503, away, RETRY) from None
        if access is None:
            raise HTTPException(
                401,
                "Give FRESHDEX_API_TOKEN or a token from `freshdex tokens create` as a bearer "
                "token, or as the password with any user name.",
                _CHALLENGE,
            )
        return access


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
