"""The inspector's pages, read as HTML."""

import re
from html import unescape
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshdex.catalog.pages import pages
from freshdex.catalog.sources import sources
from freshdex.errors import UsageError
from freshdex.operations.read.addresses import readable, stored_forms
from freshdex.operations.read.line_diff import unified
from freshdex.reasons import Reason
from freshdex.settings.chunk import Strategy
from freshdex.settings.fetch import FetchSettings
from freshdex.web.inspector import diffs
from freshdex.web.inspector.passages import CHUNKS_SHOWN, marking, typeset
from freshdex_producers.sources import Source
from freshdex_producers.urls import normalize
from tests.support.site import Reply, article
from tests.web.support import FERRY, LATER_FERRY, OVEN, markup, serving, texts, view

VIEWS_OF_A_PAGE = "/page", "/page/history", "/page/capture"


def walk(http, tree, direction):
    """This screen, and all that its pager leads to."""
    links = tree.xpath(f"//a[@rel='{direction}']/@href")
    return [tree, *(walk(http, view(http, links[0]), direction) if links else [])]


def test_an_empty_installation_says_how_to_begin(http):
    for path in ("/", "/search?q=ferry", "/pages", "/pages?state=indexed"):
        assert texts(view(http, path), "//*[@class='empty']/strong") == ["Nothing is indexed yet"]
    assert texts(view(http, "/nowhere", 404), "//h1") == ["Not Found"]


@pytest.mark.usefixtures("on_either_database")
def test_every_link_works_and_nothing_comes_from_elsewhere(freshdex, site, ferry, http):
    freshdex.json("forget", site.url("/docs/bread"))
    before, visits = freshdex.json("status")["pending"], len(site.visits)
    found = ["/", "/search?q=ferry"]
    for path in found:
        response = http.get(path, follow_redirects=True)
        path = response.url.raw_path.decode()
        assert response.status_code == 200, path
        if path.endswith(".css"):
            assert "//" not in response.text and "@import" not in response.text
        elif "html" in response.headers["Content-Type"]:
            tree = view(http, path)
            assert (
                tree.xpath("//script | //form[@method][not(starts-with(@action, '/act/'))]") == []
            )
            for element, _, link, _ in tree.iterlinks():
                if element.get("class") == "outside":
                    assert link.startswith(site.origin)
                elif (target := link.partition("#")[0]) and element.tag != "form":
                    assert target[0] == "/" and target[:2] != "//"
                    found += [target] * (target not in found)
    assert {"/docs", "/openapi.json", *VIEWS_OF_A_PAGE} <= {path.split("?")[0] for path in found}
    assert (freshdex.json("status")["pending"], len(site.visits)) == (before, visits)


def test_a_folder_and_its_files_have_their_views(freshdex, http, tmp_path):
    (folder := tmp_path / "my notes").mkdir()
    (folder / "café.md").write_text(f"# Ferry\n\n{FERRY}", "utf-8")
    freshdex.ingest(folder)
    listed = view(http, "/pages")
    for address in listed.xpath("//a[@class='name']/@href"):
        for path in VIEWS_OF_A_PAGE:
            assert (
                view(http, address.replace("/page", path, 1)).xpath("//a[@class='outside']") == []
            )
    for pasted in (*texts(listed, "//td/small"), folder / "café.md"):
        place = http.get("/search", params={"q": str(pasted)}).headers["Location"]
        assert texts(view(http, place), "//h1") == ["Ferry"]
    assert str(folder) in view(http, "/source", name="my notes").text_content()


def test_a_problem_leads_to_its_pages_and_its_remedy(freshdex, site, ferry, http):
    site.pages["/docs/ferry"] = Reply(status=403)
    freshdex.ingest(ferry, status=1)
    (row,) = view(http, "/").xpath("//*[@id='problems']/div[contains(., 'access_denied')]")
    assert Reason.ACCESS_DENIED.remedy.replace("`", "") in row.text_content()
    assert texts(view(http, row.xpath(".//@href")[0]), "//a[@class='name']") == ["Ferry"]
    page = view(http, "/page", url=ferry).text_content()
    assert "The last good version stays live" in page and LATER_FERRY in page


