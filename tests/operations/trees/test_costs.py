"""What a folder's sync reads and writes follows the size of the change, not that of the folder."""

import os
import time

import pytest
import sqlalchemy as sa

from freshdex.catalog.db import schema
from freshdex.catalog.db.database import SQLITE_FILE
from freshdex.runners.watcher import TreeWatcher
from freshdex.steps.process import drafts, embedding
from freshdex.trees import folder
from tests.support.clock import DAY, work_off
from tests.support.costs import changed_bytes, sqlite_steps
from tests.support.files import note, write
from tests.support.filler import add_files
from tests.support.traces import vector_keys

NAMES = [f"{name}.md" for name in "abcdefgh"]


@pytest.fixture
def docs(freshdex, tmp_path):
    freshdex.ingest(docs := write(tmp_path / "docs", NAMES))
    return docs


def grow(freshdex, docs, size):
    with freshdex.runtime() as runtime:
        add_files(runtime, docs, size)


@pytest.mark.parametrize("is_named", [True, False])
def test_an_unchanged_sync_writes_nothing_for_a_file(freshdex, docs, is_named):
    grow(freshdex, docs, 1500)

    def sync():
        assert freshdex.ingest(*[docs] * is_named).pages == {"unchanged": 1508}

    assert changed_bytes(freshdex.env["DATA"] / SQLITE_FILE, sync) < 100_000


@pytest.mark.usefixtures("on_either_database")
def test_a_files_last_good_check_is_the_last_sync_that_found_it_sound(freshdex, docs):
    def sync_after(days):
        with freshdex.runtime() as runtime, runtime.catalog.write() as tx:
            column = schema.pages.c
            tx.run(sa.update(schema.pages).values(checked_at=column.checked_at - days * DAY))
        assert freshdex.json("status")["freshness"]["hour"] == 0
        freshdex.run("ingest")
        return freshdex.json("status")["freshness"]

    assert sync_after(30) == {"hour": 8, "day": 0, "week": 0, "older": 0}
    write(docs, {"a.md": ""})
    assert sync_after(2) == {"hour": 7, "day": 0, "week": 1, "older": 0}
    failing, sound = (freshdex.explain(docs / name)["checked_at"] for name in NAMES[:2])
    assert failing < sound
    docs.rename(docs.with_name("away"))
    assert sync_after(2) == {"hour": 0, "day": 0, "week": 8, "older": 0}


@pytest.mark.usefixtures("on_either_database")
def test_a_folder_that_returns_unchanged_is_not_cleaned_again(freshdex, docs, monkeypatch):
    before = freshdex.points()
    docs.rename(away := docs.with_name("away"))
    assert freshdex.ingest(status=1).pages == {"failed": 8}
    away.rename(docs)
    monkeypatch.setattr(drafts, "describe", None)
    assert freshdex.ingest().pages == {"unchanged": 8}
    status = freshdex.json("status")
    assert (freshdex.points(), status["held"], status["holds"]) == (before, 0, [])


@pytest.mark.slow
def test_the_cost_of_vanishing_and_returning_is_the_same_for_each_file(freshdex, tmp_path):
    def steps_a_file(size):
        freshdex.env["DATA"] = tmp_path / f"data-{size}"
        freshdex.ingest(docs := write(tmp_path / f"docs-{size}", [f"{n}.md" for n in range(size)]))
        with sqlite_steps() as steps:
            docs.rename(away := docs.with_name("away"))
            assert freshdex.ingest(status=1).pages == {"failed": size}
            away.rename(docs)
            assert freshdex.ingest().pages == {"unchanged": size}
        return sum(steps) / size

    assert steps_a_file(120) < 1.2 * steps_a_file(20)


def test_an_edit_that_an_event_names_is_read_without_a_look_at_other_files(
    freshdex, docs, monkeypatch
):
    grow(freshdex, docs, 1500)
    with freshdex.runtime() as runtime:
        watcher = TreeWatcher(runtime, beside_folders=True)
        watcher.scan_folders()
        watcher.folders_to_follow()
        write(docs, {"h.md": note("h.md") + "\nOne more line."})
        while not folder.stamp_at_rest(str(docs / "h.md")):
            time.sleep(0.02)
        with monkeypatch.context() as patch, sqlite_steps() as steps:
            patch.setattr(os, "scandir", None)
            watcher.take_events([str(docs / name) for name in ("h.md", ".h.md.swp", "4913")])
        assert sum(steps) < 3 * 1500
        work_off(runtime)
        assert "One more line" in freshdex.text()
        watcher.scan_folders()
        assert watcher.folders_to_follow() is None, "the scan read the folder again"


def test_a_dry_run_foretells_the_chunks_of_pages_that_share_text(freshdex, tmp_path, monkeypatch):
    shared = note("the manual", sections=30)
    versions = {f"v{n}/manual.md": f"{shared}\n## News\n\n{'Word ' * n}.\n" for n in range(1, 5)}
    docs = write(tmp_path / "docs", versions)
    foretold = freshdex.ingest(docs, "--dry-run").json
    save = embedding._save  # a real model is slow enough for its threads to meet
    monkeypatch.setattr(embedding, "_save", lambda *given: time.sleep(0.2) or save(*given))
    made = freshdex.ingest(docs).json
    with freshdex.runtime() as runtime:
        assert made["chunks"]["embedded"] == len(vector_keys(runtime)) < made["chunks"]["reused"]
    assert (foretold["chunks"], foretold["tokens_embedded"]) == (
        made["chunks"],
        made["tokens_embedded"],
    )
