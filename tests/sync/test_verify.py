"""A collection that has been tampered with or lost, and a catalog from an older backup."""

import shutil
import uuid
from dataclasses import replace

import pytest

from freshdex.index.protocol import Point
from freshdex.runtime import collection_of
from tests.support.site import Reply, article


def as_point(found):
    return Point(found.id, found.vector, found.document, found.document, found.metadata)


def read_points(freshdex):
    with freshdex.runtime() as runtime:
        serving = runtime.serving()
        found = runtime.index(serving).scroll(collection_of(serving), vectors=True)
        return {point.metadata["url"]: as_point(point) for point in found}


@pytest.mark.usefixtures("on_either_database")
def test_each_kind_of_fault_is_found_and_mended(freshdex, site, publish):
    stale, missing, reworded, turned = publish("/a", "/b", "/c", "/d")
    freshdex.ingest(stale, missing, reworded, turned)
    old = read_points(freshdex)
    site.pages["/a"] = article("Another text")
    freshdex.ingest()
    sound, site.visits = freshdex.points(), []

    with freshdex.runtime() as runtime:
        index, collection = runtime.index(runtime.serving()), collection_of(runtime.serving())
        index.delete_foreign(collection, [old[missing].id])
        tampered = [
            old[stale],
            replace(old[reworded], document="Something else"),
            replace(old[turned], vector=-old[turned].vector),
            replace(old[missing], id=str(uuid.uuid4()), metadata={"from": "another tool"}),
        ]
        index.upsert(collection, tampered)
    report = freshdex.json("verify", status=1)
    assert [report[fault] for fault in ("missing", "stale", "foreign", "altered")] == [1, 1, 1, 2]
    assert freshdex.json("verify", "--repair")["clean"]
    assert (freshdex.points(), site.visits) == (sound, [])


@pytest.mark.parametrize("command", [("verify", "--repair"), ("ingest",)])
def test_a_lost_index_is_rebuilt_from_the_catalog(freshdex, publish, command):
    freshdex.ingest(*publish("/a", "/b"))
    before = freshdex.points()
    shutil.rmtree(freshdex.folder / "data" / "index")
    assert freshdex.json("verify", status=1)["missing"] == 2
    assert "verify --repair" in freshdex.run("search", "about").err
    assert not freshdex.json(*command).get("tokens_embedded")
    assert freshdex.points() == before


def test_a_restored_catalog_converges_and_its_revisions_never_go_back(freshdex, site, publish):
    edited, _, _ = urls = publish("/edited", "/gone", "/same")
    catalog, backup = freshdex.folder / "data" / "catalog.sqlite", freshdex.folder / "backup"
    freshdex.ingest(*urls)
    shutil.copy(catalog, backup)
    site.pages["/gone"] = Reply(status=410)
    for text in ("The second text", "The third text"):
        site.pages["/edited"] = article(text)
        freshdex.ingest()
    expected = freshdex.texts()

    shutil.copy(backup, catalog)
    freshdex.ingest()
    assert freshdex.texts() == expected
    assert read_points(freshdex)[edited].metadata["revision"] > 3
    assert freshdex.json("verify")["clean"]
