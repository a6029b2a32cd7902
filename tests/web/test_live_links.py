"""The link "Open the passage": what it quotes, and where Chromium lands."""

import re
from bisect import bisect_left
from pathlib import Path
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from freshdex.operations.read.line_diff import LineMatcher
from freshdex.web.inspector.live_links import LiveLinks
from tests.support.site import article
from tests.web.support import FERRY, OVEN, view

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
# Reference pages, tables of functions, settings, catalogs, prose and a release note.
PAGES = (
    "app-createdb", "app-dropuser", "catalog-pg-class", "datatype-boolean", "functions-array",
    "functions-bitstring", "libpq-status", "runtime-config-autovacuum", "sql-alterindex",
    "tutorial-window",
)  # fmt: skip
WORD = r"[A-Za-z0-9]+|[\u4e00-\u9fff]"
WORDS_WITH_HEIGHTS = """pattern => {
    const found = [], range = document.createRange();
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode())
        for (const word of walker.currentNode.data.matchAll(new RegExp(pattern, "g"))) {
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            const box = range.getBoundingClientRect();
            if (box.height) found.push([word[0], box.top + scrollY, box.bottom + scrollY]);
        }
    return found;
}"""
COMES_INTO_VIEW = """async ([top, bottom]) => {
    for (let frame = 0; frame < 120; frame++) {
        if (top < scrollY + innerHeight && bottom > scrollY) return true;
        await new Promise(requestAnimationFrame);
    }
    return false;
}"""
LOW_WINDOW = {"viewport": {"width": 1000, "height": 200}}


def directives(before, passage, after=""):
    span = {"start_char": len(before), "end_char": len(before + passage)}
    link = LiveLinks(before + passage + after).to(passage, {"url": "https://a.example/", **span})
    return [unquote(each) for each in re.split(":~:text=|&text=", link)[1:]]


@pytest.mark.parametrize(
    ("passage", "first"),
    [
        ("## Times\n\nA `ferry` leaves every day.", "A ferry leaves every day."),
        ("| Pier | At |\n|-|-|\n| North | 7 |", "North,7"),
        ("1. Board.\n2. Pay.", "Board.,Pay."),
        ("```\nrun   # now\n```", "run   # now"),
    ],
)
def test_a_passage_is_quoted_as_the_browser_shows_it(passage, first):
    assert directives("", passage)[0] == first


def test_a_common_opening_is_told_by_what_follows_it_or_precedes_it():
    opening = "This parameter can only be set"
    assert directives(f"{opening} at start.\n\n", f"{opening} by a superuser.")[0] == (
        f"{opening} by,a superuser."
    )
    found = directives(f"DESCRIPCIÓN:\n\n{FERRY}\n\n", f"Descripcion:\n\n{OVEN}")
    assert found[0].startswith("sold on board, for cash only.-,Descripcion:,")
    assert found[1] == "well-,before,-the"
    assert not any(each.startswith("Descripcion") for each in found)


def test_what_a_table_of_contents_may_repeat_is_not_quoted_alone():
    found = directives(f"{FERRY}\n\n", f"Oven.temperature\n\n{OVEN}")
    assert "-,Oven.temperature," in found[0]
    assert not any(each.startswith("Oven.") for each in found)


def test_the_parts_of_a_chinese_phrase_meet_with_no_gap():
    assert "渡轮七点开，-,船上售票，,-只收现金。" in directives(
        "", "渡轮七点开，船上售票，只收现金。"
    )


def test_a_cut_word_is_not_quoted():
    assert directives("The fe", "rry leaves the north pier at se", "ven")[0] == (
        "leaves the north pier at"
    )


def links_on(http, url):
    screen, found = view(http, "/page", url=url), []
    while True:
        found += screen.xpath("//a[.='Open the passage']/@href")
        if not (more := screen.xpath("//a[@rel='next']/@href")):
            return found
        screen = view(http, more[0])


def missed(tab, url, text, spans, links):
    """The links that leave their chunk out of the window. Chunks are placed by aligning words."""
    tab.goto(url)
    shown, own = tab.evaluate(WORDS_WITH_HEIGHTS, WORD), list(re.finditer(WORD, text))
    blocks = LineMatcher([w[0] for w in own], [w[0] for w in shown]).get_matching_blocks()
    boxes = {block.a + n: shown[block.b + n] for block in blocks for n in range(block.size)}
    starts, astray = [word.start() for word in own], []
    for span, link in zip(spans, links, strict=True):
        placed = [boxes[n] for n in range(*(bisect_left(starts, at) for at in span)) if n in boxes]
        top, bottom = min(box[1] for box in placed), max(box[2] for box in placed)
        tab.evaluate("top => scrollTo(0, top > innerHeight ? 0 : 1e9)", top)
        tab.goto(link)
        if not tab.evaluate(COMES_INTO_VIEW, [top, bottom]):
            astray.append(unquote(link))
    return astray


def missed_on_site(freshdex, http, tab, urls):
    points, astray = [point["metadata"] for point in freshdex.points()], []
    for url in urls:
        spans = sorted((p["start_char"], p["end_char"]) for p in points if p["url"] == url)
        text = http.get("/v1/text", params={"url": url}).json()["text"]
        astray += missed(tab, url, text, spans, links_on(http, url))
    return len(points), astray


@pytest.mark.slow
def test_every_chunk_of_ten_manual_pages_is_opened(freshdex, site, http, open_tab):
    site.pages = {f"/{name}.html": (MANUAL / f"{name}.html").read_text("utf-8") for name in PAGES}
    freshdex.ingest(*(urls := [site.url(path) for path in site.pages]))
    chunks, astray = missed_on_site(freshdex, http, open_tab(**LOW_WINDOW), urls)
    assert chunks > 150 and astray == []


@pytest.mark.slow
def test_a_hit_whose_first_words_stand_higher_too_is_opened(freshdex, site, http, open_tab):
    entries = [f"Description:</p><p>{OVEN * 7} Step {n}." for n in range(20)]
    site.pages["/a"] = article("Manual", *entries, "Description:", FERRY * 7, *entries)
    freshdex.ingest(site.url("/a"))
    (tab := open_tab(http, **LOW_WINDOW)).goto("/search?q=ferry+tickets&k=1")
    with tab.context.expect_page() as opened:
        tab.get_by_role("link", name="Open the passage").click()
    expect(opened.value.get_by_text(FERRY)).to_be_in_viewport()
