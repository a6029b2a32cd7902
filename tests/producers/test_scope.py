from datetime import date

import pytest

from freshdex_producers import scope
from freshdex_producers.sources import Source

SITE = "https://example.com"
SITEMAP = f"{SITE}/maps/sitemap.xml"


def source(**keys):
    return Source(name="a", **keys)


def test_a_crawl_approves_its_folder():
    docs = source(crawl=f"{SITE}/docs/start.html?from=/a/b")
    assert scope.prefixes(docs) == (f"{SITE}/docs/",)
    assert scope.refusal(docs, f"{SITE}/docs/deep/page") is None
    for outside in ("/docs-old/", "/", "/docs/..%2Fadmin", "/docs/..;/admin"):
        assert scope.refusal(docs, SITE + outside) == "out_of_scope"


def test_a_prefix_ends_with_its_host():
    whole = source(allow=SITE)
    assert scope.claim(whole, f"{SITE}/page")
    for other in (f"{SITE}.other.example/", f"{SITE}:8443/", "http://example.com/"):
        assert scope.claim(whole, other) == 0


def test_the_longest_prefix_has_the_largest_claim():
    url = f"{SITE}/docs/v2/page"
    wide, narrow = source(allow=SITE), source(allow=[SITE, f"{SITE}/docs/v2/"])
    assert scope.claim(narrow, url) > scope.claim(wide, url) > 0
    assert scope.claim(source(allow=SITE, exclude="*/v2/*"), url) == 0


def test_a_listing_approves_its_own_origin_unless_allow_is_set():
    listed = source(sitemaps=SITEMAP)
    assert scope.refusal(listed, f"{SITE}/blog/", listed_by=SITEMAP) is None
    assert scope.refusal(listed, f"{SITE}/blog/") == "out_of_scope"
    assert scope.refusal(listed, "https://other.example/", listed_by=SITEMAP) == "out_of_scope"
    narrowed = source(sitemaps=SITEMAP, allow=f"{SITE}/docs/")
    assert scope.refusal(narrowed, f"{SITE}/blog/", listed_by=SITEMAP) == "out_of_scope"


def test_filters_for_pages_do_not_hide_child_sitemaps():
    docs = source(sitemaps=SITEMAP, allow=f"{SITE}/docs/", include="*.html")
    assert scope.listing_refusal(docs, f"{SITE}/maps/2.xml", listed_by=SITEMAP) is None
    elsewhere = "https://other.example/2.xml"
    assert scope.listing_refusal(docs, elsewhere, listed_by=SITEMAP) == "out_of_scope"


@pytest.mark.parametrize(
    ("glob", "matching", "other"),
    [
        ("/docs/*", "/docs/a/b", "/old/docs/a"),
        ("*.pdf", "/a.pdf?download=1", "/a.pdf.html"),
        ("*?*", "/a?page=2", "/a"),
        ("*example*", "/examples/", "/guide/"),
        ("/v[12]/*", "/v2/a", "/v3/a"),
        ("/español/*", "/espa%C3%B1ol/a", "/english/a"),
        (f"{SITE}/a*", "/ab", "/b"),
    ],
)
def test_globs(glob, matching, other):
    only, without = source(allow=SITE, include=glob), source(allow=SITE, exclude=glob)
    assert [scope.refusal(only, SITE + path) for path in (matching, other)] == [None, "excluded"]
    assert [scope.refusal(without, SITE + path) for path in (matching, other)] == ["excluded", None]


def test_only_hosts_written_as_addresses_are_trusted():
    written = source(
        urls=["http://localhost:81/", SITE], feeds="http://[::1]/", allow="http://127.0.0.2"
    )
    assert scope.trusted_hosts(written) == {"localhost", "::1", "127.0.0.2"}


FAR = date.today().year + 10


@pytest.mark.parametrize(
    "path",
    [
        "/docs/img/img/img/page",
        "/a/b/a/b/a/b/",
        "/" + "/".join(f"s{n}" for n in range(30)),
        "/shop?" + "&".join(f"f{n}=1" for n in range(20)),
        "/shop?sort=up&sort=up&sort=up",
        f"/calendar/{FAR}/01/",
        f"/calendar?day={FAR}-03-09",
        f"/calendar?month=3&year={FAR}",
    ],
)
def test_traps(path):
    assert scope.is_trap(SITE + path)


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/log/latest/log/",
        "/2011/11/11/post",
        "/law/1/1/1",
        "/agenda-2050",
        "/issues/2099/12345",
    ],
)
def test_ordinary_pages_are_no_traps(path):
    assert not scope.is_trap(SITE + path)


def test_shapes():
    def shapes(*paths):
        return len({scope.url_shape(SITE + path) for path in paths})

    assert shapes("/cal/2024/12?d=1", "/cal/2025/1?d=31") == 1
    assert shapes("/cal/2024/December", "/cal/2025/jan") == 1
    assert shapes("/?s=9f86d081884c7d659a2f", "/?s=b94d27b9934d3e08a52e") == 1
    assert shapes("/market", "/decket", "/%E4%B8%80", "/%E4%B8%81") == 4
