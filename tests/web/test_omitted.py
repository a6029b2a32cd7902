"""The inspector's view of what cleaning left out."""

from tests.web.support import FERRY, texts, view


def test_it_shows_each_loss_as_text_with_its_rule_and_selector(freshdex, site, http):
    share = '<div class="share">&lt;b&gt;Tell a friend</div>'
    site.pages["/a"] = f"<title>Ferry</title><main><h1>Ferry</h1><p>{FERRY}</p>{share}</main>"
    freshdex.json("ingest", site.url("/a"))
    cells = texts(view(http, "/page/omitted", url=site.url("/a")), "//tbody//td")
    assert cells[:3] == ["<b>Tell a friend", "named as furniture", "div.share"]
