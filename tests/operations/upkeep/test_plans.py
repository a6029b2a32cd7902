"""A command does the plan that it showed or refuses, and a release asks the site once more."""

import itertools
import sys
from datetime import UTC, datetime

import pytest
import typer

from freshdex.times import parse_time
from tests.support.site import Reply, article

NOTICE = "Something has gone sideways over here, so please come back in a little while."
OTHER_NOTICE = "This domain is parked free of charge, and may soon be offered for sale."
TOPICS = {
    "/ferry": "The ferry leaves the north pier at seven. Tickets are sold on board, for cash only.",
    "/bread": "Heat the oven well before the loaf goes in. Steam gives bread its crust.",
    "/bees": "A colony needs twenty kilograms of honey to get through a northern winter.",
}
GOOD = {path: article(path, text) for path, text in TOPICS.items()}


def everywhere(site, reply):
    site.pages = dict.fromkeys(GOOD, reply)


@pytest.fixture
def held(freshdex, site):
    """Three pages whose replacement by one notice is held."""
    site.pages = dict(GOOD)
    freshdex.ingest(*map(site.url, GOOD), "--source", "docs")
    everywhere(site, article("Oops", NOTICE))
    assert "`freshdex sources release docs`" in freshdex.run("ingest").out


def release(freshdex, *flags, status=0):
    report = freshdex.json("sources", "release", "docs", *flags, status=status)
    return {outcome: count for outcome, count in report["pages"].items() if count}


@pytest.mark.usefixtures("on_either_database", "held")
def test_a_release_publishes_nothing_that_the_site_has_ceased_to_give(freshdex, site):
    site.pages |= {"/ferry": GOOD["/ferry"], "/bread": article("Oops", OTHER_NOTICE)}
    assert release(freshdex, status=1) == {"unchanged": 1, "failed": 1, "indexed": 1}
    text = freshdex.text()
    assert TOPICS["/ferry"] in text and TOPICS["/bread"] in text and text.count(NOTICE) == 1
    assert [hold["ground"] for hold in freshdex.json("status")["holds"]] == ["changed"]
    assert release(freshdex) == {"indexed": 1}
    assert OTHER_NOTICE in freshdex.text()


@pytest.mark.usefixtures("held")
def test_a_page_that_differs_at_every_request_gets_the_text_that_was_seen(freshdex, site):
    sayings = itertools.cycle([OTHER_NOTICE, TOPICS["/bread"], NOTICE])
    site.pages = GOOD | {"/bees": lambda _: article("Oops", next(sayings))}
    release(freshdex, status=1)
    assert release(freshdex) == {"indexed": 1}
    assert OTHER_NOTICE in freshdex.text()


@pytest.mark.usefixtures("held")
def test_with_no_answer_a_removal_goes_ahead_and_a_new_text_does_not(freshdex, site):
    site.pages["/bees"] = Reply(status=410)
    site.pages["/ferry"] = Reply(status=410)
    freshdex.ingest(status=1)
    everywhere(site, Reply(status=403))
    assert release(freshdex, status=1) == {"removed": 2, "failed": 1}
    assert freshdex.urls() == {site.url("/bread")} and NOTICE not in freshdex.text()
    assert freshdex.explain(site.url("/bees"))["reason"] == "gone"


@pytest.mark.usefixtures("held")
def test_a_paused_source_is_not_asked_so_its_new_texts_stay_held(freshdex, site):
    freshdex.json("sources", "pause", "docs")
    site.visits.clear()
    told = freshdex.run("sources", "release", "docs")
    assert told.status == 1 and "`freshdex sources resume docs`" in told.err
    assert (site.visits, freshdex.json("status")["held"]) == ([], 3)


COMMANDS = {
    "release": ["sources", "release", "docs"],
    "remove": ["sources", "remove", "docs"],
    "rollback": ["rollback", "--source", "docs", "--to", "1h"],
    "forget": ["forget", "--prefix", "ROOT"],
    "prune": ["prune", "--capture-days", 0],
}


def change_every_plan(freshdex, site):
    everywhere(site, article("Oops", OTHER_NOTICE))
    for edition in ("first", "second"):
        site.pages["/new"] = article("New", f"{TOPICS['/ferry']} This is the {edition} edition.")
        freshdex.ingest(*map(site.url, site.pages), "--source", "docs", status=1)


@pytest.mark.slow
@pytest.mark.usefixtures("on_either_database", "held")
def test_each_command_refuses_a_plan_that_has_changed(freshdex, site):
    def command(name):
        return [site.url("/") if word == "ROOT" else word for word in COMMANDS[name]]

    def plan(name):
        only_show = ["--dry-run"] if COMMANDS[name][0] == "sources" else []
        return freshdex.json(*command(name), *only_show)["plan"]

    shown = {name: plan(name) for name in COMMANDS}
    change_every_plan(freshdex, site)
    before = freshdex.points()
    for name in COMMANDS:
        refused = freshdex.run(*command(name), "--plan", shown[name])
        assert refused.status == 2 and "has changed" in refused.err, name
    assert freshdex.points() == before

    for name in ("prune", "release", "forget", "rollback", "remove"):
        done = freshdex.json(*command(name), "--plan", plan(name))
        assert done.get("deleted") or "pages" in done, name
    assert freshdex.json("status")["removed_sources"] == ["docs"]


@pytest.mark.usefixtures("held")
def test_what_changes_while_the_question_is_open_is_not_done(freshdex, site, monkeypatch):
    def slow_yes(*_, **__):
        change_every_plan(freshdex, site)
        return True

    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(typer, "confirm", slow_yes)
    told = freshdex.run(*COMMANDS["rollback"])
    assert "3 to remove, 3 whose hold is dropped" in told.out and "has changed" in told.err
    assert len(freshdex.urls()) == 4


def test_forgetting_a_sitemap_says_what_follows(freshdex, site):
    site.pages = GOOD | {"/map.txt": "\n".join(map(site.url, GOOD))}
    freshdex.ingest("--sitemap", url := site.url("/map.txt"))
    assert f"`freshdex ingest --sitemap {url}` brings it back" in freshdex.run("forget", url).err
    site.pages |= {"/new": article("New"), "/map.txt": site.url("/new")}
    freshdex.ingest("--sitemap", url)
    assert len(freshdex.urls()) == 4


def test_a_time_may_be_written_as_the_inspector_writes_it():
    nine = datetime(2026, 1, 31, 9, tzinfo=UTC).timestamp()
    for written in ("2026-01-31 09:00:00 UTC", " 2026-01-31\xa009:00 utc", "2 hours ago"):
        assert parse_time(written, nine + 7200) == nine
