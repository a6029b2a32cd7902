"""Short forms of the drills that judge correctness. Those that judge speed are run by hand."""

import random
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from freshdex.errors import OutageError
from freshdex.index import open_server
from freshdex.index.protocol import Collection
from freshdex.settings.root import IndexSettings
from ops.drills import faults, memory, restore, year
from ops.drills.qdrant_server import Server, borrowed
from ops.drills.rig import Report, Stalled
from ops.drills.web import Web
from tests.index.points import DIMENSION, VECTOR_NAME, page
from tests.support.qdrant_relay import QdrantRelay
from tests.support.qdrant_stand_in import QdrantStandIn
from tests.support.site import Site


@pytest.mark.slow
def test_the_collection_equals_the_site_after_every_kind_of_fault():
    report = Report()
    faults.drill(report, pages=120, kills=5)
    assert report.misses == []


@pytest.mark.slow
def test_a_catalog_restored_from_an_older_backup_converges():
    report = Report()
    restore.drill(report, pages=40)
    assert report.misses == []


@pytest.mark.slow
def test_ordinary_changes_are_never_held():
    report = Report()
    year.drill(report, pages=100, days=60, review=True)
    assert report.misses == []


@pytest.mark.slow
def test_a_large_page_stays_under_the_cap():
    report = Report()
    memory.drill(report, ["table.html"])
    assert report.misses == []


def test_the_drills_judge_sees_each_kind_of_fault(freshdex):
    with ExitStack() as stack:
        web = Web(SimpleNamespace(site=lambda: stack.enter_context(Site())), hosts=1, pages=4)
        edited, deleted, doubled, dropped = web.editions
        freshdex.ingest(*web.editions)
    points = freshdex.points()
    assert list(web.faults(points)) == []

    web.publish(edited, 1)
    web.delete(deleted, random.Random(0))
    points += [point for point in points if point["metadata"]["url"] == doubled]
    points = [point for point in points if point["metadata"]["url"] != dropped]
    assert set(web.faults(points)) == {
        ("lost", edited),
        ("stale", edited),
        ("stale", deleted),
        ("duplicate", doubled),
        ("lost", dropped),
    }


@pytest.fixture
def server():
    """The stand-in, in the part of the server that an operator names."""
    with QdrantStandIn(api_key="key") as qdrant:
        yield qdrant


def create(qdrant, name, key="key"):
    index = open_server(qdrant.url, key, IndexSettings())
    collection = Collection(name, VECTOR_NAME, DIMENSION)
    index.create(collection, {})
    return index, collection


def test_a_drill_deletes_its_own_collections_even_when_it_fails(server):
    create(server, "handbook")
    with pytest.raises(Stalled), borrowed(Server(server.url, "key"), "drill-1"):
        create(server, "drill-1-a")
        create(server, "drill-1-b")
        raise Stalled
    assert list(server.collections) == ["handbook"]


def test_a_wrong_key_is_named_before_the_drill_starts(server):
    with (
        pytest.raises(SystemExit, match="Check FRESHDEX_TEST_QDRANT_API_KEY"),
        ExitStack() as stack,
    ):
        stack.enter_context(borrowed(Server(server.url, "wrong"), "drill-1"))


@pytest.mark.parametrize(
    ("fault", "at_once", "in_the_end"),
    [("half", 2, 2), ("lose_reply", 4, 4), ("wait_timeout", 0, 4)],
)
def test_the_relay_fails_a_write_to_the_server_behind_it(server, fault, at_once, in_the_end):
    with QdrantRelay(server.url) as relay:
        index, collection = create(relay, "pages")
        relay.fail_writes(fault)
        with pytest.raises(OutageError):
            index.upsert(collection, page("https://a.test/", 1, 4))
        assert index.count(collection) == at_once
        relay.land()
    assert server.collections["pages"].count({})["count"] == in_the_end


def test_the_relay_passes_on_refusals_and_breaks_during_an_outage(server):
    with QdrantRelay(server.url) as relay:
        with pytest.raises(OutageError, match="401: Invalid API key"):
            create(relay, "pages", key="wrong")
        relay.down = True
        with pytest.raises(OutageError, match="cannot be reached"):
            create(relay, "pages")
    assert not server.collections
