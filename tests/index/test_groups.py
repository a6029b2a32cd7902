"""The groups that points carry, and the filters on them and on a site's other versions."""

from dataclasses import replace

import pytest

from freshdex.index import layout, open_server
from freshdex.index.protocol import Collection, Membership
from freshdex.settings.root import IndexSettings
from tests.index.points import DIMENSION, VECTOR_NAME, point, query, texts, toward
from tests.support.qdrant_stand_in import QdrantStandIn

GROUPS = {"open": [], "pay": ["hr"], "plan": ["eng", "hr"], "code": ["eng"]}
POINTS = [
    replace(point(f"note {name}", url=name), groups=groups) for name, groups in GROUPS.items()
]
PAGES = Collection("pages", VECTOR_NAME, DIMENSION)


def seen(index, collection, *groups, also=(), **filters):
    asked = query("note", toward(1), membership=Membership(groups, also), **filters)
    return sorted(text.split()[1] for text in texts(index.search(collection, asked)))


def test_a_member_finds_the_open_points_and_those_of_its_groups(index, collection):
    index.upsert(collection, POINTS)
    assert seen(index, collection) == ["open"]
    assert seen(index, collection, "hr", "other") == ["open", "pay", "plan"]
    assert seen(index, collection, "hr", also=["code"], without_urls=["open", "pay"]) == [
        "code",
        "plan",
    ]


def test_groups_change_and_the_rest_of_a_point_stays(index, collection):
    index.upsert(collection, POINTS)
    changed = {"open": ["hr"], "pay": [], "code": ["hr"]}
    index.set_groups(collection, changed | {"absent": ["hr"]})
    index.compact(collection)
    assert (seen(index, collection), seen(index, collection, "eng")) == (["pay"], ["pay", "plan"])
    stored = {each.metadata["url"]: list(each.groups) for each in index.scroll(collection)}
    assert stored == GROUPS | changed


def test_other_versions_can_be_left_out(index, collection):
    index.upsert(collection, [point("note new"), point("note old", other_version=True)])
    assert texts(index.search(collection, query("note", without_other_versions=True))) == [
        "note new"
    ]


@pytest.mark.slow
def test_a_strict_collection_of_an_earlier_release_gains_its_index():
    with QdrantStandIn() as qdrant:
        index = open_server(qdrant.url, None, IndexSettings())
        index.create(PAGES, {})
        del qdrant.collections[PAGES.name].indexes[layout.GROUPS]
        index.upsert(PAGES, [replace(each, groups=()) for each in POINTS[:2]])
        assert seen(index, PAGES, without_urls=["pay"]) == ["open"]
        qdrant.strict["condition_max_size"] = 1
        index.set_groups(PAGES, {"pay": ["hr"], "plan": ["hr"]})
        assert (seen(index, PAGES), seen(index, PAGES, "eng", "hr")) == (["open"], ["open", "pay"])
        index.close()
