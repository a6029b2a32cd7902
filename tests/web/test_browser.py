"""The inspector in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from freshdex.web.rendering import link
from tests.support.site import article
from tests.web.support import FERRY, LATER_FERRY, OVEN, TOKEN, markup, serving

pytestmark = pytest.mark.slow


def views_of(url):
    paths = "/page", "/page/history", "/page/omitted", "/page/capture"
    return ["/", "/search?q=ferry", "/pages", "/docs", *(link(path, url=url) for path in paths)]


def test_clicking_from_the_overview_to_a_diff(freshdex, ferry, open_tab):
    with serving(freshdex, API_TOKEN=TOKEN) as http:
        tab = open_tab(http, http_credentials={"username": "", "password": TOKEN})
        requests, complaints = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))

        tab.goto("/")
        expect(tab.get_by_role("link", name="Pages indexed")).to_contain_text("3")
        tab.get_by_role("link", name="Search", exact=True).click()
        tab.get_by_role("searchbox").fill("ferry tickets")
        tab.get_by_role("button", name="Search").click()
        tab.locator("article", has_text=LATER_FERRY).locator("h2 a").click()

        expect(tab.get_by_role("heading", level=1)).to_have_text("Ferry")
        expect(tab.locator(".chunk:target")).to_contain_text(LATER_FERRY)
        expect(tab.get_by_role("img", name="Similarity")).to_be_visible()
        tab.get_by_label("Another strategy").select_option("fixed")
        tab.get_by_role("button", name="Compare").click()
        expect(tab.locator(".plot span.rival")).to_contain_text("fixed")

        tab.get_by_role("link", name="History").click()
        expect(tab.get_by_role("deletion")).to_have_text(FERRY)
        expect(tab.get_by_role("insertion")).to_have_text(LATER_FERRY)
        tab.get_by_role("link", name="Raw capture").click()
        expect(tab.locator("pre")).to_contain_text(f"<p>{LATER_FERRY}</p>")
        tab.get_by_role("link", name="API").click()
        expect(tab.get_by_role("heading", name="POST /v1/pages")).to_be_visible()

    assert all(url.startswith(str(http.base_url)) for url in requests)
    assert complaints == []


def test_the_same_way_by_keyboard(ferry, http, open_tab):
    tab = open_tab(http)

    def tab_to(target):
        expect(target).to_be_attached()
        for _ in range(40):
            tab.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                break
        expect(target).to_be_focused()
        expect(target).to_have_css("outline-style", "solid")

    def follow(target):
        tab_to(target)
        with tab.expect_navigation():
            tab.keyboard.press("Enter")

    tab.goto("/")
    tab.keyboard.press("Tab")
    expect(tab.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    tab_to(tab.get_by_role("searchbox"))
    tab.keyboard.type("ferry tickets")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    follow(tab.locator("article h2 a").first)
    follow(tab.get_by_role("link", name="History"))
    expect(tab.get_by_role("insertion")).to_have_text(LATER_FERRY)


def test_a_hit_opens_the_live_page_at_its_passage(freshdex, site, http, open_tab):
    wanted = "The ferry, a <b>well-known</b> one, leaves the north pier at seven &amp; at nine."
    # No anchors, so only the quoted words can bring the browser there.
    page = article("Guide", *[OVEN * 3] * 40, f"{wanted} Tickets are sold on board.", OVEN * 9)
    site.pages["/a"] = re.sub(r' id=".*?"', "", page)
    freshdex.ingest(site.url("/a"), CHUNK__STRATEGY="heading")
    tab = open_tab(http)
    tab.goto("/search?q=ferry&mode=keyword")
    with tab.context.expect_page() as opened:
        tab.get_by_role("link", name="Open the passage").click()
    expect(opened.value.get_by_text("north pier")).to_be_in_viewport()


def test_markup_stays_text_even_without_the_content_policy(marked_up, http, open_tab):
    tab = open_tab(http, bypass_csp=True)
    seen = ""
    for path in views_of(marked_up):
        tab.goto(path)
        assert tab.locator("script, img[src=x]").count() == 0
        assert tab.title().endswith("· Freshdex")
        seen += tab.locator("main").inner_text().replace("\\", "")
    for place in ("title", "heading", "text", "code", "old", "new"):
        assert markup(place) in seen
    assert "%3Cscript%3Edocument.title=%22url%22" in seen
    assert "<script>document.title='raw'</script>" in seen


def test_every_view_fits_a_phone_and_follows_the_theme(marked_up, http, open_tab):
    tab = open_tab(http, viewport={"width": 340, "height": 700})
    # Cards clip what overflows them, so the page's own width would not tell.
    overflowing = """[document.documentElement, ...document.querySelectorAll('.card')]
        .filter(each => each.scrollWidth > each.clientWidth).map(each => each.innerText)"""
    for path in views_of(marked_up):
        tab.goto(path)
        assert tab.evaluate(overflowing) == [], path

    def brightness(scheme):
        tab.emulate_media(color_scheme=scheme)
        colour = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)))

    assert brightness("dark") < 50 < 200 < brightness("light")
