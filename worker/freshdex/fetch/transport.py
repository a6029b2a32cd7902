"""HTTP/1.1 over guarded, kept-alive connections, with the deadline enforced at the socket.

httpx has no option for either, so this drives its connection pool, httpcore, directly.
"""

import ssl
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import httpcore
import httpx

from freshdex.errors import PageError
from freshdex.fetch import guard
from freshdex.fetch.connection import Backend, Proxy, proxy_refusal, within
from freshdex.fetch.deadline import Deadline
from freshdex.fetch.headers import user_agent
from freshdex.reasons import Reason
from freshdex.settings.fetch import FetchSettings

_IDLE_SECONDS = 4  # Apache and Node hang up at 5, and a request must not cross that
_IDLE_CONNECTIONS = 64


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
    proxy: Proxy | None

    @property
    def forwarded(self) -> bool:
        """A proxy is handed plain requests to forward, and asked to tunnel the rest."""
        return self.proxy is not None and not self.tls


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
            permission.covers(host), url.scheme == "https", settings.ca_file, Proxy.of(settings)
        )
        own = {
            "host": url.netloc.decode(),
            "user-agent": user_agent(settings),
            "accept-encoding": "gzip",
        }
        sent = own | {name: value for name, value in headers.items() if name not in own}
        if route.forwarded:
            guard.vet_for_proxy(host, permission, deadline)

        def trace(event: str, _: object) -> None:
            if event == "http11.send_request_body.complete":
                on_sent()

        exchange = self._pool(route).stream(
            method,
            httpcore.URL(
                scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
            ),
            headers=[(name.title(), value.encode()) for name, value in sent.items()],
            content=content,
            extensions={"trace": trace},
        )
        with within(deadline), _explained(host), exchange as response:
            if response.status == 407 and route.forwarded:
                raise proxy_refusal()
            yield Reply(response.status, httpx.Headers(response.headers), response.iter_stream())

    def close(self) -> None:
        with self._lock:
            while self._pools:
                self._pools.popitem()[1].close()

    def _pool(self, route: _Route) -> httpcore.ConnectionPool:
        with self._lock:
            if route not in self._pools:
                self._pools[route] = _open_pool(route)
            return self._pools[route]


def _open_pool(route: _Route) -> httpcore.ConnectionPool:
    backend = Backend(guard.Permission(allow_private=route.any_address), route.proxy)
    forwarder = None
    if route.proxy and route.forwarded:
        login = route.proxy.authorization
        forwarder = httpcore.Proxy(
            route.proxy.url, headers=[("Proxy-Authorization", login)] if login else None
        )
        backend = Backend(guard.ANYWHERE)  # it dials nothing but the proxy
    return httpcore.ConnectionPool(
        ssl_context=_tls_context(route.ca_file) if route.tls else None,
        proxy=forwarder,
        network_backend=backend,
        max_connections=None,  # the host gate does the limiting
        max_keepalive_connections=_IDLE_CONNECTIONS,
        keepalive_expiry=_IDLE_SECONDS,
    )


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
    except httpcore.RemoteProtocolError as error:
        raise PageError(Reason.BAD_RESPONSE, f"{host} sent a broken reply: {error}") from error
    except httpcore.LocalProtocolError as error:  # its text would quote the header's value
        raise PageError(Reason.MISCONFIGURED, "a request header is not valid HTTP") from error
