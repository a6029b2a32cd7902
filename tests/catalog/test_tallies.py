"""Counts that are summed from tallies equal a count of every page, and cost less."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import astuple, fields, replace

import pytest
import sqlalchemy as sa
from alembic import command

from freshdex.access import OPERATOR
from freshdex.catalog.db import copying, engines, schema, tally_folding
from freshdex.catalog.db.database import Catalog, sqlite_url
from freshdex.catalog.migrations import alembic_config
from freshdex.catalog.pages import counts, pages
from freshdex.catalog.pages.counts import Group, Times
from freshdex.catalog.sources import sources
from freshdex.catalog.states import Kind, State, Step
from freshdex.operations.status import reports
from freshdex.reasons import Reason
from freshdex.settings.fetch import FetchSettings
from freshdex_producers.sources import Source
from tests.support.clock import DAY, HOUR
from tests.support.costs import sqlite_steps
from tests.support.filler import add_resting_pages, spread_times

column = schema.pages.c
SIZE = 120
CALLERS = [
    OPERATOR,
    replace(OPERATOR, groups=("staff",)),
    replace(OPERATOR, sources=("one",), groups=()),
]


def fill(catalog):
    with catalog.write() as tx:
        for name in ("one", "two"):
            sources.save(tx, Source(name=name), FetchSettings(), from_file=False)
        tx.insert_new(schema.group_sets, [{"name": n, "key": n} for n in ("staff", "board")])
        pages.add(tx, [{"url": f"https://a.test/{n}", "source_id": 1 + n % 2} for n in range(SIZE)])


def change(tx, chance, among=range(1, SIZE + 1)):
    """Give some pages any values, with times close to the ends of every age."""

    def moment():
        return tx.now - chance.choice([0, HOUR, DAY, 7 * DAY]) + chance.uniform(-1500, 1500)

    choices = {
        "kind": [Kind.PAGE] * 6 + list(Kind),
        "source_id": [1, 2],
        "state": [State.INDEXED] * 6 + list(State),
        "step": [Step.REST] * 4 + list(Step),
        "reason": [None, None, None, Reason.GONE, Reason.DUPLICATE],
        "held": [False, True],
        "unread": [None, [{}]],
        "groups_key": [None, None, "staff", "board"],
        "channel": [None, "tree"],
        "found_by": [None, 1, 2],
        "checked_at": [None, moment(), moment(), moment()],
        "due_at": [None, moment(), moment()],
    }
    values = {name: chance.choice(choices[name]) for name in chance.sample(sorted(choices), 6)}
    tx.run(sa.update(schema.pages).where(column.id.in_(chance.sample(among, 4))).values(values))


def scramble(catalog, seed=1, rounds=150):
    chance = random.Random(seed)
    with catalog.write() as tx:
        for _ in range(rounds):
            change(tx, chance)


def recount(tx):
    """Count by reading every page, with the conditions that the inspector's lists use."""
    facets = counts.facets(tx) | {"resting": column.step, "at": counts.LAST_GOOD_CHECK}
    query = sa.select(*(each.label(name) for name, each in facets.items()))
    groups, times = Counter(), {1: Times(), 2: Times()}
    for row in tx.run(query.where(counts.countable(tx))):
        groups[*(getattr(row, each.name) for each in fields(Group)[:-2]), row.resting] += 1
        own = times[row.source_id]
        own.due += row.step != row.resting
        if row.kind == Kind.PAGE:
            own.ages.update([row.checked] if row.state == State.INDEXED else [])
            own.checked_at = max(filter(None, [row.at, own.checked_at]), default=None)
    return groups, times


def assert_exact(catalog):
    for access in CALLERS:
        with catalog.snapshot() as tx:
            tx.access = access
            groups = counts.groups(tx)
            summed = {astuple(group)[:-1]: group.count for group in groups}
            times = {1: Times(), 2: Times()} | counts.times(tx, groups)
            assert (summed, times) == recount(tx)
            assert summed


def test_the_tallies_stay_exact_under_any_writes_for_every_caller(catalog):
    fill(catalog)
    for seed in range(4):
        scramble(catalog, seed, rounds=60)
        with suppress(InterruptedError), catalog.write() as tx:  # a writer that dies
            change(tx, random.Random(seed))
            raise InterruptedError
        with catalog.write() as tx:
            tx.run(sa.delete(schema.pages).where(column.id == SIZE - seed))
        assert_exact(catalog)
        catalog.skew += 700


