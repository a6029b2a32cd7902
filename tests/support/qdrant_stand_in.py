"""A stand-in for a Qdrant server: its REST API on loopback, over its embedded engine.

It is strict where Qdrant Cloud is (the key, filters without an index, the size of a request),
checks each body against the models generated from Qdrant's OpenAPI file, and fails on demand as
`qdrant_faults` describes.

`python -m tests.support.qdrant_stand_in [--port N] [--api-key K]` prints its URL and serves until
it is ended. It keeps nothing after it ends.

`version`, `nodes`, `lost_nodes`, `metadata_lag`, `strict` and `recover` give what a real server was
seen to do in those cases. It has shards, but one copy of each.
"""

import argparse
import json
import signal
import tempfile
import threading
from contextlib import suppress
from copy import deepcopy
from functools import partial
from importlib.metadata import version
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from uuid import uuid4

from packaging.version import Version
from pydantic import TypeAdapter, ValidationError
from qdrant_client import models

from tests.support.qdrant_engine import Refusal, StoredCollection, check_limits
from tests.support.qdrant_faults import WRITES, FaultyQdrant, write_result

VERSION = version("qdrant-client")

_SCHEMAS = {
    route: TypeAdapter(schema)
    for route, schema in {
        "PUT ": models.CreateCollection,
        "PATCH ": models.UpdateCollection,
        "PUT index": models.CreateFieldIndex,
        "PUT points": models.PointsList,
        "POST points/delete": models.PointIdsList | models.FilterSelector,
        "POST points/batch": models.UpdateOperations,
        "POST points/count": models.CountRequest,
        "POST points/scroll": models.ScrollRequest,
        "POST points/query": models.QueryRequest,
        "POST points/query/batch": models.QueryRequestBatch,
        "POST aliases": models.ChangeAliasesOperation,
    }.items()
}


