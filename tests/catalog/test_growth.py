"""What is stored and what is read follow the size of a change, not that of a page or a catalog."""

import sqlalchemy as sa

from freshdex.catalog.db import schema
from tests.support.filler import add_resting_pages
from tests.support.site import Reply, article

RESTING = 30_000


def paragraphs(count):
    return [
        f"Berth {n} takes ships of up to {n * 7919 % 1000} tonnes, and is dredged in week {n % 52}."
        f" Its crane lifts {n * 104_729 % 977} boxes a shift."
        for n in range(count)
    ]


def test_a_revision_stores_again_only_what_the_edit_touched(freshdex, site):
    def stored():
        with freshdex.runtime() as runtime, runtime.catalog.read() as tx:
            passages = tx.value(sa.select(sa.func.count()).select_from(schema.passages))
            sizes = (sa.func.length(t.c.compressed) for t in (schema.bodies, schema.texts))
            return passages, sum(tx.value(sa.select(sa.func.sum(size))) for size in sizes)

    text = paragraphs(60)
    site.pages["/a"] = article("Harbour", *text)
    freshdex.ingest(site.url("/a"))
    points, (passages, size) = freshdex.points(), stored()
    text[3] = "This berth is closed until the spring, while its quay is being rebuilt in stone."
    site.pages["/a"] = article("Harbour", *text)
    embedded = freshdex.ingest().json["chunks"]["embedded"]

    assert passages > 10 * embedded > 0
    assert stored()[0] == passages + embedded
    assert stored()[1] < 1.15 * size
    assert freshdex.json("verify")["clean"]
    for point in (points[0], points[-1]):
        assert freshdex.json("cite", point["id"])["metadata"] == point["metadata"]
    with freshdex.runtime() as runtime, runtime.catalog.read() as tx:
        whole = tx.values(sa.select(schema.texts.c.base_hash.is_(None)))
    assert sorted(whole) == [False, True]


def test_no_statement_of_a_sync_or_a_search_reads_every_page(freshdex, site):
    """SQLite's own count of its steps is the measure, so nothing here depends on time."""
    for number in range(8):
        site.pages[f"/{number}"] = article(f"Pier {number}", *paragraphs(number + 2))
    urls = list(map(site.url, site.pages))
    freshdex.ingest(*urls)
    with freshdex.runtime() as runtime, runtime.catalog.write() as tx:
        add_resting_pages(tx, RESTING)
    site.pages["/1"] = article("Pier 1", *paragraphs(4))
    site.pages["/2"] = Reply(status=410)
    site.pages["/new"] = article("Slipway", *paragraphs(2))
    costly = set()

    def watch(connection, *_):
        running = {"statement": "", "steps": 0}

        def count_steps():
            running["steps"] += 1000
            if running["steps"] > RESTING:
                costly.add(running["statement"])

        connection.set_trace_callback(lambda sql: running.update(statement=sql, steps=0))
        connection.set_progress_handler(count_steps, 1000)

    sa.event.listen(sa.Pool, "checkout", watch)
    try:
        freshdex.ingest(*urls, site.url("/new"))
        assert freshdex.json("search", "crane")["hits"]
        assert freshdex.explain(urls[1])["state"] == "indexed"
        freshdex.json("status")
        assert costly == set()
        with freshdex.runtime() as runtime, runtime.catalog.read() as tx:
            tx.value(sa.select(sa.func.sum(schema.pages.c.attempts)))
        assert costly, "a count of all pages went unnoticed"
    finally:
        sa.event.remove(sa.Pool, "checkout", watch)