def test_a_tally_that_reaches_zero_is_deleted(catalog, database_url):
    fill(catalog)
    scramble(catalog, rounds=30)
    for work in (sa.select(1), sa.delete(schema.pages)):
        # A process folds after its first write.
        with closing(Catalog(database_url, OPERATOR)) as other, other.write() as tx:
            tx.run(work)
    with catalog.read() as tx:
        assert [tx.values(sa.select(t)) for t in (schema.tallies, schema.tally_changes)] == [[], []]


@pytest.mark.slow
def test_no_writer_waits_for_another_or_for_a_fold(postgres_catalog):
    with closing(Catalog(postgres_catalog, OPERATOR)) as catalog:
        fill(catalog)
        all_are_open = threading.Barrier(6)

        def write(number):
            chance = random.Random(number)
            for _ in range(10):
                with catalog.write() as tx:
                    tx.run(sa.text("SET LOCAL lock_timeout = 1"))
                    for step in chance.sample(list(Step), 3):  # the same tallies, in any order
                        tx.run(sa.update(schema.pages).where(column.id == 100 + number), step=step)
                    change(tx, chance, range(1 + 10 * number, 11 + 10 * number))
                    tally_folding.fold(tx.connection)
                    all_are_open.wait(30)

        with ThreadPoolExecutor(6) as pool:
            writers = pool.map(write, range(6))
            for _ in range(3):
                assert_exact(catalog)
            list(writers)
        assert_exact(catalog)


@pytest.mark.slow
def test_a_copy_in_either_direction_or_a_restore_counts_each_page_once(postgres, tmp_path):
    there, back = postgres.new_database(), sqlite_url(tmp_path / "back")
    with closing(Catalog(sqlite_url(tmp_path), OPERATOR)) as first:
        fill(first)
        scramble(first)
        copying.copy(first, there, lambda *_: None)
        assert_exact(first)
    with closing(Catalog(there, OPERATOR)) as second:
        assert_exact(second)
        scramble(second, seed=2)
        scramble(second, seed=3)  # which is not folded yet
        postgres.dump(there, tmp_path / "dump")
        copying.copy(second, back, lambda *_: None)
        assert_exact(second)
    for url in (back, postgres.restored(tmp_path / "dump")):
        with closing(Catalog(url, OPERATOR)) as third:
            scramble(third, seed=4, rounds=5)
            assert_exact(third)


@pytest.mark.slow
@pytest.mark.no_shortcuts
def test_the_migration_counts_the_pages_that_there_are(database_url, tmp_path):
    with closing(Catalog(sqlite_url(tmp_path.parent), OPERATOR)) as model:
        fill(model)
        scramble(model)
        with model.read() as tx:
            names = "installation", "sources", "hosts", "pages"
            rows = {n: tx.run(sa.select(schema.metadata.tables[n])).mappings().all() for n in names}
    engine = engines.open_engine(database_url, None)
    with engine.connect() as connection:
        command.upgrade(alembic_config(connection), "0002")
        for name, its_rows in rows.items():
            old = sa.Table(name, sa.MetaData(), autoload_with=connection)
            kept = [{key: row[key] for key in old.c.keys() if key in row} for row in its_rows]  # noqa: SIM118
            for each in (each for each in old.c if isinstance(each.type, sa.JSON)):
                each.type.none_as_null = True
            connection.execute(sa.insert(old), kept)
        connection.commit()
    engine.dispose()
    with closing(Catalog(database_url, OPERATOR)) as migrated:
        assert_exact(migrated)


@pytest.mark.slow
def test_status_takes_no_more_steps_among_ten_times_the_pages(freshdex, publish):
    freshdex.ingest(*publish("/a"))

    def steps_with(size):
        with freshdex.runtime() as runtime:
            with runtime.catalog.write() as tx:
                tx.run(sa.delete(schema.pages).where(column.id > 1))
                add_resting_pages(tx, size)
                tx.run(sa.update(schema.pages).where(column.id % 3 == 0).values(unread=[{}]))
                spread_times(tx)
            with sqlite_steps() as steps:
                status = reports.status(runtime)
        assert sum(status["freshness"].values()) == status["pages"]["indexed"] == size + 1
        return sum(steps)

    assert steps_with(20_000) < 1.5 * steps_with(2000)
