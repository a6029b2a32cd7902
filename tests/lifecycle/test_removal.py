"""Good content goes only on evidence."""

import pytest

from tests.support.listings import sitemap, sitemap_index
from tests.support.site import Reply, article, redirect


@pytest.mark.parametrize("status", [206, 400, 403, 404, 500])
def test_the_body_of_an_error_is_never_indexed(freshdex, site, status):
    site.pages["/a"] = Reply(article("Looks real", *["A fine sentence. " * 20] * 5), status)
    assert freshdex.ingest(site.url("/a"), status=1).pages == {"failed": 1}
    assert freshdex.points() == []


@pytest.mark.usefixtures("on_either_database")
def test_a_broken_site_loses_nothing_and_one_410_removes_one_page(freshdex, site, publish, case):
    urls = publish(*(f"/{n}" for n in range(6)))
    good = dict(site.pages)
    freshdex.ingest(*urls)
    before = freshdex.points()
    for reply, status, reason in [
        (Reply(status=500), 1, "server_error"),
        (case("reject-bot-challenge"), 0, "bot_challenge"),
        (case("reject-login-wall"), 0, "login_wall"),
        ("", 0, "empty"),
        (Reply(status=404), 1, "not_found"),
    ]:
        site.pages = dict.fromkeys(good, reply)
        assert freshdex.ingest(status=status).reasons == [reason] * 6
        assert freshdex.points() == before
        story = freshdex.explain(urls[0])
        assert (story["state"], story["reason"]) == ("indexed", reason)
    assert list(freshdex.json("status")["held_removals"].values()) == [6]

    site.pages = good | {"/0": Reply(status=410)}
    assert freshdex.ingest().pages == {"removed": 1, "unchanged": 5}
    assert freshdex.urls() == set(urls[1:])
    assert freshdex.json("status")["held_removals"] == {}


def test_refused_connections_keep_every_chunk(freshdex, other_site):
    other_site.pages["/a"] = Reply(article("A"), headers={"Connection": "close"})
    freshdex.ingest(other_site.url("/a"))
    before = freshdex.points()
    other_site.__exit__()
    assert freshdex.ingest(status=1).pages == {"failed": 1}
    assert freshdex.points() == before


def test_held_removals_are_released_by_one_command(freshdex, site, publish):
    freshdex.ingest(*publish("/a", "/b", "/c"), "--source", "docs")
    site.pages.clear()
    assert "sources release" in freshdex.run("ingest").out
    assert freshdex.json("sources", "release", "docs")["pages"]["removed"] == 3
    assert freshdex.points() == []
    publish("/a")
    assert freshdex.ingest().pages == {"indexed": 1, "unchanged": 2}


def test_one_404_is_not_believed(freshdex, site, publish):
    (url,) = publish("/a")
    freshdex.ingest(url)
    replies = [site.pages["/a"], Reply(status=404)]
    site.pages["/a"] = lambda visit: replies.pop()
    assert freshdex.ingest(url).pages == {"unchanged": 1}
    assert freshdex.explain(url)["reason"] is None


@pytest.mark.parametrize("status", [404, 410])
def test_a_page_dropped_from_its_sitemap_is_checked(freshdex, site, publish, status):
    kept, gone, unlisted = publish("/kept", "/gone", "/unlisted")
    site.pages["/map.xml"] = sitemap(kept, gone, unlisted, lastmod="2020-01-01")
    freshdex.ingest("--sitemap", site.url("/map.xml"))
    site.pages |= {"/map.xml": sitemap(kept, lastmod="2020-01-01"), "/gone": Reply(status=status)}
    assert freshdex.ingest("--sitemap", site.url("/map.xml")).pages == {
        "removed": 1,
        "unchanged": 2,
    }
    assert freshdex.urls() == {kept, unlisted}


def test_pages_behind_a_failing_hub_or_sitemap_stay(freshdex, site, publish):
    site.pages["/docs/"] = article("Hub", links=publish("/docs/a"))
    site.pages["/index.xml"] = sitemap_index(site.url("/child.xml"))
    site.pages["/child.xml"] = sitemap(*publish("/b"))
    seeds = ("--crawl", site.url("/docs/"), "--sitemap", site.url("/index.xml"))
    freshdex.ingest(*seeds)
    before = freshdex.points()
    site.pages |= dict.fromkeys(["/docs/", "/child.xml"], Reply(status=403))
    assert freshdex.ingest(*seeds, status=1).pages == {"failed": 2, "unchanged": 2}
    assert freshdex.points() == before


def test_a_run_leaves_the_other_pages_alone(freshdex, site, publish):
    site.pages["/"] = article("Home", links=(urls := publish("/a", "/b")))
    freshdex.ingest("--crawl", site.url("/"))
    before = freshdex.points()
    site.visits.clear()
    assert freshdex.ingest(site.url("/"), urls[0]).pages == {"unchanged": 2}
    assert sorted(site.paths()) == ["/", "/a"]
    assert freshdex.points() == before


def test_a_not_found_page_with_status_200_is_never_indexed(freshdex, site, case):
    site.fallback = case("reject-soft-404")
    assert freshdex.ingest(site.url("/x"), site.url("/y")).reasons == ["soft_404"] * 2
    assert freshdex.points() == []


