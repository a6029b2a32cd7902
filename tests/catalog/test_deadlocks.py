"""Writers that meet on PostgreSQL. SQLite has only one at a time."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import pytest
import sqlalchemy as sa

from freshdex.catalog.crawling import hosts, robots
from freshdex.catalog.db import schema
from freshdex.catalog.pages import leases, pages
from freshdex.catalog.states import Step
from freshdex.steps.process import acceptance, processing
from tests.support.product import eventually

ORIGIN = "https://a.example"
HOST = "a.example:443"


@pytest.fixture
def database_url(postgres):
    return postgres.new_database()


def someone_waits(catalog):
    query = (
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )
    with catalog.read() as tx:
        return tx.value(sa.text(query))


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(lambda tx: pages.reset_hosts(tx, [ORIGIN]), id="an operator asks"),
        pytest.param(lambda tx: robots.save(tx, ORIGIN, tries=1), id="robots.txt arrives"),
    ],
)
def test_the_worker_at_a_gate_finds_its_robots_row_free(catalog, write):
    with catalog.write() as tx:
        hosts.lock_by_name(tx, HOST)
        robots.save(tx, ORIGIN, tries=0)

    def beside():
        with catalog.write() as tx:
            write(tx)
            hosts.lock_by_name(tx, HOST)

    with ThreadPoolExecutor(1) as pool:
        with catalog.write() as tx:
            hosts.lock_by_name(tx, HOST)
            other = pool.submit(beside)
            eventually(lambda: someone_waits(catalog))
            free = sa.select(schema.robots.c.origin).with_for_update(skip_locked=True)
            assert tx.values(free) == [ORIGIN]
        other.result()


def test_the_transaction_that_a_deadlock_undoes_is_run_again(catalog):
    with catalog.write() as tx:
        hosts.ensure(tx, ["a", "b"])
    both_hold_one, starts = threading.Barrier(2), []

    def count_failures(names, tx):
        starts.append(names)
        for name in names:
            host = hosts.lock_by_name(tx, name)
            hosts.update(tx, host.id, failures=host.failures + 1)
            if name == names[0] and starts.count(names) == 1:
                both_hold_one.wait(60)
        return names

    with ThreadPoolExecutor(2) as pool:
        writes = [partial(count_failures, names) for names in ("ab", "ba")]
        assert list(pool.map(catalog.write_retrying, writes)) == ["ab", "ba"]
    assert len(starts) > 2
    with catalog.read() as tx:
        assert tx.values(sa.select(schema.hosts.c.failures)) == [2, 2]


@pytest.mark.slow
def test_a_batch_is_accepted_while_its_leases_are_renewed(
    freshdex, postgres_catalog, publish, monkeypatch
):
    freshdex.env["DATABASE_URL"] = postgres_catalog
    freshdex.ingest(*publish("/a", "/b"))
    accept, accepted, renewals = acceptance._accept, [], []

    with freshdex.runtime() as runtime, ThreadPoolExecutor(1) as pool:
        with runtime.catalog.write() as tx:
            tx.run(sa.update(schema.pages).values(step=Step.PROCESS, due_at=0))
            last = tx.value(sa.select(sa.func.max(schema.pages.c.id)))

        def renew():
            with runtime.catalog.write() as tx:
                leases.renew(tx, pages.find(tx, schema.pages.c.lease.is_not(None)), 60)

        def accept_during_a_renewal(tx, page, *rest, **options):
            if not renewals:
                renewals.append(pool.submit(renew))
                eventually(lambda: someone_waits(runtime.catalog))
            accepted.append(page.id)
            accept(tx, page, *rest, **options)

        monkeypatch.setattr(acceptance, "_accept", accept_during_a_renewal)
        monkeypatch.setattr(runtime.heartbeat, "holding", nullcontext)  # it renews at any moment
        runtime.pages_per_batch = 2
        processing.process(runtime, last)
        renewals[0].result()
    assert accepted == [last, last - 1]  # a deadlock would have undone one of the two writers
