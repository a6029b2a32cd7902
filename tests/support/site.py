"""A loopback web site that tests can edit while it runs, and that logs what it is asked."""

import hashlib
import mimetypes
import socket
import struct
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import Loopback


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Visit:
    path: str
    headers: dict
    at: float  # when the kernel received it, to some 10 ms: a busy server does not make this late
    in_flight: int
    status: int = 0


def redirect(location, status=301):
    return Reply(status=status, headers={"Location": location})


def article(title, *paragraphs, links=(), head=""):
    """A small page with a section for each paragraph, and links in a menu."""
    menu = "".join(f'<a href="{link}">{link}</a> ' for link in links)
    sections = "".join(
        f'<h2 id="part-{number}">Part {number}</h2><p>{text}</p>'
        for number, text in enumerate(paragraphs or [f"All there is to say about {title}."], 1)
    )
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>{head}'
        f"</head><body><nav>{menu}</nav><main><h1>{title}</h1>{sections}</main></body></html>"
    )


class Site(Loopback):
    """`pages` maps a path to text, bytes, a `Reply`, or a function from a `Visit` to one."""

    def __init__(self, pages=None):
        self.pages = dict(pages or {})
        self.fallback = Reply("Not found", 404)
        self.visits = []
        self._in_flight = 0
        self._lock = threading.Lock()
        super().__init__(_Handler)

    def url(self, path):
        return self.origin + path

    def paths(self):
        """The paths asked for so far, robots.txt aside."""
        return [visit.path for visit in self.visits if visit.path != "/robots.txt"]

    def arrivals(self):
        """In order, which the log need not be."""
        return sorted(visit.at for visit in self.visits)

    def answer(self, path, headers, arrived):
        with self._lock:
            self._in_flight += 1
            visit = Visit(path, headers, arrived, self._in_flight)
            self.visits.append(visit)
        try:
            reply = self.pages.get(path, self.fallback)
            reply = reply(visit) if callable(reply) else reply
            reply = reply if isinstance(reply, Reply) else Reply(reply)
            time.sleep(reply.delay)
        finally:
            with self._lock:
                self._in_flight -= 1
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        sent = {
            "Content-Type": mimetypes.guess_type(path.partition("?")[0])[0] or "text/html",
            "ETag": f'"{hashlib.sha256(body).hexdigest()[:16]}"',
        } | reply.headers
        unchanged = sent["ETag"] and headers.get("if-none-match") == sent["ETag"]
        visit.status = 304 if reply.status == 200 and unchanged else reply.status
        return visit.status, sent, b"" if visit.status == 304 else body


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        asked = {name.lower(): value for name, value in self.headers.items()}
        status, headers, body = self.server.owner.answer(self.path, asked, self.arrival())
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def arrival(self):
        if not hasattr(socket, "TCP_INFO"):
            return time.monotonic()
        while True:
            asked = time.monotonic()
            info = self.connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 56)
            if time.monotonic() - asked < 0.01:  # or this thread was held up between the clocks
                (last_data_received_ms,) = struct.unpack_from("I", info, 52)
                return asked - last_data_received_ms / 1000

    def log_message(self, *_):
        pass
