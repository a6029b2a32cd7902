"""Finding pages through sitemaps, feeds and links, and never beyond what was approved."""

import gzip
from collections import Counter

import pytest

from freshdex.catalog.states import Step
from freshdex.operations.ingest import installation, intake
from freshdex.operations.runs import start_run
from freshdex.operations.upkeep import reconcile
from freshdex.steps import run_step
from tests.support.listings import feed, sitemap, sitemap_index
from tests.support.site import Reply, article, redirect


def skipped(result):
    return {skip["reason"]: skip["count"] for skip in result.json["skipped"]}


@pytest.mark.usefixtures("on_either_database")
def test_an_index_that_lists_itself_is_read_once(freshdex, site, publish):
    first, second = publish("/a", "/b")
    maps = [site.url(path) for path in ("/index.xml", "/one.xml", "/two.xml")]
    site.pages["/index.xml"] = sitemap_index(*maps)
    site.pages["/one.xml"] = sitemap(first)
    site.pages["/two.xml"] = sitemap_index(maps[0], site.url("/three.xml"))
    site.pages["/three.xml"] = sitemap(first, second)
    for expected in ({"indexed": 2}, {"unchanged": 2}):
        site.visits.clear()
        assert freshdex.ingest("--sitemap", maps[0]).pages == expected
        assert set(Counter(site.paths()).values()) == {1}
    assert freshdex.json("status")["pages"]["indexed"] == 2


@pytest.mark.parametrize(("layers", "encoded"), [(1, False), (1, True), (2, True)])
def test_a_gzipped_sitemap_yields_the_same_urls(freshdex, site, publish, layers, encoded):
    urls = publish("/a", "/b")
    body = sitemap(*urls).encode()
    for _ in range(layers):
        body = gzip.compress(body)
    site.pages["/map.xml.gz"] = Reply(body, headers={"Content-Encoding": "gzip"} if encoded else {})
    freshdex.ingest("--sitemap", site.url("/map.xml.gz"))
    assert freshdex.urls() == set(urls)


def test_a_bare_site_stands_for_the_sitemaps_in_its_robots_txt(freshdex, site, publish):
    site.pages["/robots.txt"] = f"User-agent: *\nAllow: /\nSitemap: {site.url('/map.xml')}\n"
    site.pages["/map.xml"] = sitemap(*(urls := publish("/a")))
    freshdex.ingest("--sitemap", site.origin)
    assert freshdex.urls() == set(urls)


def test_a_child_sitemap_on_another_site_is_skipped(freshdex, site, other_site, publish):
    site.pages["/index.xml"] = sitemap_index(other_site.url("/map.xml"), site.url("/own.xml"))
    site.pages["/own.xml"] = sitemap(*publish("/a"), other_site.url("/page"))
    result = freshdex.ingest("--sitemap", site.url("/index.xml"))
    assert (result.pages, skipped(result)) == ({"indexed": 1}, {"out_of_scope": 2})
    assert other_site.visits == []


def test_a_page_given_as_a_sitemap_fails_and_can_be_named_again(freshdex, publish):
    (url,) = publish("/a")
    assert freshdex.ingest("--sitemap", url, status=1).reasons == ["bad_listing"]
    assert freshdex.ingest(url).pages == {"indexed": 1}


def test_one_redirect_loop_fails_alone(freshdex, site, publish):
    site.pages |= {"/x": redirect("/y"), "/y": redirect("/x")}
    site.pages["/map.xml"] = sitemap(site.url("/x"), *publish("/a", "/b"))
    result = freshdex.ingest("--sitemap", site.url("/map.xml"), status=1)
    assert (result.pages, result.reasons) == ({"indexed": 2, "failed": 1}, ["redirect_loop"])


@pytest.mark.parametrize("path", ["/", "/later"])
def test_a_redirect_to_another_host_is_named_and_not_followed(freshdex, site, other_site, path):
    site.pages["/"] = article("Home", links=["/later"])
    site.pages[path] = redirect(other_site.url("/there"))
    (problem,) = freshdex.ingest("--crawl", site.url("/")).json["problems"]
    assert problem["reason"] == "redirect_out_of_scope"
    assert other_site.url("/there") in problem["detail"]
    assert other_site.visits == []


@pytest.mark.parametrize("status", [301, 302])
def test_links_resolve_against_the_final_url_and_the_base(freshdex, site, publish, status):
    site.pages["/"] = redirect("/docs/v2/start", status)
    site.pages["/docs/v2/start"] = article("Start", links=["next"])
    site.pages["/docs/v2/next"] = article("Next", links=["last"], head='<base href="/other/">')
    (last,) = publish("/other/last")
    assert freshdex.ingest("--crawl", site.url("/")).pages["indexed"] == 3
    assert last in freshdex.urls()


