"""Loopback servers for what `Site` is too well-behaved to do, and a make-believe internet."""

import hashlib
import re
import socket
import socketserver
import threading
from base64 import b64encode
from contextlib import suppress
from urllib.parse import urlsplit

PUBLIC = "93.184.216.34"  # only ever given to the stand-in dialler


class Wire:
    """Calls `answer(connection, head)` for each request, and sends the bytes that it returns."""

    def __init__(self, answer, tls=None, keep_alive=False):
        self.heads = []
        self.connections = 0
        wire = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                wire.connections += 1
                with suppress(OSError):
                    peer = tls.wrap_socket(self.request, server_side=True) if tls else self.request
                    with peer:
                        while head := read_head(peer):
                            wire.heads.append(head)
                            peer.sendall(answer(peer, head) if callable(answer) else answer)
                            if not keep_alive:
                                break

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def read_head(peer):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        if not (byte := peer.recv(1)):
            return ""
        head += byte
    return head.decode("latin-1")


def ok(body=b"hello", *headers):
    lines = ["HTTP/1.1 200 OK", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + body


def proxy_to(port, login=None):
    """A stand-in proxy, which takes every request to one loopback port whatever it names."""

    def answer(peer, head):
        if login and f"Basic {b64encode(login.encode()).decode()}" not in head:
            return b"HTTP/1.1 407 Log in\r\nContent-Length: 0\r\n\r\n"
        method, target, rest = head.split(" ", 2)
        with socket.create_connection(("127.0.0.1", port)) as far:
            if method == "CONNECT":
                peer.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
                threading.Thread(target=_copy, args=(peer, far), daemon=True).start()
            else:
                far.sendall(f"{method} {urlsplit(target).path} {rest}".encode())
            _copy(far, peer)
        return b""

    return Wire(answer)


def websocket_saying(text):
    def answer(peer, head):
        key = re.search(r"(?i)sec-websocket-key: (\S+)", head)[1]
        accept = hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
        peer.sendall(
            b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Accept: %b\r\n\r\n\x81%c%b"
            % (b64encode(accept), len(text), text.encode())
        )
        peer.recv(1)
        return b""

    return Wire(answer)


def _copy(source, sink):
    with suppress(OSError):
        while piece := source.recv(65536):
            sink.sendall(piece)


class Internet:
    """Stands in for the resolver and the dialler. It connects only to a test's own servers."""

    def __init__(self):
        self.names = {}  # to a list of addresses, or a function that returns one
        self.ports = set()
        self.dead = set()
        self.dialled = []

    def host(self, name, server, *addresses):
        """Give a running server a name, and return its origin under that name."""
        url = urlsplit(getattr(server, "origin", None) or server.url)
        self.names[name] = list(addresses or [PUBLIC])
        self.ports.add(url.port)
        return f"{url.scheme}://{name}:{url.port}"

    def resolve(self, name):
        if name not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        answer = self.names[name]
        return answer() if callable(answer) else answer

    def dial(self, address, port, timeout):
        self.dialled.append(address)
        if port not in self.ports or address in self.dead:
            raise ConnectionRefusedError(111, "Connection refused")
        return socket.create_connection(("127.0.0.1", port), timeout)
