"""What the views say, in Chromium, of pasted addresses, revisions and a page's facts."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from freshdex.evaluate.questions import read_questions
from freshdex.operations.search import rewriting
from freshdex.web.rendering import link
from tests.evaluate.support import ChatStandIn
from tests.support.site import article
from tests.web.absences import folders_with_left_out, site_with_dead_ends
from tests.web.support import FERRY, LATER_FERRY, OVEN, TOKEN, markup, serving
from tests.web.test_browser_truth import paste

pytestmark = pytest.mark.slow


@pytest.fixture
def tab(http, open_tab):
    return open_tab(http)


def test_another_query_is_another_page(freshdex, site, tab):
    site.pages["/view"] = site.pages["/my%20notes"] = article("View", FERRY)
    freshdex.ingest(site.url("/view"))
    expect(paste(tab, site.url("/view?id=99")).locator("h1")).to_contain_text("not in the catalog")
    assert tab.locator(".badge").count() == 0
    tab.locator("#nearest a").click()
    expect(tab.locator("h1")).to_have_text("View")

    spaced = site.url("/my notes")
    expect(paste(tab, spaced).locator("h1")).to_contain_text("not in the catalog")
    freshdex.ingest(spaced)
    for pasted in (spaced, spaced.removeprefix("http://")):
        expect(paste(tab, pasted).locator(".heading p")).to_have_text(spaced)


def test_a_file_that_is_left_out_has_its_reason(freshdex, tmp_path, tab):
    for pasted, reason in folders_with_left_out(freshdex, tmp_path).items():
        expect(paste(tab, pasted).locator(".cause strong")).to_have_text([reason])


def test_a_page_that_was_not_reached_has_its_cause(freshdex, site, tab):
    for pasted, reason in site_with_dead_ends(freshdex, site).items():
        expect(paste(tab, pasted).locator(".cause strong")).to_have_text([reason])
    tab.locator(".cause a").click()
    expect(tab.locator(".notice")).to_contain_text("not_found")


def test_an_edit_after_a_reindex_is_one_revision(freshdex, site, ferry, tab):
    freshdex.json("reindex", CHUNK__STRATEGY="fixed")
    site.pages["/docs/ferry"] = site.pages["/docs/ferry"].replace(LATER_FERRY, FERRY)
    freshdex.ingest()
    tab.goto(link("/page/history", url=ferry))
    expect(tab.locator("tbody td:first-child")).to_have_text(["4 live", "3", "2", "1"])
    for _ in ("by default", "from its row"):
        assert tab.locator(".diff mark").all_inner_texts() == ["nine", "seven"]
        assert tab.locator(".retitled, #note").count() == 0
        tab.get_by_role("link", name="Diff").first.click()


def test_a_revision_with_no_changed_line_says_what_happened(freshdex, site, tab):
    history = link("/page/history", url=site.url("/a"))
    for target in ("/old", "/new"):
        site.pages["/a"] = article("Ferry", f'{FERRY} See the <a href="{target}">fees</a>.')
        freshdex.ingest(site.url("/a"))
    tab.goto(history)
    expect(tab.locator(".retitled h3")).to_have_text("The link “fees”")
    assert tab.locator(".diff mark").all_inner_texts() == ["old", "new"]
    tab.get_by_role("link", name="Diff").last.click()
    expect(tab.locator("#note")).to_contain_text("Revision 1 added the page")

    freshdex.json("prune", "--capture-days", 0, "--version-days", 0, "--yes")
    tab.reload()
    expect(tab.locator("main")).to_contain_text("was pruned or purged. It has 2.")
    freshdex.json("forget", site.url("/a"), "--purge")
    tab.goto(history)
    expect(tab.locator("#note")).to_contain_text("removed the page. What came before was pruned or")
    tab.get_by_role("link", name="Chunks").click()
    expect(tab.locator(".empty")).to_contain_text("pruned or purged")


def test_two_edited_lines_of_a_long_page_are_two_lines(freshdex, site, tab):
    lines = [line for n in range(60) for line in (f"Pier {n}.", "Open daily.", "No dogs.")]
    for edits in ({}, {30: "Quay 10.", 33: "Quay 11."}):
        site.pages["/a"] = article("Piers", *(edits.get(n, line) for n, line in enumerate(lines)))
        freshdex.ingest(site.url("/a"))
    tab.goto(link("/page/history", url=site.url("/a")))
    assert tab.locator("del").all_inner_texts() == ["Pier 10.", "Pier 11."]
    assert tab.locator("ins").all_inner_texts() == ["Quay 10.", "Quay 11."]


def test_an_old_table_row_leads_to_that_row(freshdex, site, tab):
    rows = "".join(f"<tr><td>Berth {n}<td>{100 + n} a night, with water" for n in range(12))
    site.pages["/a"] = article("Fees", f"</p><table><tr><th>Place<th>Fee{rows}</table><p>")
    freshdex.ingest(site.url("/a"), CHUNK__SIZE=12)
    (old,) = (point["id"] for point in freshdex.points() if "Berth 7 " in point["document"])
    site.pages["/a"] = site.pages["/a"].replace("107", "250")
    freshdex.ingest()
    assert paste(tab, old).locator("#successor mark").all_inner_texts() == ["107", "250"]


def test_a_pdf_hit_has_its_page_and_its_files_name(freshdex, tmp_path, tab):
    (folder := tmp_path / "papers").mkdir()
    sample = Path(__file__).parents[1] / "clean/documents/guide-pandoc.pdf"
    (folder / "Guía de uso.pdf").write_bytes(sample.read_bytes())
    freshdex.ingest(folder, "--base-url", "https://example.com/")
    hit = paste(tab, "guide").get_by_role("article").first
    expect(hit.locator(".address")).to_have_text("example.com/Guía de uso.pdf")
    page = hit.locator(".pdf-page").inner_text().removeprefix("page ")
    address = hit.get_by_role("link", name="Open the passage").get_attribute("href")
    assert address == f"https://example.com/Gu%C3%ADa%20de%20uso.pdf#page={page}"


def test_cuts_on_one_line_keep_their_numbers(freshdex, site, http, open_tab):
    site.pages["/a"] = article("Stops", " ".join(f"Stop {n} is near." for n in range(30)))
    freshdex.ingest(site.url("/a"), CHUNK__STRATEGY="recursive", CHUNK__SIZE=20, CHUNK__OVERLAP=0)
    freshdex.json("reindex", CHUNK__STRATEGY="structured", CHUNK__SIZE=160)
    freshdex.json("reindex", "--rollback")
    (tab := open_tab(http)).goto(link("/page", url=site.url("/a"), revision=2, against="recursive"))
    boxes = tab.locator(".chunk i").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )
    assert len({box["top"] for box in boxes}) < len(boxes) and min(b["width"] for b in boxes) > 12
    assert tab.evaluate("getComputedStyle(document.querySelector('i'), ':after').position") == (
        "static"
    )


def facts(tab):
    names, values = (tab.locator(f".facts {part}").all_inner_texts() for part in ("dt", "dd"))
    return dict(zip(names, map(str.strip, values), strict=True))


def test_a_page_shows_what_its_generator_made_of_it(freshdex, tmp_path, tab):
    folders_with_left_out(freshdex, tmp_path)
    paste(tab, "https://docs.example.com/guide/")
    shown = {"File": "docs/guide.md", "Generator": "mkdocs", "Language": "en"}
    assert shown.items() <= facts(tab).items()
    expect(paste(tab, "docs.example.com/plan/").locator(".notice")).to_contain_text("draft_docs")


def test_pushed_pages_are_shown_and_searched_with_every_option(freshdex, open_tab):
    freshdex.configure('[[sources]]\nname = "wiki"\npush = true\nallow = "https://wiki.example/"')
    freshdex.ingest()
    with serving(freshdex, API_TOKEN=TOKEN) as http:
        http.auth = ("", TOKEN)
        for name, text, group in [("ferry", FERRY * 20, "crew"), ("bread", OVEN, "cooks")]:
            about = {"version": "7", "label": "space=hr", "group": group, "wait": True}
            about["url"] = f"https://wiki.example/{name}.txt"
            http.put("/v1/documents", params=about, content=text).raise_for_status()
        freshdex.json("reindex", "--no-promote", CHUNK__STRATEGY="fixed")
        tab = open_tab(http, http_credentials={"username": "", "password": TOKEN})
        tab.goto(link("/page", url=about["url"]))
        assert {"Version": "7", "Own labels": "space=hr", "Groups": "cooks"}.items() <= (
            facts(tab).items()
        )

        def found(label, value):
            tab.goto("/search?q=ferry")
            tab.get_by_text("Filters and options").click()
            field = tab.get_by_label(label)
            field.check() if value is True else field.fill(value)
            with tab.expect_navigation():
                tab.get_by_role("button", name="Apply").click()
            return tab.locator("article .text").all_inner_texts()

        assert found("As a member of", "cooks") == [OVEN]
        assert len(found("from one page", "1")) == 2
        assert 0 < sum(map(len, found("Budget", "900"))) <= 900
        assert OVEN in found("Also in other words", "steam")
        expect(tab.locator("mark", has_text="Steam")).to_be_visible()
        assert max(map(len, found("standby", True))) > 1000
        expect(tab.locator("#standby")).to_be_visible()


def test_gaps_lead_to_their_searches_and_to_a_question_file(freshdex, ferry, tab, open_tab):
    tab.goto("/gaps")
    expect(tab.locator(".empty")).to_contain_text("No queries are kept")
    asked = f"wombat {markup('asked')}"
    with serving(freshdex, QUERIES__KEEP_DAYS=7) as http:
        for _ in range(2):
            http.get("/v1/search", params={"q": asked, "min_relevance": 1}).raise_for_status()
        (tab := open_tab(http)).goto(link("/search", q=asked, min_relevance=1))  # it is not counted
        tab.get_by_role("link", name="Gaps").click()
        expect(tab.locator("[data-label=Asked]")).to_have_text(["2"])
        with tab.expect_download() as saved:
            tab.get_by_role("link", name="Download").click()
        assert [each.question for each in read_questions(Path(saved.value.path()))] == [asked]
        tab.get_by_role("link", name="wombat").click()
        expect(tab.get_by_role("searchbox")).to_have_value(asked)
        tab.goto("/gaps?since=soon")
        expect(tab.get_by_role("alert")).to_contain_text("soon")

        token = freshdex.json("tokens", "create", "reader")["token"]
        http.headers["Authorization"] = f"Bearer {token}"
        assert "Gaps" not in http.get("/").text
        assert [http.get(path).status_code for path in ("/gaps", "/gaps.jsonl")] == [403, 403]


def test_a_search_shows_its_rewrites_and_its_notices(freshdex, ferry, open_tab):
    with ChatStandIn() as chat, serving(freshdex, **chat.settings) as http:
        chat.roles[rewriting.INSTRUCTIONS] = lambda _: OVEN
        (tab := open_tab(http)).goto("/search?q=ferry_timetable_v2")
        notices = http.get("/v1/search?q=ferry_timetable_v2").json()["notices"]
        assert "unknown_name" in {each["kind"] for each in notices}
        expect(tab.get_by_role("status")).to_have_count(len(notices))
        tab.get_by_text("Filters and options").click()
        tab.get_by_label("Have the chat model").check()
        tab.get_by_role("button", name="Apply").click()
        expect(tab.locator("#rewrites")).to_contain_text("Heat the oven")
