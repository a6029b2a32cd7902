"""What a token may not see does not exist for it."""

import re

import httpx
import pytest
from fastapi.routing import iter_route_contexts

import freshdex as package
from freshdex.web.authentication import Tokens
from freshdex.web.server import create_app
from tests.evaluate.support import ChatStandIn
from tests.support.site import article, redirect
from tests.support.stocked import SALARY, with_agent
from tests.web.support import TOKEN, act, serving, texts, view

# In the hidden source's name, label, addresses, titles and text.
TRACE = re.compile("zanzibar|bonus", re.IGNORECASE)

# How to call each route: with a page's URL, a chunk's id and a source's name in place of the
# capitals. The walk fails for a route that is missing here.
RULES = {
    "GET /v1/search": [
        "q=WORDS&k=500",
        "q=a&source=SOURCE",
        "q=a&label=LABEL",
        "q=a&url_prefix=URL",
    ],
    "POST /v1/ask": ["q=WORDS&k=20", "q=a&source=SOURCE", "q=a&url_prefix=URL"],
    "GET /v1/pages": ["url=URL"],
    "POST /v1/pages": [""],
    "GET /v1/text": ["url=URL"],
    "GET /v1/chunks/{id}": [""],
    "GET /v1/changes": ["", "since=1d", "source=SOURCE"],
    "GET /v1/sources": [""],
    "PUT /v1/documents": ["url=URL"],
    "DELETE /v1/documents": ["url=URL"],
    "GET /v1/documents": ["source=SOURCE"],
    "POST /v1/syncs": ["source=SOURCE"],
    "POST /v1/syncs/documents": ["source=SOURCE&started_at=1"],
    "POST /v1/syncs/finish": ["source=SOURCE&started_at=1"],
    "POST /v1/syncs/wait": ["source=SOURCE&started_at=1"],
    "GET /metrics": [""],
    "GET /healthz": [""],
    "HEAD /healthz": [""],
    "GET /openapi.json": [""],
    "GET /docs": [""],
    "GET /": [""],
    "GET /search": ["q=WORDS", "q=URL", "q=ID", "q=a&source=SOURCE"],
    "GET /pages": ["", "source=SOURCE", "contains=WORDS", "reason=not_found", "state=indexed"],
    "GET /page": ["url=URL", "url=URL&revision=1"],
    "GET /page/history": ["url=URL", "url=URL&from=1&to=1"],
    "GET /page/omitted": ["url=URL"],
    "GET /page/capture": ["url=URL", "url=URL&revision=1"],
    "GET /chunk": ["id=ID"],
    "GET /source": ["name=SOURCE"],
    "GET /source/held": ["name=SOURCE"],
    "GET /sign-in": [""],
    "GET /add": ["url=URL"],
    "GET /ask/forget": ["url=URL"],
    "GET /ask/release": ["source=SOURCE&plan=a", "source=v1&url=URL&plan=a"],
    "GET /ask/rollback": ["source=SOURCE&to=1d"],
    "GET /ask/remove": ["source=SOURCE"],
    "GET /source/edit": ["name=SOURCE"],
    # These are sent as forms.
    "POST /act/preview": ["url=URL"],
    "POST /act/add": ["url=URL"],
    "POST /act/check": ["url=URL"],
    "POST /act/retry": ["", "source=SOURCE"],
    "POST /act/release": ["source=SOURCE", "source=v1&url=URL"],
    "POST /act/recheck": ["source=SOURCE"],
    "POST /act/preview-edit": ["source=SOURCE"],
    "POST /act/edit": ["source=SOURCE"],
    "POST /act/remove": ["source=SOURCE"],
    "POST /act/rollback": ["source=SOURCE&to=0s"],
    "POST /act/pause": ["source=SOURCE"],
    "POST /act/resume": ["source=SOURCE"],
    "POST /act/forget": ["url=URL"],
    "GET /gaps": ["", "since=1d"],
    "GET /gaps.jsonl": [""],
    "GET /activity": [""],
    "GET /activity/{number}": [""],
}
TOOLS = {
    "search": [{"query": "WORDS", "k": 20}, {"query": "a", "source": "SOURCE"}],
    "read_page": [{"url": "URL"}, {"url": "URL", "section": "Part"}],
    "cite": [{"id": "ID"}],
    "list_sources": [{}],
    "list_pages": [{}, {"source": "SOURCE"}, {"url_prefix": "URL"}, {"title": "pay"}],
    "diff_page": [{"url": "URL"}, {"url": "URL", "since": "1"}, {"url": "URL", "since": "1d"}],
    "recent_changes": [{}, {"source": "SOURCE"}],
}


@pytest.fixture(autouse=True)
def chat(freshdex):
    """A stand-in chat model, which repeats every passage that `ask` shows it."""
    with ChatStandIn() as stand_in:
        freshdex.env |= stand_in.settings
        yield stand_in


