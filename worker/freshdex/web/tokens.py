"""Who is calling."""

import base64
import hmac
import secrets

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from freshdex.access import ANYBODY, Access
from freshdex.catalog import tokens
from freshdex.errors import UsageError
from freshdex.runtime import Runtime
from freshdex.settings.root import Settings

SIGN_IN = "/sign-in"


class Tokens:
    """FRESHDEX_API_TOKEN, and the catalog's. Those are looked up each time, to be revocable."""

    def __init__(self, runtime: Runtime) -> None:
        self._catalog = runtime.catalog
        self._operators = _operators_token(runtime.settings)
        # It never goes back, even if the catalog does.
        self.required = self._operators is not None
        # Where no token is set, any user of the machine may read, but to change takes this.
        self._key = secrets.token_urlsafe(24)
        self._access_by_catalog("")

    @property
    def sign_in_path(self) -> str | None:
        return None if self.required else f"{SIGN_IN}?key={self._key}"

    def signs_in(self, key: str) -> bool:
        return not self.required and hmac.compare_digest(key.encode(), self._key.encode())

    async def access(self, request: Request) -> Access | None:
        """None if the request does not admit its sender."""
        given = _credential(request.headers.get("authorization", ""))
        if self._operators and hmac.compare_digest(given, self._operators.encode()):
            return Access(name="FRESHDEX_API_TOKEN")
        if self.required and not given:
            return None
        access = await run_in_threadpool(self._access_by_catalog, given.decode("latin-1"))
        signed_in = self.signs_in(request.cookies.get(cookie_name(request), ""))
        return Access(name="the sign-in link") if signed_in else access

    def _access_by_catalog(self, given: str) -> Access | None:
        with self._catalog.read() as tx:
            if token := given and tokens.by_secret(tx, given):
                self.required = True
                return token.access
            self.required = self.required or tokens.any_was_made(tx)
        return None if self.required else ANYBODY


def cookie_name(request: Request) -> str:
    """Servers on one host share their cookies."""
    return f"freshdex-{request.scope['server'][1]}"


def _operators_token(settings: Settings) -> str | None:
    if settings.api_token is None:
        return None
    token = settings.api_token.get_secret_value().strip()  # one read from a file ends in a newline
    if not (token and token.isascii() and token.isprintable()):
        raise UsageError("FRESHDEX_API_TOKEN must be one line of ASCII text. Choose another.")
    return token


def _credential(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.strip().encode()
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else b""
    except ValueError:
        return b""
