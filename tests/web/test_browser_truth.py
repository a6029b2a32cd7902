"""An operator's everyday jobs in Chromium, against what the commands say."""

import re
from collections import Counter
from itertools import pairwise
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from freshdex.web.rendering import link
from tests.support.product import Freshdex
from tests.support.site import Site
from tests.web.support import FERRY, LATER_FERRY, serving
from tests.web.worn import CODE, NEW_PARAGRAPH, TABLE, wear

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True}


@pytest.fixture(scope="module")
def worn(tmp_path_factory, light_model):
    freshdex = Freshdex(tmp_path_factory.mktemp("worn"), EMBED__MODEL=light_model)
    with Site() as site:
        first_ids = wear(freshdex, site)
        with serving(freshdex) as http:
            yield SimpleNamespace(freshdex=freshdex, url=site.url, http=http, first_ids=first_ids)


@pytest.fixture
def tab(worn, open_tab):
    return open_tab(worn.http)


def paste(tab, text):
    tab.goto("/search")
    tab.get_by_role("searchbox").fill(text)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    return tab.locator("main")


def in_status(status, source=None, **facets):
    own = status["sources"][source] if source else status
    match facets:
        case {"checked": age}:
            return own["freshness"][age]
        case {"state": state}:
            return own["pages"][state]
        case {"step": step}:
            return own["backlog"][step]
        case {"reason": reason}:
            return own["problems" if "problem" in facets else "reasons"][reason]
        case {"incomplete": _}:
            return own["incomplete"]
    return own["held"] if "held" in facets else sum(own["problems"].values())


def follow_every_count(freshdex, tab):
    status = freshdex.json("status")
    assert status["pages"] == {"new": 0, "indexed": 28, "rejected": 0, "failed": 1, "removed": 3}
    assert status["problems"] == {"gone": 6, "not_found": 2, "access_denied": 1}
    assert (status["reasons"]["not_found"], status["held"], status["pending"]) == (3, 6, 1)
    assert list(status["freshness"].values()) == [25, 1, 1, 1]

    tab.goto("/")
    expect(tab.locator("#points")).to_have_text(f"{status['points']} chunks")
    counts = tab.locator(".tile, .count").evaluate_all(
        "all => all.map(a => [a.href, Number((a.querySelector('strong') ?? a).innerText)])"
    )
    assert len(counts) == 5 + 6 + 4 * 4 + 4 + 4  # tiles, reasons, sources, freshness, backlog
    for address, number in counts:
        assert in_status(status, **dict(parse_qsl(urlsplit(address).query))) == number, address
        tab.goto(address)
        assert tab.locator("tbody tr").count() == number, address
        assert tab.locator("#total").inner_text().split()[0] == str(number)


def test_every_count_is_that_of_its_list_and_of_status(worn, tab):
    follow_every_count(worn.freshdex, tab)


def test_every_count_on_postgresql(freshdex, site, postgres, open_tab):
    freshdex.env["DATABASE_URL"] = postgres.new_database()
    wear(freshdex, site)
    with serving(freshdex) as http:
        follow_every_count(freshdex, tab := open_tab(http))
        tab.goto(link("/pages", contains="CAFÉ"))
        expect(tab.locator("tbody .name")).to_have_text(["Coffee"])
        tab.goto("/search")
        expect(tab.locator("[name=language]")).to_have_count(2)


def test_removed_pages_are_shown_with_their_reasons(tab):
    tab.goto("/")
    expect(tab.locator("#problems")).to_contain_text("noindex")
    expect(tab.locator("#sources tr", has_text="retired").locator(".badge")).to_have_text("removed")
    tab.locator(".tile", has_text="Removed").click()
    reasons = tab.locator("tbody small .mono")
    expect(reasons).to_have_count(3)
    assert set(reasons.all_inner_texts()) == {"not_found", "noindex", "source_removed"}
    tab.get_by_role("link", name="show all").click()
    tab.get_by_label("Any problem").check()
    tab.get_by_role("button", name="Filter").click()
    expect(tab.locator("#total")).to_have_text("9 URLs")


def test_a_pasted_address_or_id_leads_to_its_page_or_to_why_there_is_none(worn, tab):
    ferry = worn.url("/docs/ferry")
    bare = ferry.removeprefix("http://")
    for spelling in (bare, f"https://{bare}/", f"<{ferry}/index.html?utm_id=7#top>"):
        expect(paste(tab, spelling).get_by_role("heading", level=1)).to_have_text("Ferry")
    for pasted, words in {
        worn.url("/shop/drafts/plan"): "excluded. Change the source's",
        worn.url("/elsewhere/page"): "out_of_scope. Add the address",
        worn.url("/docs/unlisted").removeprefix("http://"): "not_found at 127.0.0.1",
        "other.example/page": "freshdex ingest https://other.example/page",
        "00000000-0000-5000-8000-000000000000": "No chunk has the id",
    }.items():
        expect(paste(tab, pasted)).to_contain_text(words)
        assert tab.get_by_role("article").count() == 0
    assert paste(tab, "os.path.join").get_by_role("article").count() > 0


