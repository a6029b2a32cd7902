"""Which source a push lands in, and what a write token may do to documents that it cannot see."""

import pytest

from freshdex import Forbidden, NotFound, UsageError
from tests.library.test_sync import found, outcome, page, pages, url
from tests.support.files import note

slow = pytest.mark.slow


def test_an_ambiguous_push_is_refused_and_names_the_sources(local, freshdex):
    with pytest.raises(UsageError, match="The sources 'hr' and 'wiki' take a push"):
        local.put(url("a"), note("a"))
    assert local.put(url("a"), note("a"), source="hr").source == "hr"
    assert local.put(url("a"), note("a", 3)).source == "hr"
    freshdex.json("sources", "pause", "hr")
    with pytest.raises(UsageError, match="'hr' and 'wiki'"):
        local.put(url("b"), note("b"))
    with pytest.raises(Forbidden, match="belongs to the source 'hr'"):
        local.put(url("a"), note("a"), source="wiki")


def test_each_token_pushes_to_its_own_source_and_hears_of_no_other(connect):
    hr, wiki = connect("hr", "--source", "hr"), connect("wiki", "--source", "wiki")
    assert [hr.put(url("a"), "Pay").source, wiki.put(url("b"), "Lunch").source] == ["hr", "wiki"]
    with pytest.raises(Forbidden, match="belongs to another source"):
        wiki.put(url("a"), "Text")
    with pytest.raises(NotFound):
        wiki.delete(url("a"))
    with pytest.raises(UsageError, match="No source is named 'hr'"):
        wiki.sync("hr", [])
    with pytest.raises(Forbidden, match="No source that this token may use"):
        hr.put("https://other.test/a", "Text")


@slow
def test_a_document_passes_to_another_source_once_the_first_has_let_go(local):
    local.sync("wiki", pages("ab"))
    assert outcome(local.sync("hr", pages("bc"))) == {"indexed": "c", "failed": "b"}
    assert outcome(local.sync("wiki", pages("a"))) == {"unchanged": "a", "removed": "b"}
    assert outcome(local.sync("hr", pages("bc"))) == {"indexed": "b", "unchanged": "c"}
    assert (found(local, source="wiki"), found(local, source="hr")) == ("a", "bc")


def test_a_token_in_no_group_keeps_its_own_documents_up_to_date(on_either_database, local, connect):
    cms = connect("cms", "--source", "wiki")
    assert outcome(cms.sync("wiki", pages("abc", groups="hr"))) == {"indexed": "abc"}
    report = cms.sync("wiki", [page("a", groups="hr"), page("b", groups="board")])
    assert outcome(report) == {"unchanged": "ab", "removed": "c", "regrouped": "b"}
    assert (found(cms), list(cms.documents("wiki")), found(local)) == ("", [], "ab")
    cms.delete(url("a"))
    assert found(local, as_group=["hr", "board"]) == "b"


def test_a_token_can_neither_open_nor_remove_what_is_hidden_from_it(local, connect, server):
    cms = connect("cms", "--source", "wiki", "--group", "staff")
    cms.sync("wiki", pages("abc", version=1))
    local.sync("wiki", [*pages("ab", version=1, groups="hr"), page("c", version=1)])
    report = cms.sync("wiki", pages("ac", version=1, groups="staff"))
    assert outcome(report) == {"unchanged": "c", "failed": "a", "regrouped": "c"}
    assert "--group '*'" in report.problems[url("a")]
    with pytest.raises(Forbidden):
        cms.put(url("b"), "Text", groups=[])
    with pytest.raises(NotFound):
        cms.delete(url("b"))
    assert (found(cms), found(local, as_group="hr")) == ("c", "ab")


@slow
def test_the_routes(local, server, freshdex):
    def put(name, body, status, **params):
        params |= {"url": url(name), "source": "wiki"}
        response = server.put("/v1/documents", params=params, content=body)
        assert response.status_code == status, response.text
        return response.json()

    stated = {"title": "Leave", "version": "7", "label": ["k=v", "l=w"], "group": ["hr", "board"]}
    assert put("a.md", note("a"), 200, wait=True, **stated)["state"] == "indexed"
    assert put("b.html", "<p></p>", 200, wait=True)["state"] == "failed"
    assert put("c.md", note("c"), 202) == {"url": url("c.md"), "source": "wiki"}
    assert found(local, as_group="board", label=["k=v", "l=w"]) == "a.md"
    first = server.get("/v1/documents", params={"source": "wiki", "limit": 2}).json()
    rest = server.get("/v1/documents", params={"source": "wiki", "cursor": first["cursor"]}).json()
    assert (first["more"], rest["more"]) == (True, False)
    assert first["documents"] + rest["documents"] == [
        {"url": url("a.md"), "version": "7", "state": "indexed"},
        {"url": url("b.html"), "version": None, "state": "failed"},
        {"url": url("c.md"), "version": None, "state": "pending"},
    ]

    put("a.md", b"x" * 20_000_001, 413, group=["hr", "staff"])
    assert [found(local, as_group=name) for name in ("hr", "board", "staff")] == ["a.md", "", ""]
    put("a.md", note("a"), 400, label=["k=1", "k=2"])
    future = server.post("/v1/syncs/finish", params={"source": "wiki", "started_at": 1e12})
    assert future.status_code == 400
    reader = freshdex.run("tokens", "create", "reader", "--role", "read").out.strip()
    server.headers["Authorization"] = f"Bearer {reader}"
    assert server.post("/v1/syncs?source=wiki").status_code == 403
    for step in ("documents", "finish", "wait"):
        body = {"documents": [], "urls": []}
        assert (
            server.post(f"/v1/syncs/{step}?source=wiki&started_at=1", json=body).status_code == 403
        )


@slow
def test_malformed_requests_of_a_sync_are_refused(on_either_database, server):
    sync = server.post("/v1/syncs?source=wiki").json()

    def post(step, body, **params):
        params = {"source": "wiki", "started_at": sync["started_at"]} | params
        headers = {"Content-Type": "application/json"}
        return server.post(f"/v1/syncs/{step}", params=params, content=body, headers=headers)

    one = '{"documents": [{"url": "https://wiki.test/a", %s}]}'
    faults = ['"content": "%"', '"group": ["hr"]', '"groups": "hr"', r'"title": "\ud800"']
    for body in ["", "[", b"\xff", *(one % fault for fault in faults)]:
        assert post("documents", body).status_code == 422
    assert post("documents", b" " * 50_000_000).status_code == 413
    assert post("finish", "", started_at="nan").status_code == 422
    assert post("finish", "", source="\0").status_code == 400
    for text in (r"\u0000", r"\ud800", "unknown"):
        assert post("wait", f'{{"urls": ["{text}"]}}').status_code in (200, 422)
    taken = post("documents", one % '"content": "UGFydCB+fn4/Pz8="')
    assert taken.json()["documents"][0]["state"] == "pending"
