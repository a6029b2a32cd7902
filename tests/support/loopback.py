"""An HTTP server on a free loopback port, for as long as a `with` block lasts."""

import sys
import threading
from http.server import ThreadingHTTPServer


class Loopback:
    """The handler finds this object as `self.server.owner`."""

    def __init__(self, handler, port=0):
        self._server = _Server(("127.0.0.1", port), handler)
        self._server.owner = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # broken connections are part of the tests
            super().handle_error(request, client_address)
