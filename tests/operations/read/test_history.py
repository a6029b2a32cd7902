"""Old citations, diffs, and erasing or pruning what is stored."""

import uuid

import pytest
import sqlalchemy as sa

from freshdex.catalog.db import schema
from tests.support.site import Reply, article

pytestmark = pytest.mark.usefixtures("on_either_database")

KEPT = "The east pier is open to the public from dawn to dusk. " * 4
OLD = "Mooring costs eleven guilders for each night in the harbour. " * 4
NEW = "Mooring costs twelve florins for each night in the harbour. " * 4


@pytest.fixture
def edited(freshdex, site):
    """A page in its second revision, and the points of its first."""
    site.pages["/a"] = article("Harbour", KEPT, OLD)
    freshdex.ingest(site.url("/a"))
    before = sorted(freshdex.points(), key=lambda point: point["metadata"]["chunk_index"])
    site.pages["/a"] = article("Harbour", KEPT, NEW)
    freshdex.ingest()
    return site.url("/a"), before


def rows(freshdex):
    tables = (schema.bodies, schema.texts, schema.chunks, schema.passages, schema.vectors)
    with freshdex.runtime() as runtime, runtime.catalog.read() as tx:
        return {t.name: tx.value(sa.select(sa.func.count()).select_from(t)) for t in tables}


def test_a_retired_id_gives_its_old_text_and_its_successor(freshdex, edited):
    kept, changed = (freshdex.json("cite", point["id"]) for point in edited[1])
    for citation, point in zip((kept, changed), edited[1], strict=True):
        assert (citation["text"], citation["metadata"]) == (point["document"], point["metadata"])
        assert citation["current"] is False
    assert changed["successor"] is None
    successor = freshdex.json("cite", kept["successor"].upper())
    assert (successor["current"], successor["text"]) == (True, kept["text"])
    assert freshdex.run("cite", uuid.uuid4()).status == 1
    assert freshdex.run("cite", "chunk-7").status == 2


def test_diff_and_explain_tell_the_story(freshdex, site, edited):
    url, _ = edited
    lines = freshdex.json("diff", url)["diff"].splitlines()
    assert [line for line in lines[2:] if line[0] in "+-"] == [f"-{OLD}"[:-1], f"+{NEW}"[:-1]]
    assert OLD in freshdex.run("explain", url, "--raw", "--revision", 1).out
    assert "It has 1, 2" in freshdex.run("diff", url, "--from", 7).err

    site.pages["/a"] = Reply(status=403)
    freshdex.ingest(status=1)
    story = freshdex.explain(url)
    assert (story["state"], story["reason"]) == ("indexed", "access_denied")
    assert [(v["revision"], v["current"]) for v in story["versions"]] == [(1, False), (2, True)]
    assert "fetch.headers_env" in freshdex.run("explain", url).out
    assert "access_denied" in freshdex.run("status").out

    site.pages["/a"] = article("Harbour", KEPT, NEW)
    assert freshdex.json("retry")["pages"]["unchanged"] == 1
    assert freshdex.explain(url)["reason"] is None


def test_an_edit_after_a_reindex_is_one_revision_with_its_diff(freshdex, site, edited):
    url, _ = edited
    freshdex.json("reindex", CHUNK__STRATEGY="fixed")
    assert "cut anew" in freshdex.json("diff", url, "--from", 2)["note"]
    site.pages["/a"] = article("Harbour", KEPT, OLD)
    freshdex.ingest()
    for serving, command in (("fixed", ["status"]), ("structured", ["reindex", "--rollback"])):
        freshdex.json(*command)
        versions = freshdex.explain(url)["versions"]
        assert [v["revision"] for v in versions] == [1, 2, 3, 4]
        assert (versions[-1]["chunker"], versions[-1]["current"]) == (serving, True)
        change = freshdex.json("diff", url)
        assert (change["from"], change["to"], change["metadata"]) == (3, 4, {})
        assert f"+{OLD.strip()}" in change["diff"]


def test_a_revision_with_no_changed_line_says_what_happened(freshdex, site):
    def note(*options):
        return freshdex.json("diff", url, *options)["note"]

    url = site.url("/a")
    for target in ("/old", "/new"):
        site.pages["/a"] = article("Harbour", KEPT, f'See the <a href="{target}">fees</a>.')
        freshdex.ingest(url)
    retargeted = {"text": "fees", "from": site.url("/old"), "to": site.url("/new")}
    assert freshdex.json("diff", url)["links"] == [retargeted]
    assert f"to {site.url('/new')}" in freshdex.run("diff", url).out
    assert "added the page" in note("--to", 1)

    freshdex.json("prune", "--capture-days", 0, "--version-days", 0, "--yes")
    assert note() == "Revision 2 is the earliest. What came before was pruned or purged."
    assert "was pruned" in freshdex.run("diff", url, "--from", 1).err
    freshdex.json("forget", url, "--purge")
    assert note().startswith("Revision 3 removed the page. What came before was")


def test_a_purge_erases_all_but_what_another_page_says_too(freshdex, site, edited):
    url, before = edited
    site.pages["/b"] = article("Harbour", KEPT)
    freshdex.ingest(site.url("/b"))
    freshdex.json("forget", url, "--purge")
    assert rows(freshdex) == {"bodies": 1, "texts": 1, "chunks": 1, "passages": 1, "vectors": 1}
    assert freshdex.run("cite", before[1]["id"]).status == 1
    files = [file for file in (freshdex.folder / "data").rglob("*") if file.is_file()]
    assert [file for file in files if b"florins" in file.read_bytes()] == []
    assert freshdex.json("verify")["clean"]

    freshdex.ingest(url)
    assert freshdex.explain(url)["versions"][-1]["revision"] == 4


def test_prune_says_what_it_would_delete_and_spares_what_is_live(freshdex, edited):
    _, before = edited
    everything, at_once = rows(freshdex), ("--capture-days", 0, "--vector-days", 0)
    assert freshdex.json("prune", "--yes")["captures"] == 0
    doomed = {"captures": 1, "vectors": 1, "versions": 0}
    shown = freshdex.json("prune", *at_once)
    assert shown == {**doomed, "deleted": False, "plan": shown["plan"]}
    assert rows(freshdex) == everything

    assert freshdex.json("prune", *at_once, "--yes") == {**shown, "deleted": True}
    assert freshdex.json("cite", before[1]["id"])["text"] == before[1]["document"]
    freshdex.json("prune", *at_once, "--version-days", 0, "--yes")
    assert rows(freshdex) == {"bodies": 1, "texts": 1, "chunks": 2, "passages": 2, "vectors": 2}
    assert freshdex.json("verify")["clean"]
