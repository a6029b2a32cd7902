"""HTTP/1.1 over guarded, kept-alive connections, with the deadline enforced at the socket.

httpx has no option for either, so this drives its connection pool, httpcore, directly.
"""

import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import httpcore
import httpx

from freshdex.errors import PageError
from freshdex.fetch import guard
from freshdex.fetch.credentials import secret
from freshdex.fetch.deadline import Deadline
from freshdex.fetch.headers import user_agent
from freshdex.reasons import Reason
from freshdex.settings.fetch import FetchSettings

_IDLE_SECONDS = 4  # Apache and Node hang up at 5, and a request must not cross that
_IDLE_CONNECTIONS = 64

# A connection outlives its request, so it looks up the deadline of whoever is using it.
_deadline: ContextVar[Deadline] = ContextVar("deadline")


@dataclass(frozen=True, slots=True)
class Reply:
    """A response whose body is still on the wire."""

    status: int
    headers: httpx.Headers
    raw: Iterator[bytes]


@dataclass(frozen=True, slots=True)
class _Route:
    """Requests share connections only if they agree on all of this."""

    any_address: bool
    tls: bool
    ca_file: str | None
    proxy: str | None
    proxy_auth_env: str | None


def parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, UnicodeError) as error:
        raise PageError(Reason.INVALID_URL, f"the address cannot be read: {error}") from error
    port_exists = url.port is None or 0 < url.port < 65536
    if url.scheme not in ("http", "https") or not url.raw_host or not port_exists:
        raise PageError(Reason.INVALID_URL, "the address is not http(s)://host[:port]/path")
    return url


class Transport:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pools: dict[_Route, httpcore.ConnectionPool] = {}

    @contextmanager
    def send(
        self,
        method: str,
        url: httpx.URL,
        headers: Mapping[str, str],
        content: bytes | None = None,
        *,
        permission: guard.Permission,
        settings: FetchSettings,
        deadline: Deadline,
        on_sent: Callable[[], None] = lambda: None,
    ) -> Iterator[Reply]:
        """Make one request. Faults, also those met in reading the body, become `PageError`."""
        host = url.raw_host.decode()
        route = _Route(
            any_address=permission.covers(host),
            tls=url.scheme == "https",
            ca_file=settings.ca_file,
            proxy=settings.proxy,
            proxy_auth_env=settings.proxy_auth_env,
        )
        if route.proxy and not route.any_address:
            guard.vet(host, permission, deadline)  # the proxy dials, so this is all we can do

        def trace(event: str, info: dict[str, Any]) -> None:
            nonlocal tunnelling
            if event == "http11.send_request_body.started":
                tunnelling = info["request"].method == b"CONNECT"
            elif event == "http11.send_request_body.complete" and not tunnelling:
                on_sent()

        tunnelling = False
        own = {
            "host": url.netloc.decode(),
            "user-agent": user_agent(settings),
            "accept-encoding": "gzip",
        }
        sent = own | {name: value for name, value in headers.items() if name not in own}
        token = _deadline.set(deadline)
        try:
            with (
                _explained(host),
                self._pool(route).stream(
                    method,
                    httpcore.URL(
                        scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
                    ),
                    headers=[(name.title(), value.encode()) for name, value in sent.items()],
                    content=content,
                    extensions={"trace": trace},
                ) as response,
            ):
                if response.status == 407 and route.proxy:
                    raise httpcore.ProxyError("407 Proxy Authentication Required")
                yield Reply(
                    response.status, httpx.Headers(response.headers), response.iter_stream()
                )
        finally:
            _deadline.reset(token)

    def close(self) -> None:
        with self._lock:
            while self._pools:
                self._pools.popitem()[1].close()

    def _pool(self, route: _Route) -> httpcore.ConnectionPool:
        with self._lock:
            if route not in self._pools:
                unguarded = route.any_address or route.proxy is not None
                self._pools[route] = httpcore.ConnectionPool(
                    ssl_context=_tls_context(route.ca_file) if route.tls else None,
                    proxy=_proxy(route),
                    max_connections=None,  # the host gate does the limiting
                    max_keepalive_connections=_IDLE_CONNECTIONS,
                    keepalive_expiry=_IDLE_SECONDS,
                    network_backend=_Backend(guard.Permission(allow_private=unguarded)),
                )
            return self._pools[route]


def _proxy(route: _Route) -> httpcore.Proxy | None:
    if route.proxy is None:
        return None
    if route.proxy_auth_env is None:
        return httpcore.Proxy(route.proxy)
    user, _, password = secret(route.proxy_auth_env, "proxy_auth_env").partition(":")
    return httpcore.Proxy(route.proxy, auth=(user, password))


@cache
def _tls_context(ca_file: str | None) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    if ca_file:
        try:
            context.load_verify_locations(Path(ca_file).expanduser())
        except ssl.SSLError as error:
            detail = f"fetch.ca_file: {ca_file} must be PEM certificates, saved as ASCII or UTF-8"
            raise PageError(Reason.MISCONFIGURED, detail) from error
        except OSError as error:
            detail = f"fetch.ca_file: cannot read {ca_file}: {error.strerror}"
            raise PageError(Reason.MISCONFIGURED, detail) from error
    return context


@contextmanager
def _explained(host: str) -> Iterator[None]:
    try:
        yield
    except httpcore.ProxyError as error:
        if str(error).startswith("407"):
            detail = "the proxy wants other credentials; see fetch.proxy_auth_env"
            raise PageError(Reason.MISCONFIGURED, detail) from error
        detail = f"the proxy did not connect to {host}: {error}"
        raise PageError(Reason.CONNECTION_FAILED, detail) from error
    except httpcore.RemoteProtocolError as error:
        raise PageError(Reason.BAD_RESPONSE, f"{host} sent a broken reply: {error}") from error
    except httpcore.LocalProtocolError as error:  # its text would quote the header's value
        raise PageError(Reason.MISCONFIGURED, "a request header is not valid HTTP") from error


class _Backend(httpcore.NetworkBackend):
    def __init__(self, permission: guard.Permission) -> None:
        self._permission = permission

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        return _Stream(guard.connect(host, port, self._permission, _deadline.get()), host)


class _Stream(httpcore.NetworkStream):
    """A socket that gives each operation only what is left of the deadline."""

    def __init__(self, connection: socket.socket, host: str) -> None:
        self._socket = connection
        self._host = host

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with self._in_time():
            return self._socket.recv(max_bytes)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if buffer:
            with self._in_time():
                self._socket.sendall(buffer)

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        with self._in_time():
            try:
                self._socket = ssl_context.wrap_socket(
                    self._socket, server_hostname=server_hostname
                )
            except ssl.SSLEOFError:
                raise  # a hang-up, which may pass
            except ssl.SSLError as error:
                why = getattr(error, "verify_message", None) or error.reason
                raise PageError(Reason.TLS_FAILED, f"{server_hostname}: {why}") from error
        return self

    def close(self) -> None:
        self._socket.close()

    def get_extra_info(self, info: str) -> bool | None:
        if info != "is_readable":  # how the pool learns that an idle connection was closed
            return None
        if self._socket.fileno() < 0:
            return True
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(0))

    @contextmanager
    def _in_time(self) -> Iterator[None]:
        deadline = _deadline.get()
        try:
            self._socket.settimeout(deadline.remaining())
            yield
        except TimeoutError as error:
            raise deadline.missed() from error
        except OSError as error:
            detail = f"the connection to {self._host} broke: {error.strerror or error}"
            raise PageError(Reason.CONNECTION_FAILED, detail) from error
