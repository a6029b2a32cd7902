"""A stand-in for Confluence Cloud's REST API, version 1: search by CQL, and content by id.

As in Confluence, results come in pages with a cursor, only what `expand` names is filled in, and a
page's restrictions leave out those that it inherits.
"""

import base64
import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, quote_plus, urlencode

from tests.support.loopback import Loopback

_LIMIT = 2


@dataclass
class Page:
    title: str
    html: str
    parent: str | None = None
    groups: tuple[str, ...] = ()  # that may read it
    users: tuple[str, ...] = ()


class Confluence(Loopback):
    """`pages` are those of its one space, by id. `login` is `user:token`."""

    def __init__(self, pages, login):
        self.pages, self.login = pages, login
        super().__init__(_Handler)

    def search(self, query):
        start = int(query.get("cursor", 0))
        ids = list(self.pages)[start : start + _LIMIT]
        results = [self.content(each, query.get("expand", "")) for each in ids]
        links = {"base": f"{self.origin}/wiki", "context": "/wiki"}
        if start + _LIMIT < len(self.pages):
            following = urlencode({"cursor": start + _LIMIT, "cql": query["cql"]})
            links["next"] = f"/rest/api/content/search?{following}"
        return {
            "results": results,
            "start": start,
            "limit": _LIMIT,
            "size": len(ids),
            "_links": links,
        }

    def content(self, page_id, expand):
        page, expanded = self.pages[page_id], expand.split(",")
        found = {"id": page_id, "type": "page", "status": "current", "title": page.title}
        found["_links"] = {"webui": f"/spaces/HR/pages/{page_id}/{quote_plus(page.title)}"}
        if "body.export_view" in expand:
            found["body"] = {"export_view": {"value": page.html, "representation": "export_view"}}
        if "ancestors" in expanded:
            found["ancestors"] = self._ancestors(page)
        subjects = {
            "group": [{"type": "group", "name": name} for name in page.groups],
            "user": [{"type": "known", "accountId": name} for name in page.users],
        }
        if restrictions := {
            kind: {"results": results, "start": 0, "limit": 200, "size": len(results)}
            for kind, results in subjects.items()
            if f"restrictions.read.restrictions.{kind}" in expanded
        }:
            found["restrictions"] = {"read": {"operation": "read", "restrictions": restrictions}}
        return found

    def _ancestors(self, page):
        if page.parent is None:
            return []
        return [*self._ancestors(self.pages[page.parent]), self.content(page.parent, "")]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.owner
        path, _, query = self.path.partition("?")
        name, query = path.removeprefix("/wiki/rest/api/content/"), dict(parse_qsl(query))
        if (
            self.headers["Authorization"]
            != f"Basic {base64.b64encode(site.login.encode()).decode()}"
        ):
            self._answer(401, {"statusCode": 401, "message": "Not authenticated"})
        elif name == "search":
            self._answer(200, site.search(query))
        elif name in site.pages:
            self._answer(200, site.content(name, query.get("expand", "")))
        else:
            self._answer(404, {"statusCode": 404, "message": "No content found"})

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
