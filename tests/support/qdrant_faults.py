"""A loopback server of Qdrant's REST API that fails on demand. The stand-in and the relay are two.

qdrant.down = True                        # connections break until it is False
qdrant.fail_writes("throttle", "half")    # one fault each, for the next writes
qdrant.land()                             # apply the writes that were held back

`POST /stand-in` with {"down": true}, {"fail_writes": [...]} or {"land": true} does the same from
another process.
"""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import Loopback
from tests.support.qdrant_engine import Refusal

WRITES = ("PUT points", "POST points/delete", "POST points/batch")
FAULTS = {
    "throttle": "429 with Retry-After; nothing is written",
    "refuse": "400; nothing is written",
    "half": "500 after half of the batch was written",
    "wait_timeout": "200 with that status; the write is held back until `land`",
    "hang": "no answer; the write is held back until `land`",
    "lose_reply": "the write is applied and the connection breaks",
}


class FaultyQdrant(Loopback):
    """A subclass has `about` and `answer`, and passes each of the `WRITES` through `_write`."""

    def __init__(self, port=0):
        self.down = False
        self._faults = deque()
        self._held = []
        self._landed = threading.Event()
        self._lock = threading.RLock()
        super().__init__(_Handler, port)
        self.url = self.origin

    def __exit__(self, *_):
        self.down = True
        super().__exit__()
        self._landed.set()

    def fail_writes(self, *faults):
        """Each write of points takes the next of these `FAULTS`; None lets one pass."""
        if unknown := set(faults) - {*FAULTS, None}:
            raise ValueError(f"No such fault: {unknown}")
        self._faults.extend(faults)

    @property
    def pending_faults(self):
        """How many of the faults asked for have not met a write yet."""
        return len(self._faults)

    def land(self):
        with self._lock:
            held, self._held = self._held, []
            for apply in held:
                apply()
            self._landed.set()
            self._landed = threading.Event()

    def steer(self, request):
        self.down = request.get("down", self.down)
        self.fail_writes(*request.get("fail_writes", []))
        if request.get("land"):
            self.land()

    def _write(self, request, prepare):
        """Answer a write, under the next fault. `prepare(request)` gives a call that applies it."""
        with self._lock:
            fault = self._faults.popleft() if self._faults else None
            if fault == "throttle":
                raise Refusal(429, "Rate limiting exceeded: Write rate limit", {"Retry-After": "1"})
            if fault == "refuse":
                raise Refusal(400, "Wrong input: refused on demand")
            if fault == "half" and "points" in request:
                request["points"] = request["points"][: len(request["points"]) // 2]
            apply, landed = prepare(request), self._landed
            if fault in ("wait_timeout", "hang"):
                self._held.append(apply)
        if fault == "wait_timeout":
            return write_result(request, "wait_timeout")
        if fault == "hang":
            landed.wait()
            raise ConnectionAbortedError
        result = apply()
        if fault == "lose_reply":
            raise ConnectionAbortedError
        if fault == "half":
            raise Refusal(500, "Service internal error: 1 out of 2 shards failed to apply")
        return result


def write_result(request, status):
    done = {"operation_id": 0, "status": status}
    return [done] * len(request["operations"]) if "operations" in request else done


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        qdrant = self.server.owner
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/stand-in":
            qdrant.steer(json.loads(body))
            return self.reply(200, {})
        if qdrant.down:
            raise ConnectionAbortedError
        try:
            if self.path == "/":
                return self.reply(200, qdrant.about(self.headers["api-key"]))
            result = qdrant.answer(self.command, self.path, self.headers["api-key"], body)
        except Refusal as refusal:
            return self.reply(refusal.status, {"status": {"error": str(refusal)}}, refusal.headers)
        except Exception as error:
            if type(error) is not Exception:  # the engine's own errors are bare
                raise
            return self.reply(400, {"status": {"error": f"Wrong input: {error}"}})
        return self.reply(200, {"result": result, "status": "ok", "time": 0.0})

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = serve

    def reply(self, status, value, headers=None):
        body = json.dumps(value).encode()
        self.send_response(status)
        sent = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, text in (sent | (headers or {})).items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
