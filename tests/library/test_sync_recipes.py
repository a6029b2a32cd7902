"""The programs of docs/sync.md, run from its own text with only the address changed."""

import re

import httpx
import pytest

import freshdex as package
from tests.release.test_docs import ROOT, blocks
from tests.support.confluence import Confluence, Page
from tests.support.gitea import Gitea
from tests.support.mediawiki import MediaWiki

MANUAL = ROOT / "docs" / "sync.md"
slow = pytest.mark.slow


@pytest.fixture
def recipe(freshdex, monkeypatch):
    """Set up the source of the program that has a phrase, and return a function that runs it."""

    def prepared(phrase, origin):
        [code] = [block for block in blocks(MANUAL, "python") if phrase in block]
        code = re.sub(r"https://[\w.]*example[\w.]*", origin, code)
        [name] = re.findall(r'dex\.sync\("(\w+)"', code)
        [settings] = blocks(MANUAL, "toml")
        settings = settings.replace("https://wiki.example.com", origin)
        freshdex.configure(settings.replace('"wiki"', f'"{name}"'))
        monkeypatch.chdir(freshdex.folder)
        for variable, value in (freshdex.variables() | {"no_proxy": "127.0.0.1"}).items():
            monkeypatch.setenv(variable, value)

        def run():
            exec(code, names := {})
            return names["report"]

        return run

    return prepared


def counts(report):
    return {name: len(urls) for name, urls in vars(report).items() if urls}


def titles(query, **options):
    with package.open() as dex:
        hits = dex.search(query, k=100, mode="keyword", **options)
    return {hit.metadata["title"] for hit in hits}


def test_the_first_example(recipe):
    run = recipe("leave = ", "https://wiki.test")
    assert counts(run()) == {"indexed": 1}
    assert titles("days", label="space=hr", as_group="staff") == {"Leave"}


@slow
def test_mediawiki(recipe, monkeypatch):
    get, parsed = httpx.get, []

    def in_small_pages(url, params):
        parsed.extend([params["pageid"]] if params["action"] == "parse" else [])
        return get(url, params=params | {"gaplimit": 2} if "gaplimit" in params else params)

    with MediaWiki() as wiki:
        monkeypatch.setattr(httpx, "get", in_small_pages)
        fares = '== Fares ==\n{| class="wikitable"\n! Ticket !! Price\n|-\n| Return || 9 euros\n|}'
        wiki.act("edit", title="Ferry", text=f"The ferry leaves from the [[Pier]].\n{fares}")
        for title in ("Pier", "Café & bar", "Tides/2026"):
            wiki.act("edit", title=title, text=f"'''{title}''' opens at dawn.")
        run = recipe("api.php", wiki.origin)
        assert counts(run()) == {"indexed": 5}  # with the main page
        assert titles("dawn") == {"Pier", "Café & bar", "Tides/2026"}
        with package.open() as dex:
            [hit] = dex.search("euros", k=1, mode="keyword")
            text = dex.read(hit.url).text
        assert "| Return | 9 euros |" in text and "from the Pier" in text and "edit" not in text
        assert "9 euros" in get(hit.url, follow_redirects=True, timeout=60).text

        run()  # MediaWiki touches the pages that link to a new one a little later
        parsed.clear()
        assert (counts(run()), parsed) == ({"unchanged": 5}, [])
        wiki.act("edit", title="Pier", text="'''Pier''' opens at dawn, and closes at dusk.")
        wiki.act("delete", title="Café & bar")
        wiki.act("move", **{"from": "Tides/2026", "to": "Tide tables"})
        assert counts(run()) == {"indexed": 2, "unchanged": 2, "removed": 2}
        assert (titles("dawn"), titles("dusk")) == ({"Pier", "Tide tables"}, {"Pier"})
        wiki.stop()
        with pytest.raises(httpx.ConnectError):
            run()
        assert titles("dawn") == {"Pier", "Tide tables"}


@slow
def test_gitea(recipe, monkeypatch):
    with Gitea() as gitea:
        monkeypatch.setenv("GITEA_TOKEN", gitea.token)
        gitea.api("POST", "/orgs", username="acme")
        gitea.api("POST", "/orgs/acme/repos", name="app")
        for team, unit in (("support", "repo.issues"), ("design", "repo.wiki")):
            gitea.api("POST", "/orgs/acme/teams", name=team, permission="read", units=[unit])
            gitea.api("PUT", f"/repos/acme/app/teams/{team}")
        for number in range(1, 33):  # more than one page of them
            gitea.api("POST", "/repos/acme/app/issues", title=f"Crash {number}", body="It stops.")
        run = recipe("GITEA_TOKEN", gitea.origin)
        assert counts(run()) == {"indexed": 32}
        assert len(titles("stops", as_group="design")) == 32

        gitea.api("POST", "/repos/acme/app/issues/1/comments", body="Clear the cache.")
        gitea.api("PATCH", "/repos/acme/app/issues/2", state="closed")
        gitea.api("DELETE", "/repos/acme/app/issues/3")
        assert counts(run()) == {"indexed": 2, "unchanged": 29, "removed": 1}
        assert (titles("cache"), titles("stops", label="state=closed")) == (
            {"Crash 1"},
            {"Crash 2"},
        )

        gitea.api("PATCH", "/repos/acme/app", private=True)
        assert counts(run()) == {"unchanged": 31, "regrouped": 31}
        assert titles("stops", as_group="design") == set()
        assert len(titles("stops", as_group="support")) == 31
        monkeypatch.setenv("GITEA_TOKEN", "0" * 40)
        with pytest.raises(httpx.HTTPStatusError):
            run()
        assert len(titles("stops")) == 31


@slow
def test_confluence_through_its_reader(recipe, monkeypatch):
    def page(title, **restricted):
        return Page(title, f"<h2>Rules</h2><p>The policy on <b>{title}</b>.</p>", **restricted)

    pages = {
        "1": page("Leave"),
        "2": page("Pay", groups=("hr", "board")),
        "3": page("Bonuses", parent="2"),
        "4": page("Dismissals", parent="3", groups=("hr", "staff")),
        "5": page("Diary", parent="1", users=("557058:f5",)),
    }
    monkeypatch.setenv("CONFLUENCE_USERNAME", "bot@example.com")
    monkeypatch.setenv("CONFLUENCE_PASSWORD", "token")
    with Confluence(pages, "bot@example.com:token") as confluence:
        run = recipe("ConfluenceReader", confluence.origin)
        assert counts(run()) == {"indexed": 5}
        assert {name: titles("policy", as_group=name) for name in ("staff", "board", "hr")} == {
            "staff": {"Leave"},
            "board": {"Leave", "Pay", "Bonuses"},
            "hr": {"Leave", "Pay", "Bonuses", "Dismissals"},
        }
        pages["1"].html += "<p>Sabbaticals are unpaid.</p>"
        pages["2"].groups = ()
        del pages["5"]
        assert counts(run()) == {"indexed": 1, "unchanged": 3, "removed": 1, "regrouped": 3}
        assert titles("policy", as_group="board") == {"Leave", "Pay", "Bonuses"}
        assert titles("sabbaticals") == {"Leave"}
