"""A site's bad hour costs no content, and real changes are not held up."""

import pytest

from tests.support.accidents import ACCIDENTS, befall, chapter, manual, prose
from tests.support.clock import DAY, fall_due, put_off_checks, work_off
from tests.support.site import Reply, article, redirect

each_accident = pytest.mark.parametrize("accident", ACCIDENTS)


@pytest.fixture
def crawl(freshdex, site):
    def crawl(size):
        paths = manual(site, size)
        freshdex.ingest("--crawl", site.url("/"), "--source", "docs")
        site.visits.clear()
        return paths

    return crawl


def held(freshdex):
    return freshdex.json("status")["held"]


def check_in_turn(runtime, site, paths, at_a_time=1):
    for start in range(0, len(paths), at_a_time):
        put_off_checks(runtime)
        fall_due(runtime, map(site.url, paths[start : start + at_a_time]))
        work_off(runtime)


@each_accident
def test_all_pages_stay_and_follow_the_site_again(freshdex, site, crawl, accident):
    paths = crawl(8)
    before, good = freshdex.points(), befall(site, accident)
    assert freshdex.ingest(status=1).json["tokens_embedded"] == 0
    assert freshdex.points() == before
    assert held(freshdex) >= 7

    site.pages = good | {paths[1]: chapter(paths[1], more=["A new mooring has opened."])}
    assert freshdex.ingest().pages == {"indexed": 1, "unchanged": 7}
    assert "A new mooring" in freshdex.text()
    assert held(freshdex) == 0


@pytest.mark.slow
@each_accident
def test_so_they_do_when_they_fall_due_in_a_trickle(freshdex, site, crawl, accident):
    paths = crawl(12)
    before, good = freshdex.points(), befall(site, accident)
    with freshdex.runtime() as runtime:
        check_in_turn(runtime, site, paths[::-1], 2 if "bot" in accident else 1)
        assert freshdex.points() == before
        assert held(freshdex) >= 11

        site.pages = good
        runtime.catalog.skew += 60
        check_in_turn(runtime, site, paths[1:2])  # one page that is back brings the others' turn
    assert (freshdex.points(), held(freshdex)) == (before, 0)


@pytest.mark.slow
@pytest.mark.parametrize("accident", ["404", "a block page with noindex"])
def test_a_few_control_pages_are_enough_on_a_large_site(freshdex, site, crawl, accident):
    paths = crawl(90)
    before = freshdex.points()
    befall(site, accident, paths[1:])
    freshdex.ingest(site.url(paths[40]), status=1)
    assert freshdex.points() == before
    assert len(set(site.paths())) == 21
    assert {hold["ground"] for hold in freshdex.json("status")["holds"]} == {"unvouched"}


def test_neighbours_show_that_one_section_is_down(freshdex, site, crawl):
    paths = sorted(crawl(30))
    before = freshdex.points()
    befall(site, "one notice", paths[10:14])
    freshdex.ingest(site.url(paths[11]), status=1)
    assert freshdex.points() == before


def test_one_host_of_a_source_is_judged_by_itself(freshdex, site, other_site):
    urls = [*map(site.url, manual(site, 20)), *map(other_site.url, manual(other_site, 3))]
    freshdex.ingest(*urls, "--source", "both")
    before = freshdex.points()
    befall(other_site, "404")
    freshdex.ingest(status=1)
    assert freshdex.points() == before


@pytest.mark.usefixtures("on_either_database")
def test_a_site_that_recovers_before_its_control_pages_answer_loses_nothing(freshdex, site, crawl):
    path = crawl(6)[1]
    before, replies = freshdex.points(), [site.pages[path], Reply(status=410)]
    site.pages[path] = lambda visit: replies.pop()
    assert freshdex.ingest(site.url(path)).pages == {"unchanged": 1}
    assert freshdex.points() == before


def test_no_loss_is_believed_while_the_other_pages_fail(freshdex, site, crawl):
    paths = crawl(3)
    before = freshdex.points()
    site.pages = dict.fromkeys(paths, Reply(status=403)) | {paths[1]: Reply(status=410)}
    freshdex.ingest(status=1)
    assert (freshdex.points(), held(freshdex)) == (before, 1)