def test_a_noindex_header_retires_a_page_whose_body_is_the_same(freshdex, site, publish):
    (url,) = publish("/a")
    freshdex.ingest(url)
    site.pages["/a"] = Reply(site.pages["/a"], headers={"X-Robots-Tag": "noindex"})
    assert freshdex.ingest(url).pages == {"removed": 1}
    assert (freshdex.points(), freshdex.explain(url)["reason"]) == ([], "noindex")


def test_a_moved_page_hands_its_text_and_citations_on(freshdex, site, publish):
    site.pages["/"] = article("Home", links=(urls := publish("/old")))
    freshdex.ingest("--crawl", site.url("/"))
    (cited,) = [point["id"] for point in freshdex.points() if point["metadata"]["url"] in urls]
    site.pages |= {"/new": site.pages["/old"], "/old": redirect("/new")}
    result = freshdex.ingest()
    assert result.pages == {"indexed": 1, "removed": 1, "unchanged": 1}
    assert result.json["tokens_embedded"] == 0
    successor = freshdex.json("cite", cited)["successor"]
    assert freshdex.json("cite", successor)["metadata"]["url"] == site.url("/new")


def test_a_move_to_a_login_wall_removes_nothing(freshdex, site, publish, case):
    site.pages["/"] = article("Home", links=publish("/a"))
    freshdex.ingest("--crawl", site.url("/"))
    before = freshdex.points()
    site.pages |= {"/login": case("reject-login-wall"), "/a": redirect("/login")}
    site.fallback = case("reject-login-wall")  # for the wall's own links
    assert set(freshdex.ingest().reasons) == {"login_wall", "moved"}
    assert freshdex.points() == before


def test_a_forgotten_page_is_not_rediscovered_but_can_be_named(freshdex, site, publish):
    site.pages["/map.xml"] = sitemap(*(urls := publish("/a", "/b")))
    freshdex.ingest("--sitemap", site.url("/map.xml"))
    assert freshdex.json("forget", urls[0])["pages"]["removed"] == 1
    freshdex.ingest()
    assert freshdex.urls() == {urls[1]}
    assert freshdex.ingest(urls[0]).pages == {"indexed": 1}


@pytest.fixture
def spelled_three_ways(freshdex, site, on_either_database):
    site.pages["/"] = article("Home", links=["/guide/", "/guide/index.html", "/old"])
    site.pages |= dict.fromkeys(["/guide/", "/guide/index.html"], article("Guide"))
    site.pages["/old"] = redirect("/guide/")
    freshdex.ingest("--crawl", site.url("/"), "--source", "docs")
    assert freshdex.urls() == {site.url("/"), site.url("/guide/")}


@pytest.mark.usefixtures("spelled_three_ways")
def test_a_forgotten_page_does_not_return_under_another_address(freshdex, site):
    assert freshdex.json("forget", site.url("/guide/"), "--purge")["pages"]["removed"] == 1
    freshdex.ingest()
    assert freshdex.urls() == {site.url("/")}
    assert freshdex.run("explain", site.url("/guide/index.html"), "--raw").status == 1


@pytest.mark.usefixtures("spelled_three_ways")
def test_a_removed_source_leaves_no_alias_waiting(freshdex):
    assert freshdex.json("sources", "remove", "docs")["pages"]["removed"] == 2
    status = freshdex.json("status")
    assert (status["pending"], status["points"], status["paused_sources"]) == (0, 0, {})


@pytest.mark.usefixtures("spelled_three_ways")
def test_a_command_that_fetches_nothing_does_not_wait_for_a_fetch(freshdex, site):
    site.pages.clear()
    freshdex.run("ingest", site.url("/"), site.url("/guide/"))
    freshdex.json("sources", "pause", "docs")  # so the release asks the site nothing
    assert freshdex.json("sources", "release", "docs")["pages"]["removed"] == 2
    assert freshdex.explain(site.url("/guide/index.html"))["step"] == "fetch"


def test_a_removed_source_takes_its_pages_and_can_come_back(freshdex, site, publish):
    site.pages["/"] = article("Home", links=publish("/a"))
    seeds = ("--crawl", site.url("/"), "--source", "docs")
    freshdex.ingest(*seeds)
    assert freshdex.json("sources", "remove", "docs")["pages"]["removed"] == 2
    assert (freshdex.ingest().pages, freshdex.points()) == ({}, [])
    assert freshdex.ingest(*seeds).pages == {"indexed": 2}


def test_a_source_missing_from_the_file_is_paused_not_erased(freshdex, site, publish):
    source = f'[[sources]]\nname = "docs"\nurls = {publish("/a")}'
    freshdex.configure(source)
    freshdex.ingest()
    freshdex.configure("")
    site.visits.clear()
    freshdex.ingest()
    assert (site.visits, len(freshdex.urls())) == ([], 1)
    assert "docs" in freshdex.json("status")["paused_sources"]
    freshdex.configure(source)
    assert freshdex.ingest().pages == {"unchanged": 1}
