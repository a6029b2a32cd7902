"""Watched folders: temporary files, checkouts, many folders, and a change of host name."""

import os
import socket
import time

import pytest

from freshdex.catalog.admin import telemetry
from freshdex.catalog.sources import sources, trees
from freshdex.runners import watcher as watching
from freshdex.runners.watcher import TreeWatcher, watching_trees
from freshdex.trees import folder
from freshdex_producers import trees as places
from tests.support.clock import DAY, work_off
from tests.support.files import note, write
from tests.support.product import eventually
from tests.support.qdrant_stand_in import QdrantStandIn

NAMES = [f"{name}.md" for name in "abcdefgh"]


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", NAMES)


@pytest.fixture
def look(freshdex, docs):
    """A function that has a watcher look at `docs` once, and does the work that follows."""
    freshdex.ingest(docs)
    with freshdex.runtime() as runtime:
        watcher = TreeWatcher(runtime, beside_folders=True)

        def look(times=1):
            for _ in range(times):
                watcher.scan_folders()
                work_off(runtime)

        look()
        yield look


def names(freshdex):
    return {url.rpartition("/")[2] for url in freshdex.urls()}


@pytest.mark.parametrize("ending", ["tmp", "md"])
def test_changes_are_read_while_temporary_files_come_and_go(freshdex, docs, look, ending):
    write(docs, [f"scratch-0.{ending}"])
    look()
    write(docs, {"a.md": note("a.md") + "\nOne more line.", "new.md": note("new")})
    (docs / "b.md").rename(docs / "renamed.md")
    (docs / "c.md").unlink()
    for turn in range(4):
        (docs / f"scratch-{turn}.{ending}").rename(docs / f"scratch-{turn + 1}.{ending}")
        look()
        assert "One more line" in freshdex.text()
    assert names(freshdex) == {*NAMES, "new.md", "renamed.md"} - {"b.md", "c.md"}
    assert freshdex.explain(docs / "b.md")["reason"] == "moved"
    assert not any("scratch" in each["url"] for each in freshdex.json("changes")["changes"])


def test_a_file_that_keeps_vanishing_puts_nothing_off_for_good(freshdex, docs, look):
    (docs / "c.md").unlink()
    for _ in range(3):
        (docs / "a.md").unlink()
        look()
        write(docs, ["a.md"])
        look()
    assert "c.md" not in names(freshdex)


def test_a_checkout_under_way_is_no_deletion(freshdex, docs, look):
    before = freshdex.points()
    for some in (NAMES[:3], NAMES[3:5], NAMES[5:]):
        for name in some:
            (docs / name).unlink()
        look()
    for some in (NAMES[:2], NAMES[2:4], NAMES[4:6], NAMES[6:]):
        write(docs, some)
        look()
        assert (freshdex.points(), freshdex.json("status")["held"]) == (before, 0)


@pytest.mark.parametrize(
    "change",
    [
        {".gitignore": "a.md"},
        {"../mkdocs.yml": "site_name: Tides"},
        {"new.md": "# New"},
        {"more/new.md": "# New"},
    ],
    ids=str,
)
def test_an_edit_that_comes_with_any_other_change_is_left_to_a_scan(freshdex, docs, change):
    freshdex.ingest(docs)
    with freshdex.runtime() as runtime:
        watcher = TreeWatcher(runtime, beside_folders=True)
        watcher.scan_folders()
        watcher.folders_to_follow()
        watcher.is_hurried = False
        write(docs, {"a.md": note("a.md") + "\nOne more line.", **change})
        while not folder.stamp_at_rest(str(docs / "a.md")):
            time.sleep(0.02)
        [path] = [os.path.normpath(docs / path.removesuffix("/new.md")) for path in change]
        watcher.take_events([str(docs / "a.md"), path])
        work_off(runtime)
    assert (watcher.is_hurried, "One more line" in freshdex.text()) == (True, False)


@pytest.mark.slow
def test_the_systems_events_bring_changes_that_no_scan_is_due_for(freshdex, docs, monkeypatch):
    monkeypatch.setattr(watching, "_REST_FACTOR", 10**9)
    freshdex.ingest(docs)
    with freshdex.runtime() as runtime, watching_trees(runtime, beside_folders=True):

        def arrives(text):
            return eventually(lambda: work_off(runtime) or text in freshdex.text(), 60)

        for path in ("more/new.md", "more/later.md"):
            write(docs, [path])
            assert arrives(f"About {path}")
        docs.rename(docs.with_name("earlier"))  # as a deploy does
        write(docs, [*NAMES, "more/new.md", "more/later.md"])
        for text in ("First edit.", "Second edit.", "Third edit."):
            write(docs, {"more/.new.tmp": f"{note('more/new.md')}\n{text}"})
            (docs / "more/.new.tmp").replace(docs / "more/new.md")
            assert arrives(text)