@pytest.mark.parametrize(("pause", "gone"), [(0, 4), (2 * DAY, 5)])
def test_losses_of_all_kinds_add_up_within_the_window(freshdex, site, crawl, pause, gone):
    paths = crawl(12)
    noindex = Reply(chapter("/"), headers={"X-Robots-Tag": "noindex"})
    kinds = [Reply(status=410), Reply(status=404), noindex, chapter("/other"), redirect("/")]
    before = freshdex.texts()
    with freshdex.runtime() as runtime:
        for path, reply in zip(paths[1:], kinds, strict=False):
            site.pages[path] = reply
            runtime.catalog.skew += pause
            check_in_turn(runtime, site, [path])
    assert len({url for url, *_ in set(before) - set(freshdex.texts())}) == gone
    assert held(freshdex) == 5 - gone


@pytest.mark.usefixtures("on_either_database")
def test_real_changes_go_through(freshdex, site, crawl):
    paths = crawl(8)
    banner = "From May the harbour office closes at four."
    site.pages = {path: chapter(path, more=[banner]) for path in paths}
    assert freshdex.ingest().pages == {"indexed": 8}

    site.pages[paths[1]] = chapter(paths[1], edition=1)
    site.pages[paths[2]] = article("Closed", "This quay is no longer in use.")
    site.pages[paths[3]] = Reply(status=410)
    assert freshdex.ingest().pages == {"indexed": 2, "removed": 1, "unchanged": 5}
    assert "no longer in use" in freshdex.text()
    assert prose((paths[1], 1, "a"), 1) in freshdex.text()
    assert held(freshdex) == 0


def test_a_whole_site_may_move_if_its_text_moves_with_it(freshdex, site, crawl):
    for path in crawl(8)[1:]:
        site.pages |= {f"/new{path}": site.pages[path], path: redirect(f"/new{path}")}
    assert freshdex.ingest().pages == {"indexed": 7, "removed": 7, "unchanged": 1}


def test_new_clean_settings_are_not_the_sites_doing(freshdex, site, crawl):
    for path in crawl(6):
        site.pages[path] += "<!-- served again -->"
    assert freshdex.ingest(CLEAN__DROP='["p"]').pages == {"indexed": 6}


def test_pages_that_are_replaced_every_day_need_one_release(freshdex, site, crawl):
    paths = crawl(6)
    site.pages = {path: chapter(path, 1) for path in paths}
    freshdex.ingest(status=1)
    freshdex.json("sources", "release", "docs")
    site.pages = {path: chapter(path, 2) for path in paths}
    assert freshdex.ingest().pages == {"indexed": 6}
    befall(site, "one notice")
    assert freshdex.ingest(status=1).pages == {"failed": 6}


@pytest.mark.parametrize("target", ["/", "/nowhere"])
def test_a_temporary_redirect_removes_nothing(freshdex, site, crawl, target):
    path = crawl(6)[1]
    before, site.pages[path] = freshdex.points(), redirect(target, 302)
    for _ in range(2):
        assert freshdex.ingest().reasons == ["temporary_redirect"]
    assert (freshdex.points(), held(freshdex)) == (before, 0)


@pytest.mark.usefixtures("on_either_database")
def test_status_says_what_is_held_and_release_carries_it_out(freshdex, site, crawl):
    paths = crawl(8)
    before, good = freshdex.texts(), befall(site, "one notice", paths[:5])
    befall(site, "410", paths[5:])
    freshdex.ingest(status=1)
    status = freshdex.json("status")
    assert [(each["reason"], each["ground"], each["pages"]) for each in status["holds"]] == [
        ("gone", "too_many", 3),
        ("replaced", "same_text", 5),
    ]
    assert "now give the same text" in freshdex.run("status").out
    assert "Chwilowa przerwa" in freshdex.explain(site.url(paths[1]))["detail"]

    freshdex.json("reindex")  # neither takes away what is to be released
    freshdex.json("prune", "--capture-days", 0, "--yes")
    site.visits.clear()
    released = freshdex.json("sources", "release", "docs")["pages"]
    assert (released["indexed"], released["removed"], sorted(site.paths())) == (5, 3, sorted(paths))
    assert freshdex.text().count("Porządkujemy") == 5
    assert held(freshdex) == 0

    site.pages = good  # the way back is no loss
    freshdex.ingest("--crawl", site.url("/"))
    assert freshdex.texts() == before
