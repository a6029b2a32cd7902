"""Who may act from the inspector, and what each action does."""

from datetime import UTC, datetime

import lxml.html
import pytest

from freshdex.operations.ingest.proposals import Proposal
from freshdex.runners import dry_run
from tests.support.clock import work_off
from tests.support.site import Reply, article, redirect
from tests.web import public_site
from tests.web.support import FERRY, LATER_FERRY, TOKEN, act, press, serving, texts, view

PUBLIC = f"http://{public_site.HOST}/docs/"


@pytest.fixture
def dialled(site, monkeypatch):
    return public_site.stand_in(int(site.origin.rpartition(":")[2]), monkeypatch.setattr)


def approve(http, **fields):
    previewed = lxml.html.fromstring(act(http, "preview", 200, **fields).text)
    return press(http, previewed, "Approve and index")


def deeds(http):
    return texts(view(http, "/activity"), "//*[@id='actions']/a/span[1]/*")


def test_only_an_admin_on_the_inspectors_own_page_can_act(freshdex, ferry, http):
    fields = {"source": "guide", "url": ferry, "to": "0s"}
    every = [
        "check",
        "retry",
        "pause",
        "resume",
        "forget",
        "release",
        "recheck",
        "preview-edit",
        "edit",
        "remove",
        "rollback",
        "preview",
        "add",
    ]

    def all_are_refused(words):
        for deed in every:
            assert words in act(http, deed, 403, **fields).text, deed
        assert view(http, "/source", name="guide").xpath("//form[@method]") == []

    for origin in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
        for deed in every:
            assert http.post(f"/act/{deed}", data=fields, headers=origin).is_client_error
    assert http.get("/act/pause", params=fields).status_code == 405
    assert deeds(http) == [] and freshdex.json("status")["pending"] == 0
    act(http, "pause", source="guide")

    writer, admin = (
        freshdex.json("tokens", "create", f"the {role}", "--role", role)["token"]
        for role in ("write", "admin")
    )
    act(http, "resume", 401, source="guide")  # the owner's token ends with the first other
    http.auth = ("", writer)
    all_are_refused("role admin")
    http.auth = ("", admin)
    act(http, "resume", source="guide")
    assert deeds(http) == ["Resume guide", "by the admin", "Pause guide", "by the owner"]


def test_a_wrong_token_ends_on_a_page(freshdex):
    with serving(freshdex, API_TOKEN=TOKEN) as http:
        assert http.sign_in is None
        http.auth = ("", "wrong")
        assert texts(view(http, "/", 401), "//h1") == ["That token is wrong, or was revoked"]


@pytest.mark.usefixtures("on_either_database")
def test_check_retry_and_forget_are_carried_out_by_the_next_runner(freshdex, site, ferry, http):
    def done(deed, **fields):
        if deed == "forget":
            response = press(http, view(http, "/ask/forget", **fields), "Forget it")
        else:
            response = act(http, deed, **fields)
        place = response.headers["Location"]
        assert "No runner is known" in view(http, place).text_content()
        with freshdex.runtime() as runtime:
            work_off(runtime)
        return texts(view(http, place), "//main//header")[0]

    good, site.pages["/docs/ferry"] = site.pages["/docs/ferry"], Reply(status=403)
    assert done("check", url=ferry) == "1 failed"
    site.pages["/docs/ferry"] = good.replace(LATER_FERRY, FERRY)
    assert done("retry", reason="access_denied") == "Done 1 indexed"
    site.pages["/docs/unlinked"] = article("Unlinked")
    assert done("check", url=site.url("/docs/unlinked")) == "Done 1 indexed"
    assert FERRY in freshdex.text()
    assert done("forget", url=ferry) == "Done 1 removed"
    assert ferry not in freshdex.urls()

    recorded = deeds(http)
    assert "forgotten" in act(http, "check", 400, url=ferry).text
    assert "No source approves" in act(http, "check", 403, url=site.url("/private")).text
    assert "Nothing is held" in act(http, "release", 409, source="guide").text
    assert "Nothing is left" in act(http, "retry", 400, reason="timeout").text
    assert "future" in act(http, "rollback", 400, source="guide", to="2999-01-01T00:00Z").text
    assert deeds(http) == recorded


def test_one_held_change_is_released_alone_and_all_only_as_they_were_shown(freshdex, site, http):
    site.pages = {f"/{name}": article(name) for name in "abcdef"}
    freshdex.ingest(*(urls := [*map(site.url, site.pages)]), "--source", "guide")
    site.pages = dict.fromkeys(site.pages, Reply(status=410))
    freshdex.ingest(status=1)
    links = view(http, "/source/held", name="guide").xpath("//a[contains(., 'Release')]/@href")
    every, first, first_again = (view(http, links[n]) for n in (0, 1, 1))
    press(http, first, "Release")
    with freshdex.runtime() as runtime:
        work_off(runtime)
    for outdated in (first_again, every):
        assert "Nothing was done" in press(http, outdated, "Release", 409).text
    view(http, links[0], 409)
    assert freshdex.urls() == set(urls[1:])