def test_a_replaced_chunk_says_so_and_leads_on(worn, tab):
    paste(tab, worn.first_ids[worn.url("/docs/ferry")])
    expect(tab.locator("#cited .badge")).to_be_in_viewport()
    expect(tab.locator("#cited")).to_contain_text(FERRY)
    expect(tab.locator("#successor ins").last).to_have_text(LATER_FERRY)
    tab.get_by_role("link", name="The current page").click()
    expect(tab.locator(".chunks")).to_contain_text(LATER_FERRY)
    assert tab.locator(".badge.replaced").count() == 0

    old = worn.first_ids[worn.url("/docs/a")]
    paste(tab, old)
    expect(tab.locator("#successor")).to_contain_text(worn.freshdex.json("cite", old)["successor"])
    tab.get_by_role("link", name="In its own revision").click()
    expect(tab.locator(".chunk:target .badge.replaced")).to_be_in_viewport()


@pytest.mark.parametrize("strategy", ["structured", "fixed"])
def test_chunks_are_as_the_command_prints_them(freshdex, site, http, open_tab, strategy):
    site.pages["/table"], freshdex.env["CHUNK__STRATEGY"] = TABLE, strategy
    freshdex.ingest(site.url("/table"))
    (saved := freshdex.folder / "table.html").write_text(TABLE)
    expected = [
        [str(chunk["chunk_index"]), chunk["text"].split(), f"{len(chunk['text']):,}"]
        for chunk in freshdex.json("chunk", saved)
    ]
    (tab := open_tab(http)).goto(link("/page", url=site.url("/table")))
    shown = [
        tab.locator(f".chunk {part}").all_inner_texts() for part in (".number", ".text", "summary")
    ]
    assert [
        [n, text.split(), size.split()[0]] for n, text, size in zip(*shown, strict=True)
    ] == expected
    assert len(expected) > 1


def test_threshold_is_plotted_with_the_similarities_that_it_cuts_by(freshdex, site, open_tab):
    sentences = [*re.split(r"(?<=\.) ", f"{FERRY} {LATER_FERRY} {NEW_PARAGRAPH}"), "Bread is good."]
    site.pages["/a.txt"] = " ".join(sentences)
    with freshdex.runtime() as runtime:
        freshdex.ingest(site.url("/a.txt"))
        vectors = runtime.serving_model().embed_passages(sentences)
    cosines = [float(a @ b) for a, b in pairwise(vectors)]
    threshold = float(np.mean(sorted(cosines)[1:3]))
    freshdex.ingest(site.url("/a.txt"), CHUNK__THRESHOLD=threshold)
    with serving(freshdex) as http:
        (tab := open_tab(http)).goto(link("/page", url=site.url("/a.txt"), against="threshold"))
    dots = tab.locator(".curve circle").evaluate_all(
        "all => all.map(dot => [parseFloat(dot.textContent), dot.matches('.cut')])"
    )
    assert [value for value, _ in dots] == pytest.approx(cosines, abs=0.006)
    assert [cut for _, cut in dots] == [cosine < threshold for cosine in cosines]
    assert tab.locator(".curve .threshold").count() == 1


def test_a_search_is_narrowed_by_its_pickers_and_by_its_address(worn, tab):
    def sources_found():
        return Counter(tab.locator("article .tag").all_inner_texts())

    def tick(group, *values):
        tab.get_by_text("Filters and options").click()
        for value in values:
            tab.get_by_role("group", name=group, exact=True).get_by_label(value).click()
        with tab.expect_navigation():
            tab.get_by_role("button", name="Apply").click()

    tab.goto("/search?q=stock&label=team=sales")
    assert sources_found() == {"shop": 7}
    tick("Label", "team=sales")
    tick("Source", "paused", "shop")
    assert sources_found() == {"shop": 7, "paused": 1}
    tick("Without the label", "team=sales")
    assert sources_found() == {"paused": 1}
    tab.get_by_role("link", name="search everything").click()
    tick("Language", "fr")
    expect(tab.locator("article .address")).to_have_text([re.compile("/docs/café$")])

    tab.goto("/search?q=stock&label=team=none")
    expect(tab.get_by_role("alert")).to_contain_text("no label 'team=none'")
    offered = set(tab.locator("main [name]").evaluate_all("all => all.map(each => each.name)"))
    route = worn.http.get("/openapi.json").json()["paths"]["/v1/search"]["get"]
    assert offered >= {parameter["name"] for parameter in route["parameters"]} - {
        "rerank",
        "rewrite",
    }


