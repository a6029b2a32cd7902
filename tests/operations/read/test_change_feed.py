"""The change feed."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from freshdex.access import OPERATOR
from freshdex.catalog.pages import pages
from freshdex.catalog.publishing import feed
from freshdex.operations.read.change_feed import changes
from tests.support.site import article


def told(found):
    return [(c["url"].rpartition("/")[2], c["kind"], c["revision"]) for c in found["changes"]]


@pytest.mark.usefixtures("on_either_database")
def test_it_tells_each_change_once_and_nothing_else(freshdex, site):
    site.pages = {f"/{name}": article(name.title()) for name in ("ash", "elm", "oak")}
    start = freshdex.json("changes")
    first = freshdex.ingest(*map(site.url, site.pages)).json
    added = freshdex.json("changes", "--cursor", start["cursor"])
    assert sorted(told(added)) == [("ash", "added", 1), ("elm", "added", 1), ("oak", "added", 1)]
    assert first["changes"] == added["changes"]
    assert set(added["changes"][0]) == {"url", "source", "kind", "revision", "at"}

    assert freshdex.ingest().json["changes"] == []
    freshdex.json("verify", "--repair")
    freshdex.ingest(CHUNK__STRATEGY="fixed")
    freshdex.json("reindex", CHUNK__STRATEGY="recursive")
    freshdex.json("reindex", "--rollback", CHUNK__STRATEGY="recursive")
    freshdex.env["CHUNK__STRATEGY"] = "fixed"
    assert freshdex.explain(site.url("/ash"))["versions"][-1]["revision"] == 3
    quiet = {"changes": [], "cursor": added["cursor"], "more": False}
    assert freshdex.json("changes", "--cursor", added["cursor"]) == quiet
    assert freshdex.json("changes", "--since", "0s") == quiet

    site.pages["/ash"] = article("Ash", "All there is to say about Ash, and some more.")
    del site.pages["/elm"]
    report = freshdex.ingest().json
    later = freshdex.json("changes", "--cursor", added["cursor"])
    assert sorted(told(later)) == [("ash", "edited", 4), ("elm", "removed", 4)]
    assert report["changes"] == later["changes"]

    paged, found = [], {"cursor": start["cursor"], "more": True}
    while found["more"]:
        found = freshdex.json("changes", "--cursor", found["cursor"], "--limit", 2)
        paged += found["changes"]
    assert paged == added["changes"] + later["changes"] == freshdex.json("changes")["changes"]


@pytest.mark.usefixtures("on_either_database")
def test_a_cursor_skips_nothing_whichever_transaction_commits_first(freshdex, site):
    site.pages = {"/slow": article("Slow"), "/quick": article("Quick")}
    freshdex.ingest(*map(site.url, site.pages))
    appended = threading.Event()

    with freshdex.runtime() as runtime, ThreadPoolExecutor(2) as pool:

        def publish(path, then):
            with runtime.catalog.write() as tx:
                feed.record(tx, pages.by_url(tx, site.url(path)).id, "any", "edited", 2, None)
                tx.gather(lambda *_: then(), [])

        def dawdle():
            appended.set()
            time.sleep(0.5)  # with its id taken, and not yet committed

        cursor, seen = changes(runtime).cursor, []
        writers = [pool.submit(publish, "/slow", dawdle)]
        appended.wait()
        writers.append(pool.submit(publish, "/quick", lambda: None))
        while True:
            done = all(writer.done() for writer in writers)
            found = changes(runtime, cursor=cursor)
            cursor, seen = found.cursor, seen + [change.url for change in found]
            if done:
                break
    assert seen == [site.url("/slow"), site.url("/quick")]


def test_a_cursor_from_after_a_backup_is_refused_by_the_restored_catalog(freshdex, site, tmp_path):
    def edit(words):
        site.pages["/a"] = article("Ash", f"All there is to say about Ash is {words}.")
        freshdex.ingest(site.url("/a"))

    edit("little")
    shutil.copytree(freshdex.env["DATA"], tmp_path / "backup")
    edit("lost")
    cursor = freshdex.json("changes")["cursor"]
    freshdex.env["DATA"] = tmp_path / "backup"
    edit("new")
    assert "restored" in freshdex.run("changes", "--cursor", cursor).err


@pytest.mark.usefixtures("on_either_database")
def test_a_follower_is_told_when_a_source_leaves_its_sight_and_returns(freshdex, site):
    site.pages = {f"/{name}": article(name.title()) for name in ("ash", "elm", "oak")}

    def label(value):
        freshdex.ingest(site.url("/ash"), "--source", "trees", "--label", f"for={value}")

    freshdex.ingest(*map(site.url, site.pages), "--source", "trees", "--label", "for=all")
    freshdex.json("tokens", "create", "bot", "--label", "for=all")
    with freshdex.runtime() as runtime:
        bot = runtime.limited_to(replace(OPERATOR, labels={"for": ["all"]}))
        stranger = runtime.limited_to(replace(OPERATOR, labels={"for": ["partners"]}))
        copy, cursor = set(), None

        def follow():
            nonlocal cursor
            found = changes(bot, cursor=cursor, source=["trees"])
            for change in found:
                name = change.url.rpartition("/")[2]
                if change.kind == "added":
                    copy.add(name)
                elif change.kind == "removed":
                    copy.discard(name)
            cursor = found.cursor
            return copy

        assert follow() == {"ash", "elm", "oak"}
        freshdex.json("forget", site.url("/oak"))  # which the follower has yet to hear of
        label("staff")
        assert follow() == set()
        label("all")
        assert follow() == {"ash", "elm"}
        assert not changes(stranger)
        assert [c.kind for c in changes(runtime)].count("removed") == 1
