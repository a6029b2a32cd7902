"""Pages that an edit of their source no longer approves follow their site's move, or go."""

import json

import pytest

from tests.support.files import note
from tests.support.listings import sitemap
from tests.support.site import article, redirect

slow = pytest.mark.slow
NAMES = ["ferry", "oven", "garden", "violin", "harbour", "comet"]


def build(site, folder="/"):
    """Publish a front page with six chapters and a sitemap, and return the pages' URLs."""
    site.pages[folder] = article("Manual", links=NAMES)
    for name in NAMES:
        site.pages[folder + name] = article(name, " ".join(note(name).replace("#", "").split()))
    urls = [site.url(folder + name) for name in ("", *NAMES)]
    site.pages[f"{folder}map.xml"] = sitemap(*urls)
    return urls


def declare(freshdex, **keys):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    freshdex.configure('[[sources]]\nname = "docs"\n' + "".join(lines))


def keys_for(way, urls):
    return {
        "crawl": {"crawl": urls[0]},
        "sitemaps": {"sitemaps": f"{urls[0]}map.xml"},
        "urls": {"urls": urls},
        "allow": {"crawl": urls[0], "allow": urls[0]},
    }[way]


@pytest.mark.usefixtures("on_either_database")
@pytest.mark.parametrize(
    "way", ["crawl", *(pytest.param(way, marks=slow) for way in ("sitemaps", "urls", "allow"))]
)
def test_pages_follow_their_site_to_a_new_domain(freshdex, site, other_site, way):
    old, new = build(site), build(other_site, "/docs/")
    declare(freshdex, **keys_for(way, old))
    freshdex.ingest()
    points = freshdex.points()
    site.fallback, site.pages = lambda visit: redirect(other_site.url(f"/docs{visit.path}")), {}
    site.visits.clear()

    declare(freshdex, **keys_for(way, new))
    moved = freshdex.ingest()
    assert (moved.pages, moved.json["tokens_embedded"]) == ({"indexed": 7, "removed": 7}, 0)
    assert (freshdex.urls(), site.visits) == (set(new), [])
    for point in points[:3]:
        successor = freshdex.json("cite", freshdex.json("cite", point["id"])["successor"])
        assert successor["metadata"]["url"] == new[old.index(point["metadata"]["url"])]
    assert freshdex.ingest().pages == {"unchanged": 7}


@slow
@pytest.mark.parametrize("way", ["crawl", "urls"])
def test_a_move_with_edits_keeps_what_was_forgotten_forgotten(freshdex, site, other_site, way):
    old, new = build(site), build(other_site)
    other_site.pages["/oven"] = other_site.pages["/oven"].replace("</p>", " We have moved.</p>")
    other_site.pages["/garden"] = article("Under construction")
    declare(freshdex, **keys_for(way, old))
    freshdex.ingest()
    freshdex.json("forget", site.url("/ferry"))
    declare(freshdex, **keys_for(way, new))
    assert freshdex.ingest("--dry-run").json["would"] == {"add": 6, "change": 0, "remove": 6}
    freshdex.ingest()
    assert freshdex.urls() == set(new) - {other_site.url("/ferry")}
    reasons = [freshdex.explain(site.url(path))["reason"] for path in ("/oven", "/garden")]
    assert reasons == ["moved", "out_of_scope"]


def test_a_mistyped_address_removes_nothing_until_it_is_released(freshdex, site):
    urls = build(site, "/docs/")
    declare(freshdex, crawl=urls[0])
    freshdex.ingest()
    for released in (False, True):
        declare(freshdex, crawl=site.url("/dosc/"))
        freshdex.ingest(status=1)
        assert freshdex.urls() == set(urls)
        if released:
            freshdex.json("sources", "release", "docs")
            assert freshdex.urls() == set()
        declare(freshdex, crawl=urls[0])
        assert freshdex.ingest().json["tokens_embedded"] == 0
        assert freshdex.urls() == set(urls)


def test_a_url_taken_out_of_the_file_goes_unless_another_source_has_it(freshdex, site, publish):
    kept, dropped, inherited = publish("/kept", "/dropped", "/wiki/page")
    freshdex.ingest("--crawl", *publish("/wiki/"), "--source", "wiki")
    declare(freshdex, urls=[kept, dropped, inherited])
    freshdex.ingest()
    site.pages |= {"/renamed": site.pages["/dropped"], "/dropped": redirect("/renamed")}
    freshdex.ingest()
    declare(freshdex, urls=[kept])
    freshdex.ingest()
    owners = {point["metadata"]["url"]: point["metadata"]["source"] for point in freshdex.points()}
    assert owners == {kept: "docs", inherited: "wiki", site.url("/wiki/"): "wiki"}


@slow
def test_a_sitemap_taken_out_of_the_file_is_no_longer_read(freshdex, site, publish):
    site.pages |= {"/one.xml": sitemap(*publish("/a")), "/two.xml": sitemap(*publish("/b"))}
    declare(freshdex, sitemaps=[site.url("/one.xml"), site.url("/two.xml")])
    freshdex.ingest()
    site.visits.clear()
    declare(freshdex, sitemaps=[site.url("/two.xml")])
    assert freshdex.ingest().reasons == []
    assert "/one.xml" not in site.paths()
