"""What `--purge` erases is gone from every file, and what it says about space is true."""

import re
import shutil
from types import SimpleNamespace

import pytest

from tests.support import upkeep
from tests.support.accidents import chapter, manual
from tests.support.interruptions import killed_after
from tests.support.traces import traces_of, vector_keys

WORD = "zanzibarquokka"


def holders(freshdex):
    files = (file for file in freshdex.env["DATA"].rglob("*") if file.is_file())
    return [file.name for file in files if WORD.encode() in file.read_bytes()]


@pytest.fixture
def url(freshdex, site):
    """Of a page that has said the word in two revisions, and in two generations."""
    urls = list(map(site.url, manual(site, 5)))
    for price in (5, 6):
        site.pages["/1.html"] = chapter("/1.html", more=[f"The {WORD} costs {price} euros."])
        freshdex.ingest(*urls)
    freshdex.json("reindex", "--strategy", "heading")
    assert len(holders(freshdex)) > 1
    return site.url("/1.html")


def test_no_byte_of_a_purged_page_is_left_in_the_data_folder(freshdex, url):
    freshdex.json("forget", url)
    searches = [("search", "tide quay", "--mode", mode) for mode in ("keyword", "dense")]
    points, hits = freshdex.points(), [freshdex.json(*search)["hits"] for search in searches]
    freshdex.json("forget", url, "--purge")
    assert holders(freshdex) == []
    assert (freshdex.points(), freshdex.json("verify")["clean"]) == (points, True)
    for search, before in zip(searches, hits, strict=True):
        assert {hit["id"] for hit in freshdex.json(*search)["hits"]} == {
            hit["id"] for hit in before
        }


def test_the_space_that_is_asked_for_is_enough(freshdex, url, monkeypatch):
    def with_free(megabytes, *command):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=megabytes << 20))
        return freshdex.run(*command)

    freshdex.json("forget", url)
    refused = with_free(32, "forget", url, "--purge")
    assert (refused.status, "nothing was erased" in refused.err) == (1, True)
    assert WORD in freshdex.run("explain", url, "--text").out
    assert "deleted, but its space" in with_free(32, "prune", "--yes").err

    needed = int(re.search(r"takes (\d+) MB", refused.err)[1])
    assert with_free(needed, "forget", url, "--purge").status == 0
    assert holders(freshdex) == []


@pytest.mark.usefixtures("on_either_database")
@pytest.mark.parametrize("writes", [pytest.param(6, marks=pytest.mark.slow), 5, 100])
def test_a_purge_takes_what_a_prune_has_left(freshdex, site, writes):
    for price in (5, 6):
        site.pages["/1.html"] = chapter("/1.html", more=[f"The {WORD} costs {price} euros."])
        freshdex.ingest(site.url("/1.html"))
    with freshdex.runtime() as runtime:
        with killed_after(writes):
            days = {"capture_days": 0, "version_days": 0, "vector_days": 30}
            upkeep.prune(runtime, **days)
        assert len(freshdex.explain(site.url("/1.html"))["versions"]) == 1
        freshdex.json("forget", site.url("/1.html"), "--purge")
        assert (traces_of(freshdex, WORD), vector_keys(runtime)) == ([], set())