def token(freshdex, *flags, name="app"):
    return freshdex.json("tokens", "create", name, *flags)["token"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def routes(app):
    """Every method and path but MCP's, whose tools have rules of their own, and the styles'."""
    for route in iter_route_contexts(app.routes):
        if route.path not in ("/mcp", "/static"):
            yield from (f"{method} {route.path}" for method in route.methods - {"HEAD"} or ["HEAD"])


def filled(text, subject):
    return re.sub("|".join(subject), lambda name: subject[name[0]], text)


def without(answer, subject, asked):
    """An answer may repeat what the caller itself sent, and each form has a random value."""
    answer = re.sub(r'name="once" value="[^"]*"', "", answer)
    for name in (name for name in subject if name in asked):
        value = subject[name]
        for spelling in (value, str(httpx.QueryParams(x=value))[2:], value.replace(" ", "+")):
            answer = answer.replace(spelling, name)
    return answer


def walk(http, secret, subject, only=""):
    """Every answer about a subject, by what was asked, if that matches `only`."""
    answers, origin = {}, str(http.base_url).rstrip("/")
    for route, queries in RULES.items():
        method, path = route.split()
        for query in (each for each in queries if re.search(only, f"{route}?{each}")):
            asked = {
                name: filled(value, subject) for name, value in httpx.QueryParams(query).items()
            }
            body = {"POST": {"json": {"urls": [subject["URL"]]}}, "PUT": {"content": article("A")}}
            request = {"params": asked, **body.get(method, {})}
            if path == "/v1/ask":
                request = {"json": asked}
            is_form = path.startswith("/act/")
            response = http.request(
                method,
                path.format(id=subject["ID"], number=1),
                headers=bearer(secret) | {"Accept": "text/html", "Origin": origin},
                **({"data": asked} if is_form else request),
            )
            assert response.status_code < 500, route
            shown = f"{response.status_code} {response.headers.get('location')} {response.text}"
            sent = f"{query} {'ID' * ('{id}' in path)} {'URL' * (method == 'POST')}"
            answers[f"{route}?{query}"] = without(shown, subject, sent)

    async def call_each(client):
        assert {tool.name for tool in (await client.list_tools()).tools} == set(TOOLS)
        for name, calls in TOOLS.items():
            for call in calls if re.search(only, name) else ():
                arguments = {
                    k: filled(v, subject) if isinstance(v, str) else v for k, v in call.items()
                }
                result = await client.call_tool(name, arguments)
                answers[f"{name} {call}"] = without(result.content[0].text, subject, str(call))

    with_agent(str(http.build_request("POST", "/mcp").url), call_each, secret)
    return answers


def subject_of(freshdex, url):
    point = next(point for point in freshdex.points() if point["metadata"]["url"] == url)
    about = point["metadata"]
    label = f"team={about['labels']['team']}"
    words = "director March"
    return {
        "URL": url,
        "ID": point["id"],
        "SOURCE": about["source"],
        "LABEL": label,
        "WORDS": words,
    }


def test_every_route_has_a_rule(stocked):
    with stocked.runtime() as runtime:
        app = create_app(runtime, Tokens(runtime, on_loopback=True))
    documented = {
        f"{m.upper()} {path}" for path, each in app.openapi()["paths"].items() for m in each
    }
    assert documented < set(routes(app)) == set(RULES)


@pytest.mark.parametrize(
    "limit", ["--source v1 --source cms", pytest.param("--label team=all", marks=pytest.mark.slow)]
)
def test_no_route_page_or_tool_shows_a_trace_of_another_source(own, docs_site, limit):
    hidden = subject_of(own, docs_site.url("/zanzibar/pay"))
    seen = subject_of(own, docs_site.url("/v1/backup"))
    limited = token(own, "--role", "admin", *limit.split())
    unlimited = token(own, "--role", "admin", name="all")
    with serving(own) as http:
        http.headers.update(bearer(unlimited))
        act(http, "check", url=hidden["URL"])  # the record's first entry
        about_hidden = walk(http, limited, hidden)
        for asked, answer in [*about_hidden.items(), *walk(http, limited, seen).items()]:
            assert not TRACE.search(answer), asked

        # It cannot tell the hidden from what never was.
        absent = {"URL": docs_site.url("/zanzibar/none"), "ID": hidden["ID"][:-12] + "0" * 12}
        about_absent = walk(http, limited, hidden | absent)
        for asked, answer in about_hidden.items():
            if re.search(r"url=URL|prefix|chunks|POST /v1/(?!ask)|read_page|diff_page|cite", asked):
                assert answer == about_absent[asked], asked

        # And the walk would have noticed.
        revealing = [a for a in walk(http, unlimited, hidden).values() if TRACE.search(a)]
        assert len(revealing) > len(about_hidden) / 3


def test_counts_are_those_of_the_tokens_own_sources(own):
    with serving(own) as http:
        http.headers.update(bearer(token(own, "--source", "v1")))
        assert texts(view(http, "/"), "//*[@class='tile']/strong") == ["3", *["0"] * 4]
        assert view(http, "/").xpath("//*[@id='points']") == []
        assert http.get("/metrics").status_code == 403
        assert len(http.get("/v1/search?q=a&k=500").json()["hits"]) == 3


def test_a_page_that_changes_hands_keeps_its_past_from_its_new_readers(freshdex, site):
    url = site.url("/page")
    site.pages["/page"] = article("Pay", SALARY, "Ask at the desk. " * 9)
    freshdex.ingest(url, "--source", "zanzibar", "--label", "team=zanzibar")
    past = subject_of(freshdex, url)
    site.pages["/page"] = article("Pay", "Nothing is said here.", "Ask at the desk. " * 9)
    freshdex.ingest()
    freshdex.ingest(url, "--source", "open", "--label", "team=all")
    old, new = (token(freshdex, "--source", name, name=name) for name in ("zanzibar", "open"))
    with serving(freshdex) as http:
        for asked, answer in walk(http, new, past).items():
            assert not TRACE.search(answer), asked
        with package.connect(str(http.base_url), old) as dex:
            assert dex.search("desk") == []
            assert [change.kind for change in dex.changes()] == ["added", "edited", "removed"]
            with pytest.raises(package.NotFound):
                dex.cite(past["ID"])


def test_a_redirect_does_not_lead_a_token_into_another_source(freshdex, site):
    site.pages = {"/a": article("Pay", SALARY), "/b": article("Pay", SALARY)}
    freshdex.ingest(site.url("/a"), "--source", "open")
    [cited] = freshdex.ids()
    freshdex.ingest(site.url("/b"), "--source", "zanzibar")
    site.pages["/a"] = redirect(site.url("/b"))
    freshdex.run("ingest")
    freshdex.run("sources", "release", "open")
    assert freshdex.json("cite", cited)["successor"]
    secret = token(freshdex, "--source", "open")
    with serving(freshdex) as http, package.connect(str(http.base_url), secret) as dex:
        assert dex.cite(cited).successor is None
        with pytest.raises(package.NotFound):
            dex.read(site.url("/a"))
        assert "/b" not in http.get(f"/v1/pages?url={site.url('/a')}", headers=bearer(secret)).text


def test_each_role_adds_to_the_one_before(own, docs_site):
    url = docs_site.url("/v1/backup")
    with serving(own) as http:
        allowed = {}
        for role in ("read", "write", "admin"):
            http.headers.update(bearer(token(own, "--role", role, name=role)))
            allowed[role] = [
                http.get("/v1/search?q=a").status_code,
                http.get("/metrics").status_code,
                http.post("/v1/pages", json={"urls": [url]}).status_code,
                http.put("/v1/documents?url=https://cms.test/a.md", content="# A").status_code,
                http.delete("/v1/documents?url=https://cms.test/a.md").status_code,
                http.get("/page/capture", params={"url": url}).status_code,
            ]
    assert allowed == {
        "read": [200, 200, 403, 403, 403, 403],
        "write": [200, 200, 202, 202, 202, 403],
        "admin": [200, 200, 202, 202, 202, 200],
    }


@pytest.mark.usefixtures("on_either_database")
def test_a_token_counts_from_when_it_is_made_until_it_is_revoked(freshdex):
    with serving(freshdex) as http:

        def status(secret=None):
            return http.get("/v1/sources", headers=bearer(secret) if secret else {}).status_code

        assert status() == 200
        secret = token(freshdex)
        assert (status(), status(secret), status(secret[:-1])) == (401, 200, 401)
        assert http.get("/v1/sources", auth=("anybody", secret)).status_code == 200
        assert http.post("/mcp", json={}).status_code == 401
        assert "already" in freshdex.run("tokens", "create", "app").err
        [listed] = freshdex.json("tokens", "list")["tokens"]
        assert (listed["name"], listed["role"]) == ("app", "read")
        assert secret not in str(listed)
        freshdex.json("tokens", "revoke", "app")
        assert status(secret) == 401
        assert status(token(freshdex)) == 200
        assert status(secret) == 401
        freshdex.json("tokens", "revoke", "app")
    with serving(freshdex, API_TOKEN=TOKEN) as http:
        assert status(TOKEN) == 200
    with serving(freshdex) as http:
        assert status() == 401  # revoking the last token opens nothing
    stored = b"".join(file.read_bytes() for file in freshdex.folder.rglob("*") if file.is_file())
    assert secret.encode() not in stored


def test_a_limit_that_names_nothing_makes_no_token(own):
    assert "Did you mean 'zanzibar'" in own.run("tokens", "create", "a", "--source", "zansibar").err
    assert "no label 'team=none'" in own.run("tokens", "create", "a", "--label", "team=none").err
    assert "no token 'a'" in own.run("tokens", "revoke", "a").err