def test_search_shows_the_apis_hits_and_takes_a_url_or_an_id(ferry, http):
    hits = http.get("/v1/search?q=ticket&k=20").json()["hits"]
    shown = view(http, "/search", q="ticket")
    assert [p.text_content() for p in shown.xpath("//article/p")] == [h["text"] for h in hits]
    assert texts(shown, "//article[1]//h2//span") == hits[0]["metadata"]["heading_path"]
    assert texts(shown, "//mark") == ["Tickets"]
    assert texts(shown, "//article/header/span") == [
        f"relevance {h['relevance']:.2f}" for h in hits
    ]
    unanswered = {"q": "capital of Australia", "min_relevance": 1}
    (notice,) = http.get("/v1/search", params=unanswered).json()["notices"]
    said = texts(view(http, "/search", **unanswered), "//*[@role='status']")
    assert said == [notice["message"].replace("`", "")]

    inside = shown.xpath("//article[1]//h2/a/@href")[0]
    cited = http.get("/search", params={"q": hits[0]["id"]}).headers["Location"]
    assert http.get(cited).headers["Location"] == inside
    place = http.get("/search", params={"q": f" {ferry} "}).headers["Location"]
    assert texts(view(http, place), "//h1") == ["Ferry"]


@pytest.mark.parametrize("strategy", list(Strategy))
def test_the_chunks_drawn_are_those_that_readers_get(freshdex, site, http, strategy):
    rows = "".join(f"<tr><td>Pier {n}</td><td>leaves at {n} sharp</td></tr>" for n in range(60))
    code = "\n".join(f"depart(pier={n})" for n in range(80))
    rich = f"</p><table><tr><th>Pier<th>Time</tr>{rows}</table><pre>{code}</pre><p>渡轮七点开。"
    site.pages["/a"] = article("Timetable", f"{FERRY} {OVEN} " * 12, rich)
    freshdex.ingest(url := site.url("/a"), CHUNK__STRATEGY=strategy)
    (saved := freshdex.folder / "a.html").write_text(site.pages["/a"], "utf-8")
    screens = walk(http, view(http, "/page", url=url, against="fixed"), "next")

    def everywhere(xpath):
        return [text for screen in screens for text in texts(screen, xpath)]

    drawn = everywhere("//*[@class='chunk']//*[@class='text']")
    served = ["".join(text.split()) for *_, text in freshdex.texts()]
    assert ["".join(text.split()) for text in drawn] == served and len(served) > 1
    assert screens[0].xpath("//polyline/@points")[0].count(",") > 30
    rivals = freshdex.json("chunk", saved, "--strategy", "fixed")
    marks = {int(number) for screen in screens for number in screen.xpath("//i/@data-number")}
    assert marks == {rival["chunk_index"] for rival in rivals} != {0}


def test_a_long_page_is_paged_and_a_hit_leads_to_its_screen(freshdex, site, http):
    site.pages["/a"] = article("Long", *(f"{OVEN} {n}" for n in range(CHUNKS_SHOWN + 20)), FERRY)
    freshdex.ingest(site.url("/a"), CHUNK__STRATEGY="heading")
    first = view(http, "/page", url=site.url("/a"))
    assert len(first.xpath("//*[@class='chunk']")) == CHUNKS_SHOWN
    assert FERRY in view(http, first.xpath("//a[@rel='next']/@href")[0]).text_content()
    (link,) = view(http, "/search", q="ferry", mode="keyword").xpath("//h2/a/@href")
    assert FERRY in view(http, link).get_element_by_id(link.partition("#")[2]).text_content()


def test_old_revisions_keep_their_text_capture_and_diff(ferry, http):
    assert FERRY in view(http, "/page", url=ferry, revision=1).text_content()
    assert f"<p>{FERRY}</p>" in view(http, "/page/capture", url=ferry, revision=1).text_content()
    backwards = view(http, "/page/history", url=ferry, to=1, **{"from": 2})
    assert (texts(backwards, "//del/mark"), texts(backwards, "//ins/mark")) == (["nine"], ["seven"])
    assert "revision 9" in view(http, "/page", 404, url=ferry, revision=9).text_content()