@pytest.mark.slow
@pytest.mark.parametrize("naming", [[], ["--source", "all"]], ids=["a source each", "one source"])
def test_the_work_grows_in_step_with_the_number_of_folders(freshdex, tmp_path, monkeypatch, naming):
    calls = []
    for module, name in [(os.path, "realpath"), (places, "file_url"), (sources, "_load")]:
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda *a, real=real, **k: calls.append(0) or real(*a, **k)
        )

    def work(count):
        freshdex.env["DATA"] = tmp_path / f"data-{count}"
        folders = [write(tmp_path / f"{count}-{n}" / "docs", ["a.md"]) for n in range(count)]
        calls.clear()
        assert freshdex.ingest(*folders, *naming).pages == {"indexed": count}
        ingesting = len(calls)
        with freshdex.runtime() as runtime:
            watcher = TreeWatcher(runtime, beside_folders=True)
            watcher.scan_folders()
            write(folders[0], {"a.md": note("a.md") + "\nOne more line."})
            calls.clear()
            watcher.scan_folders()
            watching = len(calls)
            work_off(runtime)
        assert "One more line" in freshdex.text()
        return ingesting, watching

    for few, many in zip(work(10), work(50), strict=True):
        assert many < 6 * few


@pytest.fixture
def on_postgres(freshdex, postgres):
    freshdex.env["DATABASE_URL"] = postgres.new_database()


def rename_host(monkeypatch, name):
    monkeypatch.setattr(socket, "gethostname", lambda: name)


def unread(freshdex, **env):
    """The trees that `status` says nobody reads. `doctor` must agree."""
    found = [each["tree"] for each in freshdex.json("status", **env)["unread"]]
    checks = freshdex.run("doctor", "--json", **env).json["checks"]
    [folders] = [check for check in checks if check["name"] == "folders"]
    assert folders["ok"] == (not found)
    return found


@pytest.mark.usefixtures("on_either_database")
def test_folders_are_read_after_the_host_name_changes(freshdex, docs, look, monkeypatch):
    rename_host(monkeypatch, "second")
    write(docs, ["new.md"])
    assert freshdex.ingest().pages == {"indexed": 1, "unchanged": 8}
    rename_host(monkeypatch, "third")
    write(docs, {"a.md": note("a.md") + "\nOne more line."})
    look()
    assert "One more line" in freshdex.text()
    assert unread(freshdex) == []


@pytest.mark.slow
@pytest.mark.usefixtures("on_postgres")
def test_a_host_name_that_an_earlier_release_stored_still_counts(freshdex, docs, monkeypatch):
    freshdex.ingest(docs)
    with freshdex.runtime() as runtime, runtime.catalog.write() as tx:
        [reading] = trees.readings(tx).values()
        trees.note_read(tx, reading.page_id, socket.gethostname())
    assert freshdex.ingest().pages == {"unchanged": 8}
    rename_host(monkeypatch, "second")
    assert freshdex.ingest().pages == {"unchanged": 8}


@pytest.fixture
def another_machine(freshdex, docs, on_postgres, tmp_path, monkeypatch):
    """It shares the catalog and a stand-in for Qdrant with the machine that read `docs`."""
    with QdrantStandIn() as qdrant:
        freshdex.env["QDRANT_URL"] = qdrant.url
        rename_host(monkeypatch, "first")
        freshdex.ingest(docs)
        rename_host(monkeypatch, "second")
        freshdex.env["DATA"] = tmp_path / "other-data"
        yield


@pytest.mark.slow
@pytest.mark.usefixtures("another_machine")
def test_the_same_path_on_another_machine_is_not_read_and_is_reported(freshdex, docs):
    write(docs, ["new.md"])
    assert unread(freshdex) == [docs.as_uri()]
    assert "approved on first" in freshdex.run("status").out
    refused = freshdex.ingest(status=1)
    assert (refused.pages, refused.reasons) == ({"failed": 1, "unchanged": 8}, ["not_read"])
    assert names(freshdex) == set(NAMES)

    assert freshdex.ingest(docs).pages == {"indexed": 1, "unchanged": 8}
    assert unread(freshdex) == []


@pytest.mark.slow
@pytest.mark.usefixtures("another_machine")
def test_a_folder_that_its_own_machine_watches_is_no_fault_elsewhere(freshdex):
    with freshdex.runtime() as runtime, runtime.catalog.write() as tx:
        telemetry.beat(tx, telemetry.Process("first", 1, "watcher", [], tx.now + 600, tx.now, None))
    assert (freshdex.ingest().pages, unread(freshdex)) == ({"unchanged": 8}, [])


@pytest.mark.slow
@pytest.mark.usefixtures("another_machine")
def test_a_folder_that_is_only_elsewhere_is_reported_once_it_is_overdue(freshdex, docs):
    docs.rename(docs.with_name("away"))
    assert unread(freshdex) == []
    with freshdex.runtime() as runtime:
        runtime.catalog.skew -= 100 * DAY
        with runtime.catalog.write() as tx:
            [reading] = trees.readings(tx).values()
            trees.note_read(tx, reading.page_id, reading.machine)
    assert unread(freshdex) == [docs.as_uri()]
    assert freshdex.ingest(status=1).reasons == ["not_read"]
