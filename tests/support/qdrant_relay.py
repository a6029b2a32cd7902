"""A loopback relay in front of a Qdrant server, which gives it the faults of `qdrant_faults`."""

import json
from functools import partial
from urllib.parse import urlsplit

import httpx

from tests.support.qdrant_engine import Refusal
from tests.support.qdrant_faults import WRITES, FaultyQdrant


class QdrantRelay(FaultyQdrant):
    """It holds no key of its own, and passes on each caller's."""

    def __init__(self, server_url):
        self._http = httpx.Client(base_url=server_url, timeout=300, trust_env=False)
        super().__init__()

    def __exit__(self, *_):
        super().__exit__()
        self._http.close()

    def about(self, key):
        return self._send("GET", "/", key, b"")

    def answer(self, method, target, key, body):
        def result(content):
            return self._send(method, target, key, content)["result"]

        route = "/".join(urlsplit(target).path.split("/")[3:])  # after /collections/NAME/
        if f"{method} {route}" not in WRITES:
            return result(body)
        return self._write(json.loads(body), lambda request: partial(result, json.dumps(request)))

    def _send(self, method, target, key, content):
        headers = {"Content-Type": "application/json"} | ({"api-key": key} if key else {})
        try:
            reply = self._http.request(method, target, content=content, headers=headers)
        except httpx.TransportError as error:
            raise ConnectionAbortedError from error
        if reply.is_success:
            return reply.json()
        wait = {name: value for name, value in reply.headers.items() if name == "retry-after"}
        raise Refusal(reply.status_code, _message(reply), wait)


def _message(reply):
    try:
        return reply.json()["status"]["error"]
    except ValueError:  # Qdrant refuses a key in plain text
        return reply.text