def test_without_the_model_a_page_still_shows_its_chunks(ferry, http):
    missing = UsageError("The model's folder is gone.")
    with mock.patch("freshdex.runtime.load_model", side_effect=missing):
        text = view(http, "/page", url=ferry).text_content()
    assert LATER_FERRY in text and "folder is gone" in text


@pytest.mark.usefixtures("on_either_database")
def test_the_listing_is_paged_both_ways_and_filtered(freshdex, site, ferry, http):
    urls = [site.url(f"/many/{number}") for number in range(120)]
    with freshdex.runtime() as runtime, runtime.catalog.write() as tx:
        source_id = sources.require(tx, "guide").id
        pages.add(tx, [{"url": url, "source_id": source_id} for url in urls])

    def names(*screens):
        return [texts(screen, "//a[@class='name']") for screen in screens]

    forth = walk(http, view(http, "/pages", state="new", source="guide"), "next")
    assert [f"http://{name}" for screen in names(*forth) for name in screen] == urls
    assert names(*walk(http, forth[-1], "prev")) == names(*forth)[::-1]
    assert len(forth) == 3
    assert names(view(http, "/pages", contains="/FERRY", state="", reason="")) == [["Ferry"]]
    assert names(view(http, "/pages", contains="%"), view(http, "/pages", contains="_")) == [[], []]


def test_markup_stays_text(marked_up, http):
    for path, params, places in [
        ("/", {}, ["title"]),
        ("/pages", {}, ["title"]),
        ("/pages", {"contains": markup("typed")}, []),
        ("/pages", {"source": markup("typed"), "status": 400}, ["typed"]),
        ("/search", {"q": f"ferry {markup('typed')}"}, ["title", "heading", "text", "typed"]),
        ("/page", {"url": marked_up}, ["title", "heading", "text", "code"]),
        ("/page/history", {"url": marked_up}, ["old", "new"]),
        ("/page/capture", {"url": marked_up}, []),
    ]:
        tree = view(http, path, **params)
        assert tree.xpath("//script | //img[@src='x']") == []
        for place in places:
            assert f"<img id={place} src=x>" in tree.text_content().replace("\\", ""), path


@given(st.lists(st.sampled_from([*"`|#<>&\n {}渡", "```", "\n\n", "ferry", "&amp;", "<b>"])))
def test_typesetting_keeps_every_character(parts):
    text = "".join(parts)
    tags = r"</?(span|code|mark)\b[^>]*>"
    assert unescape(re.sub(tags, "", typeset(text, marking("ferry amp b span")))) == text


def test_a_diff_of_very_long_lines_marks_all_that_lies_between_its_edits():
    def picked(words):
        same = " ".join(map(str, range(words)))
        lines = diffs.lines_of(unified(f"x a {same} a x", f"x b {same} b x"))
        return [text.replace(same, "…") for text, changed in lines[1].parts if changed]

    assert (picked(10), picked(100_000)) == (["b", "b"], ["b … b"])


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://xn--bcher-kva.example/caf%C3%A9/xn--a", "https://bücher.example/café/xn--a"),
        ("https://a.example/%E6%8C%87%E5%8D%97?q=a%20b%2F", "https://a.example/指南?q=a%20b%2F"),
        ("https://a.example/%E2%80%AEfdp/%C2%A0/%FF", "https://a.example/%E2%80%AEfdp/%C2%A0/%FF"),
    ],
)
def test_a_readable_address_hides_nothing_and_names_the_same_page(url, shown):
    assert (readable(url), normalize(shown)) == (shown, url)
    assert url in stored_forms(shown)


def test_the_overview_names_a_folder_that_nobody_reads(freshdex, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    with serving(freshdex) as http:
        assert "Nobody reads" not in view(http, "/").text_content()
        with freshdex.runtime() as runtime, runtime.catalog.write() as tx:
            spec = Source(name="notes", folders=[str(folder)])
            sources.save(tx, spec, FetchSettings(), from_file=False)
        folder.rmdir()
        (notice,) = view(http, "/").find_class("notice")
    assert f"Nobody reads {folder.as_uri()} of notes." in notice.text_content()
    assert "freshdex ingest" in notice.text_content()