@pytest.mark.usefixtures("on_either_database")
@pytest.mark.parametrize("slashed", [article("Guide"), redirect("/guide"), redirect("/guide", 302)])
def test_aliases_of_one_page_are_stored_once(freshdex, site, slashed):
    site.pages["/"] = article("Home", links=["/guide/", "/guide", "/guide#setup"])
    site.pages |= {"/guide": article("Guide"), "/guide/": slashed}
    for _ in range(2):
        freshdex.ingest("--crawl", site.url("/"))
        assert freshdex.urls() == {site.url("/"), site.url("/guide")}


def test_the_shorter_alias_wins_in_either_order_and_both_stay_if_they_differ(freshdex, site):
    site.pages |= {"/guide": article("Guide"), "/guide/": article("Guide")}
    freshdex.ingest(site.url("/guide/"))
    freshdex.ingest(site.url("/guide"))
    assert freshdex.urls() == {site.url("/guide")}
    site.pages["/guide"] = article("Another guide")
    freshdex.ingest(site.url("/guide"))
    assert freshdex.urls() == {site.url("/guide"), site.url("/guide/")}


def test_the_lesser_alias_goes_when_both_are_written_in_one_batch(freshdex, site):
    site.pages = dict.fromkeys(["/guide/", "/guide/index.html"], article("Guide"))
    with freshdex.runtime() as runtime:
        installation.prepare(runtime)
        reconcile.reconcile(runtime)
        intake.submit(runtime, start_run(runtime), intake.Seeds(map(site.url, site.pages)))
        while len(site.paths()) < 2:
            run_step(runtime, Step.FETCH, 1)
        for step, page_id in [(Step.PROCESS, 2), (Step.PROCESS, 1), (Step.INDEX, 1)]:
            assert run_step(runtime, step, page_id)
    assert freshdex.explain(site.url("/guide/index.html"))["step"] == "fetch"
    freshdex.ingest()
    assert freshdex.urls() == {site.url("/guide/")}


def test_fragments_are_dropped_and_queries_kept(freshdex, site, publish):
    urls = publish("/faq", "/blog?page=2")
    site.pages["/"] = article("Home", links=["/faq#billing", "/blog?page=2#top"])
    freshdex.ingest("--crawl", site.url("/"))
    assert freshdex.urls() == {site.url("/"), *urls}


def test_a_calendar_and_a_growing_path_do_not_swallow_the_crawl(freshdex, site, publish):
    def endless(visit):
        month = visit.path.partition("month=")[2]
        link = f"/calendar?month={int(month) + 1}" if month else "more/"
        return article(f"At {visit.path}", links=[link])

    site.fallback = endless
    site.pages["/robots.txt"] = ""
    site.pages["/"] = article("Home", links=["/calendar?month=1", "/loop/", "/hub"])
    site.pages["/hub"] = article("Hub", links=publish("/ordinary"))
    result = freshdex.ingest("--crawl", site.url("/"))
    assert skipped(result) == {"crawl_trap": 2}
    assert site.url("/ordinary") in freshdex.urls()
    assert len(site.paths()) < 40


def test_depth_and_page_limits_hold_and_can_be_raised(freshdex, site, publish):
    site.pages["/"] = article("Home", links=["/one", "/two"])
    site.pages["/one"] = article("One", links=publish("/deep"))
    publish("/two")
    result = freshdex.ingest("--crawl", site.url("/"), "--max-depth", 1, "--max-pages", 2)
    assert skipped(result) == {"page_limit": 1, "depth_limit": 1}
    freshdex.ingest("--crawl", site.url("/"), "--max-pages", 100)
    assert set(site.paths()) == {"/", "/one", "/two"}
    assert freshdex.ingest("--crawl", site.url("/"), "--max-depth", 2).pages["indexed"] == 1


def test_a_crawl_with_nothing_in_scope_says_why(freshdex, site, publish):
    site.pages["/docs/"] = article("Docs", links=publish("/blog/a", "/blog/b"))
    report = freshdex.run("ingest", "--crawl", site.url("/docs/")).out
    assert f"skipped 2 links: out_of_scope, such as {site.url('/blog/a')}" in report


def test_a_noindex_page_goes_and_its_links_are_followed(freshdex, site, publish):
    site.pages["/"] = article("Home")
    freshdex.ingest("--crawl", site.url("/"))
    head = '<meta name="robots" content="noindex, follow">'
    site.pages["/"] = article("Home", links=(urls := publish("/a")), head=head)
    assert freshdex.ingest("--crawl", site.url("/")).pages == {"indexed": 1, "removed": 1}
    assert freshdex.urls() == set(urls)


def test_a_feed_that_regenerates_its_ids_costs_nothing(freshdex, site, publish):
    urls = publish("/a", "/b")
    site.pages["/feed.xml"] = feed(*urls)
    freshdex.ingest("--feed", site.url("/feed.xml"))
    before = freshdex.ids()
    site.pages["/feed.xml"] = feed(*urls, edition=2)
    result = freshdex.ingest("--feed", site.url("/feed.xml"))
    assert (result.pages, result.json["tokens_embedded"]) == ({"unchanged": 2}, 0)
    assert freshdex.ids() == before


