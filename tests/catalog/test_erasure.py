"""Erasing deleted rows from SQLite's files, without writing those files anew."""

import random
import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
import sqlalchemy as sa

from freshdex.access import OPERATOR
from freshdex.catalog.db import schema
from freshdex.catalog.db.database import SQLITE_FILE, Catalog, sqlite_url
from tests.support.costs import changed_bytes

passage = schema.passages.c
SIZE = 6000


@pytest.fixture
def catalog(tmp_path):
    """A catalog in which each passage begins with its id."""
    chance = random.Random(1)
    with closing(Catalog(sqlite_url(tmp_path), OPERATOR)) as catalog:
        blank = {"context": "", "vector_key": "", "payload": {}}
        texts = {key: f"<#{key}#>".ljust(chance.randint(30, 300)) for key in range(SIZE)}
        rows = [{"id": key, "document": text, **blank} for key, text in texts.items()]
        with catalog.write() as tx:
            tx.insert_new(schema.passages, rows)
        catalog.erase_deleted()
        yield catalog


def delete(catalog, keys):
    with catalog.write() as tx:
        for key in keys:
            tx.run(sa.delete(schema.passages).where(passage.id == key))


def in_files(folder):
    contents = b"".join(file.read_bytes() for file in folder.iterdir())
    return Counter(map(int, re.findall(rb"<#(\d+)#>", contents)))


def test_the_copies_that_secure_delete_leaves_are_erased_too(catalog, tmp_path):
    with closing(sqlite3.connect(tmp_path / SQLITE_FILE)) as other:

        def after_deleting(keys):
            delete(catalog, keys)
            other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return in_files(tmp_path)

        found = after_deleting(random.Random(2).sample(range(SIZE), SIZE // 2))
        gone = {key for key, copies in found.items() if copies > 1}
        assert after_deleting(gone).keys() & gone, "there was nothing to find"
        kept = other.execute("SELECT * FROM passages").fetchall()
        catalog.erase_deleted()
        assert other.execute("SELECT * FROM passages").fetchall() == kept
        assert other.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with catalog.write() as tx:  # with the pages that this connection had cached
        tx.run(sa.update(schema.passages).values(payload=[]))
    assert not in_files(tmp_path).keys() & gone


def test_erasing_a_few_rows_writes_a_few_blocks(catalog, tmp_path):
    def purge():
        delete(catalog, range(100, 105))
        catalog.erase_deleted()

    assert catalog.room_to_erase() == 0
    assert 0 < changed_bytes(tmp_path / SQLITE_FILE, purge) <= 16 * 4096
    assert not in_files(tmp_path).keys() & set(range(100, 105))


def test_a_file_from_an_earlier_release_is_vacuumed_once(catalog, tmp_path):
    with closing(sqlite3.connect(tmp_path / SQLITE_FILE)) as earlier:
        earlier.executescript(
            "PRAGMA user_version = 0; PRAGMA secure_delete = OFF;"
            "DELETE FROM passages WHERE id < 500"
        )
    assert catalog.room_to_erase() > 0
    catalog.erase_deleted()
    assert (min(in_files(tmp_path)), catalog.room_to_erase()) == (500, 0)
