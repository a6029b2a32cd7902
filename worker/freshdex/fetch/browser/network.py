"""A rendered page's only network: its requests and WebSockets, through the guarded transport."""

import asyncio
import socket
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

import httpx
from playwright.async_api import WebSocketRoute

from freshdex.background import in_background
from freshdex.errors import PageError
from freshdex.fetch.address_guard import Permission
from freshdex.fetch.body import read_body
from freshdex.fetch.connection import Proxy, open_socket
from freshdex.fetch.deadline import Deadline
from freshdex.fetch.exchange import Request
from freshdex.fetch.headers import source_headers
from freshdex.fetch.transport import Transport, parse_url
from freshdex.settings.fetch import FetchSettings

_FRAMING = frozenset({"connection", "content-length", "transfer-encoding"})
_PIECE = 1 << 16
_BROKEN = (OSError, ValueError, EOFError, asyncio.LimitOverrunError, PageError)


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    headers: list[tuple[str, str]]  # lower-case names; each cookie has its own
    body: bytes


@dataclass(frozen=True, slots=True)
class Network:
    transport: Transport
    page: Request
    settings: FetchSettings

    @property
    def limit(self) -> int:
        return self.page.max_bytes or self.settings.max_bytes

    def is_same_origin(self, url: httpx.URL) -> bool:
        own = parse_url(self.page.url)
        return (url.scheme, url.netloc) == (own.scheme, own.netloc)

    def fetch(
        self,
        method: str,
        url: httpx.URL,
        headers: Mapping[str, str],
        content: bytes | None,
        deadline: Deadline,
    ) -> Answer:
        """Make one request. Chromium asks again for a redirect's target, which is checked anew."""
        sent = {name.lower(): value for name, value in headers.items()}
        sent = {name: value for name, value in sent.items() if name not in _FRAMING}
        if self.page.own_origin and self.is_same_origin(url):
            sent |= source_headers(self.settings)
        with self.transport.send(
            method,
            url,
            sent,
            content,
            permission=self._permission(),
            settings=self.settings,
            deadline=deadline,
        ) as reply:
            return Answer(reply.status, reply.headers.multi_items(), read_body(reply, self.limit))

    def connect(self, host: str, port: int, deadline: Deadline) -> socket.socket:
        return open_socket(host, port, self._permission(), Proxy.of(self.settings), deadline)

    def _permission(self) -> Permission:
        return Permission(self.page.allow_private, self.page.trusted_hosts)


class Tunnel:
    """The proxy that is a tab's only route out. It relays WebSockets and refuses the rest.

    WebSockets cannot be intercepted as requests can. Whatever else escapes interception, such as
    a pop-up, a prefetch or Chromium's calls home, ends here too.
    """

    def __init__(self, network: Network, deadline: Deadline) -> None:
        self._network = network
        self._deadline = deadline
        self._allowed: set[tuple[str | None, int | None]] = set()
        self._relays: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        for relay in self._relays:
            relay.cancel()

    def allow(self, websocket: WebSocketRoute) -> None:
        """Let the page open this WebSocket, if the address guard agrees when it does."""
        url = urlsplit(websocket.url)
        self._allowed.add((url.hostname, url.port or (443 if url.scheme == "wss" else 80)))
        websocket.connect_to_server()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        relay = asyncio.create_task(self._relay(reader, writer))
        self._relays.add(relay)
        relay.add_done_callback(self._relays.discard)

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(*_BROKEN):
            method, target, _ = (await reader.readuntil(b"\r\n\r\n")).decode().split(" ", 2)
            address = urlsplit("//" + target)
            host, port = address.hostname or "", address.port or 0
            if method != "CONNECT" or (host, port) not in self._allowed:
                return
            opening = in_background(lambda: self._network.connect(host, port, self._deadline))
            far_reader, far_writer = await asyncio.open_connection(
                sock=await asyncio.wrap_future(opening)
            )
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        left = self._network.limit
        with closing(writer), suppress(OSError):
            while left > 0 and (piece := await reader.read(_PIECE)):
                left -= len(piece)
                writer.write(piece)
                await writer.drain()