def test_a_limited_admin_cannot_roll_back_to_what_it_may_not_see(freshdex, site, http):
    site.pages["/a"] = article("Pay", FERRY)
    freshdex.ingest(site.url("/a"), "--source", "secret")
    then = datetime.now(UTC).isoformat()
    freshdex.ingest(site.url("/a"), "--source", "open")
    made = freshdex.json("tokens", "create", "a", "--role", "admin", "--source", "open")
    http.auth = ("", made["token"])
    act(http, "rollback", 403, source="open", to=then)
    press(http, view(http, "/ask/rollback", source="open", to="0s"), "Roll back and pause")


def test_a_removed_source_says_so_and_cannot_be_resumed(freshdex, ferry, http):
    freshdex.json("sources", "remove", "guide")
    assert texts(view(http, "/"), "//*[@id='sources']//td[1]") == ["guide removed"]
    assert "was removed" in act(http, "resume", 400, source="guide").text


def test_adding_is_off_unless_it_is_turned_on_and_safe(freshdex, http, dialled):
    assert "APPROVE_IN_BROWSER" in act(http, "add", 403, url=PUBLIC).text
    freshdex.configure('approve_in_browser = true\nfetch.headers_env = { X-Key = "HOME" }')
    with serving(freshdex) as with_secret:
        assert "headers_env" in act(with_secret, "preview", 403, url=PUBLIC).text
    assert dialled == []


def test_adding_reaches_no_folder_and_no_private_address(freshdex, site, dialled, tmp_path):
    site.pages["/docs/"] = article("Home", links=["inside"])
    site.pages["/docs/inside"] = redirect(f"http://{public_site.PRIVATE_HOST}/")
    freshdex.configure('[[sources]]\nname = "trusted"\nallow_private = true')
    with serving(freshdex, APPROVE_IN_BROWSER=True) as http:
        private = ["localhost", "127.0.0.1", "10.0.0.7", "[::1]", "[::ffff:10.0.0.7]", "127.1"]
        for url in (tmp_path, tmp_path.as_uri(), "./docs", *(f"http://{h}/" for h in private)):
            for deed in ("preview", "add"):
                act(http, deed, 400, url=url)
        assert "another name" in act(http, "add", 400, url=PUBLIC, name="trusted").text
        assert freshdex.json("sources") == {"sources": []}

        resolves_inside = f"http://{public_site.PRIVATE_HOST}/"
        assert "private_address" in act(http, "preview", 200, url=resolves_inside).text
        act(http, "add", 409, url=resolves_inside)
        unseen = Proposal(url=resolves_inside).fingerprint
        act(http, "add", url=resolves_inside, allow_private=True, plan=unseen)
        approve(http, url=PUBLIC, labels="team=web")
        assert "has this address" in act(http, "add", 400, url=f"{PUBLIC}a/", name="b").text
    with freshdex.runtime() as runtime:
        work_off(runtime)
    assert freshdex.explain(resolves_inside)["reason"] == "private_address"
    assert freshdex.urls() == {PUBLIC} and set(dialled) == {public_site.ADDRESS}


@pytest.mark.parametrize("gained", ["folder", "private address", "credentials", "nothing"])
def test_only_a_wholly_public_source_is_edited_here(freshdex, site, dialled, tmp_path, gained):
    site.pages["/docs/"] = article("Home")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.md").write_text(f"# Ferry\n\n{FERRY}")
    with serving(freshdex, APPROVE_IN_BROWSER=True) as http:
        if gained == "nothing":  # it was not added here
            freshdex.ingest("--crawl", PUBLIC, "--source", "guide")
        else:
            approve(http, url=PUBLIC, name="guide")
            view(http, "/source/edit", name="guide")
        if gained == "folder":
            freshdex.ingest(tmp_path / "notes", "--source", "guide")
        elif gained == "private address":
            freshdex.run("ingest", "--crawl", site.url("/docs/"), "--source", "guide")
        elif gained == "credentials":
            freshdex.run("ingest", "--source", "guide", FETCH__HEADERS_ENV='{"X-Key": "HOME"}')
        assert "Edit…" not in view(http, "/source", name="guide").text_content()
        for deed in ("preview-edit", "edit", "remove"):
            assert "Change it there" in act(http, deed, 403, source="guide").text


def test_a_new_user_is_told_that_sources_can_be_added_here(freshdex, http):
    assert "APPROVE_IN_BROWSER=true" in texts(view(http, "/"), "//*[@id='how-to-add']")[0]
    http.auth = ("", freshdex.json("tokens", "create", "reader")["token"])
    assert view(http, "/").xpath("//*[@id='how-to-add']") == []


def test_a_preview_of_a_large_site_stops_and_says_so(freshdex, site, dialled, monkeypatch):
    site.pages["/docs/"] = article("Home", links=[f"page-{n}" for n in range(500)])

    def late(visit):
        monkeypatch.setattr(dry_run, "PREVIEW_SECONDS", 0)
        return Reply(article(visit.path), delay=0.2)

    site.fallback, site.pages["/robots.txt"] = late, Reply(status=404)
    with serving(freshdex, APPROVE_IN_BROWSER=True) as http:
        shown = act(http, "preview", 200, url=PUBLIC, max_pages="").text
    assert "At least" in shown and "more URLs had been found" in shown
    assert len(site.paths()) < 250 and freshdex.json("sources") == {"sources": []}
