"""Loopback stand-ins for Scrapeless and Nstdata, written from their published clients.

They fetch nothing: `pages` maps a URL to its HTML. Whatever is queued in `script` is answered
first, one reply a call, which is how a test stages a fault.
"""

import json
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.loopback import Loopback
from tests.support.site import Reply

KEY = "stand-in-key-5f2c9a71"


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    payload: dict | None


def as_json(value, status=200, headers=None):
    return Reply(json.dumps(value), status, headers or {})


def envelope(data):
    return as_json({"code": 200, "err": False, "msg": "ok", "data": data})


def completed(**page):
    return envelope({"id": "t", "status": "completed", "success": True, "data": page})


class _StandIn(Loopback):
    def __init__(self, pages=None):
        self.pages = dict(pages or {})
        self.script = []
        self.outage = None  # a reply to every call, while it is set
        self.calls = []
        super().__init__(_Handler)

    def answer(self, call):
        self.calls.append(call)
        if (key := call.headers.get(self.key_header)) != KEY:
            return as_json({"code": 401, "err": True, "message": f"invalid key {key}"}, 401)
        return self.outage or (self.script.pop(0) if self.script else self.serve(call))


class Scrapeless(_StandIn):
    name = "scrapeless"
    key_header = "x-api-token"
    key_variable = "SCRAPELESS_API_KEY"

    def serve(self, call):
        if (call.method, call.path) != ("POST", "/api/v2/unlocker/request"):
            return Reply("no such route", 404)
        url = call.payload["input"]["url"]
        if call.payload["actor"] != "unlocker.webunlocker" or url not in self.pages:
            return as_json({"code": 400, "message": "bad request"}, 400)
        return as_json({"code": 200, "data": self.pages[url]})


class Nstdata(_StandIn):
    name = "nstdata"
    key_header = "x-api-key"
    key_variable = "NSTDATA_API_TOKEN"
    polls_needed = 1
    defers = False  # whether pages come as references

    def __init__(self, pages=None):
        super().__init__(pages)
        self._tasks = []

    def serve(self, call):
        address = urlsplit(call.path)
        if (call.method, call.path) == ("POST", "/api/v1/crawl/scrape?async=true"):
            task = {"url": call.payload["url"], "polls": 0}
            self._tasks.append(task)
            number = next(n for n, other in enumerate(self._tasks) if other is task)
            return envelope({"id": f"task/{number}", "status": "processing"})
        if address.path == "/api/v1/crawl/storage/read":
            return Reply(self.pages[parse_qs(address.query)["st"][0].removeprefix("a+b&")])
        if address.path.rpartition("/")[0] == "/api/v1/crawl/scrape":
            return self._poll(self._tasks[int(unquote(address.path).rpartition("/")[2])])
        return Reply("no such route", 404)

    def _poll(self, task):
        task["polls"] += 1
        url = task["url"]
        if task["polls"] < self.polls_needed:
            return envelope({"status": "processing"})
        if url not in self.pages:
            return completed(html="Not found", metadata={"statusCode": 404})
        content = {"htmlRef": f"a+b&{url}"} if self.defers else {"html": self.pages[url]}
        return completed(**content, truncated=False, metadata={"statusCode": 200})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        content = self.rfile.read(int(headers.get("content-length", 0)))
        call = Call(self.command, self.path, headers, json.loads(content) if content else None)
        reply = self.server.owner.answer(call)
        time.sleep(reply.delay)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass
