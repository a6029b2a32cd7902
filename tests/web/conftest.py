from html import escape

import pytest

from tests.support.site import article
from tests.web.support import FERRY, LATER_FERRY, OVEN, markup, serving


@pytest.fixture
def http(freshdex):
    with serving(freshdex) as client:
        yield client


@pytest.fixture
def ferry(freshdex, site):
    """The URL of a page that was edited once, in a crawl that also met a locked page."""
    site.pages = {
        "/docs/": article("Home", links=["ferry", "bread", "locked"]),
        "/docs/ferry": article("Ferry", FERRY, "Bicycles travel free of charge on the lower deck."),
        "/docs/bread": article("Bread", OVEN),
        "/docs/locked": article("Locked", head='<meta name="robots" content="noindex">'),
    }
    freshdex.ingest("--crawl", site.url("/docs/"), "--source", "guide", "--label", "version=2")
    site.pages["/docs/ferry"] = site.pages["/docs/ferry"].replace(FERRY, LATER_FERRY)
    freshdex.ingest()
    return site.url("/docs/ferry")


@pytest.fixture
def marked_up(freshdex, site):
    """The URL of an edited page with markup in everything that its site chose."""
    url = site.url(f"/page?q='{markup('url')}")
    for edition in ("old", "new"):
        site.fallback = (
            f"<title>{escape(markup('title'))}</title>"
            f"<script>document.title='raw'</script><main><h1>{escape(markup('title'))}</h1>"
            f'<h2 id="{escape(markup("anchor"))}">{escape(markup("heading"))}</h2>'
            f"<p>{FERRY} {escape(markup('text'))}</p><p>{escape(markup(edition))}</p>"
            f"<pre>{escape(markup('code'))}</pre></main>"
        )
        site.pages["/robots.txt"] = "User-agent: *\nAllow: /"
        freshdex.ingest(url)
    return url