def test_the_longest_prefix_owns_a_page(freshdex, site, publish):
    site.pages["/"] = article("Home", links=publish("/v2/a", "/b"))
    freshdex.configure(f"""
        [[sources]]
        name = "all"
        crawl = ["{site.url("/")}"]
        [[sources]]
        name = "v2"
        allow = ["{site.url("/v2/")}"]
        labels = {{ version = "2" }}
    """)
    freshdex.ingest()
    hits = freshdex.json("search", "about", "--label", "version=2")["hits"]
    assert {(hit["url"], hit["metadata"]["source"]) for hit in hits} == {(site.url("/v2/a"), "v2")}


def test_a_page_that_its_source_now_excludes_goes_without_a_request(freshdex, site, publish):
    site.pages["/"] = article("Home", links=publish("/private/a"))
    source = f'[[sources]]\nname = "docs"\ncrawl = ["{site.url("/")}"]\n'
    freshdex.configure(source)
    freshdex.ingest()
    site.visits.clear()
    freshdex.configure(source + 'exclude = ["/private/*"]')
    assert freshdex.ingest().pages == {"unchanged": 1, "removed": 1}
    assert freshdex.explain(site.url("/private/a"))["reason"] == "excluded"
    assert (site.paths(), freshdex.urls()) == (["/"], {site.url("/")})


@pytest.mark.parametrize(("megabytes", "read"), [(21, True), (53, False)])
def test_a_sitemap_may_be_larger_than_a_page(freshdex, site, publish, megabytes, read):
    site.pages["/map.xml"] = sitemap(*publish("/a")) + " " * (megabytes * 10**6)
    result = freshdex.ingest("--sitemap", site.url("/map.xml"), status=0 if read else 1)
    assert result.pages == ({"indexed": 1} if read else {"failed": 1})
    assert freshdex.json("status")["reasons"] == ({} if read else {"bad_listing": 1})


def test_an_llms_txt_lists_pages_and_a_readme_leads_to_them(freshdex, site, other_site, publish):
    urls = publish("/docs/a", "/docs/b", "/api/c")
    site.pages |= {
        "/llms.txt": f"# Site\n\n> It has an <html> page.\n\n## Docs\n\n- [A]({urls[0]}): First\n"
        f"- [API](api/llms.txt)\n- [Elsewhere]({other_site.url('/x')})",
        "/api/llms.txt": "\ufeff# API\r\n\r\n* [C](c)\r\n",
        "/docs/README.md": "# Read me\n\nSee [the first](a) and [the second][b].\n\n[b]: /docs/b",
    }
    listed = freshdex.ingest("--sitemap", site.url("/llms.txt"), "--source", "listed")
    assert freshdex.urls() == {urls[0], urls[2]}
    assert [skip["reason"] for skip in listed.json["skipped"]] == ["out_of_scope"]
    freshdex.ingest("--crawl", site.url("/docs/README.md"))
    assert freshdex.urls() == {*urls, site.url("/docs/README.md")}
    assert other_site.visits == []


def test_a_crawl_takes_the_files_that_it_can_read_and_counts_the_rest(freshdex, site):
    site.pages = {
        "/": article("Home", links=["/fares.csv", "/broken.docx", "/plan.dwg", "/all.zip"]),
        "/fares.csv": "Route,Fare\nIsland,12\n",
        "/broken.docx": b"PK\x03\x04 cut short",
    }
    result = freshdex.ingest("--crawl", site.url("/"))
    assert (result.pages, result.reasons) == ({"indexed": 2, "rejected": 1}, ["unreadable"])
    assert result.json["skipped"] == [
        {"reason": "unsupported_type", "count": 2, "example": site.url("/plan.dwg")}
    ]
    assert sorted(site.paths()) == sorted(site.pages)


@pytest.mark.slow
def test_fail_on_listed_passes_over_dead_links_and_nothing_else(freshdex, site, publish):
    paths = [f"/{name}" for name in "abcdef"]
    publish(*paths)
    site.pages["/"] = article("Home", links=[*paths, "/dead"])
    crawl, listed = ("--crawl", site.url("/")), ("--fail-on", "listed")
    freshdex.ingest(*crawl, status=1)
    assert freshdex.ingest(*crawl, *listed).pages == {"unchanged": 7, "failed": 1}
    freshdex.ingest(site.url("/named"), *listed, status=1)
    freshdex.ingest(site.url("/named"), "--fail-on", "never")

    site.pages["/a"] = Reply(status=403)  # it was live
    freshdex.ingest(*crawl, *listed, status=1)
    site.pages["/map.txt"] = site.url("/dead")
    freshdex.ingest("--sitemap", site.url("/map.txt"), *listed, status=1)