class QdrantStandIn(FaultyQdrant):
    def __init__(
        self, api_key=None, *, port=0, max_request_bytes=32 * 2**20, version=VERSION, nodes=1
    ):
        self.version = version
        self.nodes = nodes
        self.lost_nodes = 0
        self.metadata_lag = 0  # how many reads still get the old metadata after an update
        self._stale_infos = []
        self.strict = {}  # limits of strict mode, by their names in Qdrant
        self.searches = []  # the body of each batch of queries
        self.api_key = api_key
        self.max_request_bytes = max_request_bytes
        self.collections = {}
        self.aliases = {}
        self._folder = tempfile.TemporaryDirectory(prefix="qdrant-stand-in-")
        super().__init__(port)

    def __exit__(self, *_):
        super().__exit__()
        with self._lock:
            for name in list(self.collections):
                self._drop(name)
        self._folder.cleanup()

    def snapshot(self, name):
        with self._lock:
            return self._find(name).scroll({"limit": 100_000, "with_vector": True})

    def recover(self, name, snapshot):
        """The points go back. The collection's metadata and its aliases do not."""
        with self._lock:
            collection = self._find(name)
            present = [point["id"] for point in self.snapshot(name)["points"]]
            self._apply(collection, collection.deletes({"points": present}))
            self._apply(collection, collection.upserts(snapshot))

    def about(self, _key):
        return {"title": "stand-in", "version": self.version}

    def answer(self, method, target, key, body):
        if self.api_key and key != self.api_key:
            raise Refusal(401, "Invalid API key or JWT" if key else "Must provide an API key")
        if len(body) > self.max_request_bytes:
            raise Refusal(
                400,
                f"Payload error: JSON payload ({len(body)} bytes) "
                f"is larger than allowed (limit: {self.max_request_bytes} bytes).",
            )
        url = urlsplit(target)
        match [method, *map(unquote, url.path.strip("/").split("/"))]:
            case ["GET", "aliases"]:
                pairs = self.aliases.items()
                return {"aliases": [{"alias_name": a, "collection_name": c} for a, c in pairs]}
            case ["GET", "cluster"]:
                return _cluster(self.nodes)
            case ["GET", "collections"]:
                return {"collections": [{"name": name} for name in list(self.collections)]}
            case ["POST", "collections", "aliases"]:
                return self._change_aliases(_checked("POST aliases", body)["actions"])
            case [_, "collections", name, *rest]:
                route = f"{method} {'/'.join(rest)}"
                request = _checked(route, body)
                if route == "POST points/query/batch":
                    self.searches.append(body)
                if route in WRITES:
                    options = dict(parse_qsl(url.query))
                    self._check_timeout(options.get("timeout"))
                    status = "completed" if options.get("wait") == "true" else "acknowledged"
                    with self._lock:
                        collection = self._find(name)
                    return self._write(request, partial(self._prepare, collection, route, status))
                with self._lock:
                    return self._on_collection(name, route, request)
        raise Refusal(404, f"The stand-in has no {method} {url.path}")

    def _on_collection(self, name, route, request):
        match route:
            case "GET exists":
                return {"exists": name in self.collections or name in self.aliases}
            case "PUT ":
                if name in self.collections or name in self.aliases:
                    raise Refusal(409, f"Wrong input: Collection `{name}` already exists!")
                if set(name) & set('<>:"/\\|?*'):
                    raise Refusal(422, "Validation error: collection name has a forbidden char")
                for vector in request["vectors"]:
                    if ":" in vector:
                        problem = 'vector name cannot contain ":" char'
                        raise Refusal(
                            400, f"Wrong input: Invalid dense vector name `{vector}`: {problem}"
                        )
                request = {"shard_number": self.nodes, "replication_factor": 1} | request
                if Version(self.version) < Version("1.19"):
                    request = _without("memory", request)
                path = Path(self._folder.name, uuid4().hex)
                self.collections[name] = StoredCollection(path, request)
                return True
            case "DELETE ":
                return name in self.collections and self._drop(name)
            case "GET ":
                return self._stale_infos.pop() if self._stale_infos else self._find(name).info()
            case "PATCH ":
                self._stale_infos = [deepcopy(self._find(name).info())] * self.metadata_lag
                self._find(name).metadata |= request.get("metadata", {})
                return True
            case "PUT index":
                if Version(self.version) < Version("1.19"):
                    request = _without("prefix", request)
                self._find(name).add_index(request["field_name"], request["field_schema"])
                return {"operation_id": 0, "status": "completed"}
            case "POST points/count" | "POST points/scroll" | "POST points/query":
                self._check_read(self._find(name), request)
                return getattr(self._find(name), route.rpartition("/")[2])(request)
            case "POST points/query/batch":
                for checked in (request, *request["searches"]):
                    self._check_read(self._find(name), checked)
                return [self._find(name).query(search) for search in request["searches"]]
        raise Refusal(404, f"The stand-in has no {route}")

    def _check_read(self, collection, request):
        if self.lost_nodes >= collection.request["replication_factor"]:
            raise Refusal(500, "Service internal error: 1 of 1 read operations failed")
        check_limits(request, self.strict)

    def _check_timeout(self, asked):
        """A cluster's node passes a write on with 60 seconds, unless it was given a timeout."""
        seconds = int(asked or 60 * (self.nodes > 1))
        if seconds > (limit := self.strict.get("max_timeout", seconds)):
            message = f'Bad request: Limit exceeded {seconds} > {limit} for "timeout"'
            passed_on = f"Wrong input: InvalidArgument: message: {json.dumps(message)}"
            raise Refusal(400, message if asked else passed_on)

    def _find(self, name):
        if collection := self.collections.get(self.aliases.get(name, name)):
            return collection
        raise Refusal(404, f"Not found: Collection `{name}` doesn't exist!")

    def _drop(self, name):
        self.collections.pop(name).destroy()
        self.aliases = {alias: to for alias, to in self.aliases.items() if to != name}
        return True

    def _change_aliases(self, actions):
        with self._lock:
            aliases = dict(self.aliases)
            for action in actions:
                if new := action.get("create_alias"):
                    self._find(new["collection_name"])
                    if new["alias_name"] in self.collections:
                        raise Refusal(409, f"Collection `{new['alias_name']}` already exists!")
                    aliases[new["alias_name"]] = new["collection_name"]
                else:
                    aliases.pop(action["delete_alias"]["alias_name"], None)
            self.aliases = aliases
        return True

    def _prepare(self, collection, route, status, request):
        plan = {
            "PUT points": collection.upserts,
            "POST points/delete": collection.deletes,
            "POST points/batch": collection.payload_updates,
        }[route]
        operations = plan(request)

        def apply():
            self._apply(collection, operations)
            return write_result(request, status)

        return apply

    def _apply(self, collection, operations):
        for operation in operations:
            with self._lock:
                if collection in self.collections.values():
                    collection.apply(operation)


def _without(key, value):
    if not isinstance(value, dict):
        return value
    return {name: _without(key, inner) for name, inner in value.items() if name != key}


def _cluster(nodes):
    if nodes == 1:
        return {"status": "disabled"}
    return {
        "status": "enabled",
        "peer_id": 0,
        "peers": {str(n): {"uri": f"http://node-{n}.invalid:6335/"} for n in range(nodes)},
        "raft_info": {"term": 1, "commit": 1, "pending_operations": 0, "is_voter": True},
        "consensus_thread_status": {"consensus_thread_status": "stopped"},
        "message_send_failures": {},
    }


def _checked(route, body):
    if route not in _SCHEMAS:
        return None
    try:
        _SCHEMAS[route].validate_json(body)
    except ValidationError as error:
        raise Refusal(400, f"Format error in JSON body: {error}") from None
    return json.loads(body)


def main():
    parser = argparse.ArgumentParser(description="A stand-in for a Qdrant server, on loopback.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--api-key")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        QdrantStandIn(arguments.api_key, port=arguments.port) as stand_in,
        suppress(KeyboardInterrupt),
    ):
        print(stand_in.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
