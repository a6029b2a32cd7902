"""Short forms of the drills that judge correctness. Those that judge speed are run by hand."""

import random
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from ops.drills import faults, memory, restore, year
from ops.drills.rig import Report
from ops.drills.web import Web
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
