"""What happens with nobody asking. The catalog's clock is moved, so nothing here waits."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshdex.catalog import pages, schema
from freshdex.catalog.states import Step
from freshdex.lifecycle.schedule import History, next_interval
from freshdex.runners import scheduler
from freshdex.steps import run_step
from tests.support.product import eventually
from tests.support.site import Reply, article
from tests.sync.listings import feed, sitemap

HOUR, DAY = 3600, 86400


def let_pass(runtime, seconds, *, at_a_time=HOUR):
    for _ in range(seconds // at_a_time):
        runtime.catalog.skew += at_a_time
        while work_is_left(runtime):
            runtime.catalog.skew += 1
            for step, target in scheduler.due_work(runtime, dict.fromkeys(scheduler.STEPS, 3)):
                run_step(runtime, step, target)


def work_is_left(runtime):
    scheduler.sweep(runtime)
    column = schema.pages.c
    with runtime.catalog.read() as tx:
        return pages.count(tx, (column.step != Step.REST) | (column.due_at <= tx.now))


@given(st.lists(st.tuples(st.floats(0, 1e8), st.booleans())), st.floats(1, 1e6), st.floats(1, 100))
def test_an_interval_stays_within_its_bounds(checks, shortest, ratio):
    history = History()
    for elapsed, changed in checks:
        history = history.after(elapsed, changed=changed)
    assert shortest <= next_interval(history, shortest, shortest * ratio) <= shortest * ratio


def test_a_page_is_checked_as_often_as_it_changes(freshdex, site, publish):
    site.pages["/busy"] = lambda visit: article(f"Edition {len(site.visits)}")
    freshdex.ingest(site.url("/busy"), *publish("/still"))
    with freshdex.runtime() as runtime:
        let_pass(runtime, 2 * DAY, at_a_time=2 * HOUR)
    assert site.paths().count("/busy") > 2 * site.paths().count("/still") > 4


def test_a_newer_lastmod_brings_a_check_forward(freshdex, site, publish):
    dated, other = publish("/dated", "/other")
    site.pages["/map.xml"] = sitemap(dated, lastmod="2020-01-01")
    freshdex.ingest(other, "--sitemap", site.url("/map.xml"))
    with freshdex.runtime() as runtime:
        let_pass(runtime, 900 * DAY, at_a_time=900 * DAY)  # both are now thought to be still
        site.pages |= dict.fromkeys(["/dated", "/other"], article("Rewritten"))
        site.pages["/map.xml"] = sitemap(dated, lastmod="2020-01-02")
        let_pass(runtime, 2 * HOUR)
    assert [url for url, _, text in freshdex.texts() if "Rewritten" in text] == [dated]


def test_news_expires_and_its_feed_does_not_bring_it_back(freshdex, site, publish):
    (fresh,) = publish("/fresh")
    dated = '<meta property="article:published_time" content="2020-01-01T08:00:00Z">'
    site.pages |= {"/old": article("Old", head=dated), "/feed": feed(fresh, site.url("/old"))}
    freshdex.configure(f'[[sources]]\nname = "news"\nfeeds = "{site.url("/feed")}"\nttl = "2d"')
    freshdex.ingest()
    assert freshdex.urls() == {fresh}
    with freshdex.runtime() as runtime:
        let_pass(runtime, 4 * DAY, at_a_time=DAY)
    assert (freshdex.urls(), freshdex.explain(fresh)["reason"]) == (set(), "expired")


@pytest.mark.usefixtures("on_either_database")
def test_a_bad_deploy_is_noticed_even_when_pages_fall_due_one_by_one(freshdex, site, publish):
    freshdex.ingest(*(urls := publish(*(f"/{number}" for number in range(8)))))
    before, site.pages = freshdex.points(), {}
    with freshdex.runtime() as runtime:
        with runtime.catalog.write() as tx:
            for days, url in enumerate(urls):
                due_at = tx.now + 1 + days * DAY
                pages.update(tx, pages.by_url(tx, url).id, due_at=due_at, check_at=due_at)
        let_pass(runtime, 9 * DAY, at_a_time=DAY)
    assert freshdex.points() == before
    assert list(freshdex.json("status")["held_removals"].values()) == [8]


def test_a_paused_source_is_left_alone_until_it_is_resumed(freshdex, site, publish):
    freshdex.ingest(*publish("/a"), "--source", "docs")
    freshdex.json("sources", "pause", "docs")
    site.pages["/a"], site.visits = article("Rewritten"), []
    with freshdex.runtime() as runtime:
        let_pass(runtime, DAY, at_a_time=DAY)
        assert site.visits == []
        freshdex.json("sources", "resume", "docs")
        let_pass(runtime, DAY, at_a_time=DAY)
    assert "Rewritten" in freshdex.text()


def test_watch_follows_edits_new_pages_and_removals(freshdex, site, publish):
    site.pages["/"] = article("Home", links=publish("/a", "/b"))
    freshdex.configure(f'[[sources]]\nname = "docs"\ncrawl = "{site.origin}"\nmax_interval = 1')
    with freshdex.spawn("ingest", "--watch"):
        eventually(site.paths)
        eventually(lambda: len(freshdex.urls()) == 3)
        site.pages |= {"/a": article("Rewritten", links=publish("/c")), "/b": Reply(status=410)}
        eventually(lambda: freshdex.urls() == set(map(site.url, ["/", "/a", "/c"])))
        eventually(lambda: "Rewritten" in freshdex.text())