def test_a_reindex_is_no_change(tab):
    tab.goto("/")
    rows = (row.split("\n") for row in tab.locator("#changes a").all_inner_texts())
    assert {title: kind for title, _, kind, _ in rows} == {
        **dict.fromkeys(["Ferry", "Fresh loaves"], "edited"),
        **dict.fromkeys(["Deleted", "Hidden", "Retired"], "removed"),
    }


def test_a_capture_has_its_own_date(worn, tab):
    def captured(url):
        at = worn.freshdex.explain(url)["versions"][0]["collected_at"]
        return f"Captured {at[:10]} {at[11:19]} UTC"

    tab.goto(link("/page/capture", url=(locked := worn.url("/docs/locked"))))
    expect(tab.get_by_role("heading", level=2)).to_have_text(captured(locked))
    expect(tab.locator("section")).to_contain_text(re.compile("an earlier check.*access_denied"))
    tab.goto(link("/page", url=(ferry := worn.url("/docs/ferry")), revision=1))
    tab.get_by_role("link", name="Raw capture").click()
    expect(tab.get_by_role("heading", level=2)).to_have_text(captured(ferry))
    expect(tab.locator("pre")).to_contain_text(FERRY)


@pytest.mark.parametrize(
    ("typed", "path"), [("café", "café"), ("CAFE\u0301", "café"), ("指南", "指南/")]
)
def test_addresses_are_filtered_and_shown_as_people_write_them(worn, tab, typed, path):
    tab.goto("/pages")
    tab.get_by_label("The URL contains").fill(typed)
    tab.keyboard.press("Enter")
    shown = worn.url(f"/docs/{path}").removeprefix("http://")
    expect(tab.locator("tbody small")).to_have_text([shown])
    expect(paste(tab, shown).locator(".heading")).to_contain_text(shown)


def test_a_new_title_and_an_edit_below_a_new_paragraph_are_shown_by_the_word(worn, tab):
    for name, old, new in [("retitled", "Old", "Fresh"), ("ferry", "seven", "nine")]:
        tab.goto(link("/page/history", url=worn.url(f"/docs/{name}")))
        assert tab.locator("del mark, ins mark").all_inner_texts() == [old, new]
    expect(tab.get_by_role("insertion").filter(has_text=NEW_PARAGRAPH)).to_be_visible()


@pytest.mark.parametrize("name", CODE)
def test_a_passage_that_ends_in_code_is_highlighted(worn, tab, name):
    tab.goto(link("/search", q=name, url_prefix=worn.url(f"/docs/{name}")))
    address = tab.get_by_role("link", name="Open the passage").get_attribute("href")
    # Without the anchor, the page has a target only if the words are found: what holds them all.
    tab.goto(re.sub("#.*:~:", "#:~:", address))
    expect(tab.locator(":target")).to_contain_text(f"How to sail {name}")
    assert name == "numbered" or tab.locator(":target pre").count() == 1


def test_a_long_plot_on_a_phone(worn, open_tab):
    (tab := open_tab(worn.http, **PHONE)).goto(link("/page", url=worn.url("/docs/long")))
    boxes = "all => all.map(each => each.getBoundingClientRect().toJSON())"
    dots, bars = (tab.locator(s).evaluate_all(boxes) for s in (".curve circle", ".lane a"))
    assert len(dots) > len(bars) == 40 and min(bar["width"] for bar in bars) >= 24
    assert all(left["right"] <= right["left"] for left, right in pairwise(dots))
    expect(tab.get_by_text("It scrolls sideways")).to_be_visible()

    tab.get_by_role("region", name="The plot").focus()
    for key in ("Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator(".chunk:target .number")).to_have_text("1")
    tab.get_by_role("link", name="Go to chunk 39").tap()
    expect(tab.locator("#chunk-39:target summary")).to_contain_text("at its cut")


def test_the_operators_views_fit_a_phone(worn, open_tab):
    tab = open_tab(worn.http, **PHONE)
    clipped = """[document.documentElement, ...document.querySelectorAll('.card')]
        .filter(each => each.scrollWidth > each.clientWidth).map(each => each.innerText)"""
    for path in (
        *("/", "/pages", "/source?name=manual", "/source/held?name=shop", "/activity"),
        *("/ask/rollback?source=manual&to=1d", "/search?q=a&label=team=none"),
    ):
        tab.goto(path)
        assert tab.evaluate(clipped) == [], path
        assert tab.locator("td:not(:visible)").count() == 0


def test_a_wrong_token_gets_a_styled_page(freshdex, open_tab):
    with serving(freshdex, API_TOKEN="right") as http:
        (tab := open_tab(http, http_credentials={"username": "a", "password": "wrong"})).goto("/")
    expect(tab.get_by_role("heading")).to_contain_text("That token is wrong")
    expect(tab.locator(".card")).to_have_css("text-align", "center")
