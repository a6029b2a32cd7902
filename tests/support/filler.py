"""Rows that make a catalog large, and that no work is due for."""

import time
from dataclasses import asdict
from pathlib import Path

import sqlalchemy as sa

from freshdex.catalog.db import schema
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages
from freshdex.runtime import Runtime
from freshdex.trees.folder import walk
from tests.support.files import write

_PAGES = sa.text("""
    INSERT INTO pages (url, kind, source_id, host_id, created_at, named, listed, chain, state, step,
        due_at, attempts, requested, served, render, revision, watched, changes, failures, held,
        content_hash, capture_id, depth)
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :size)
    SELECT pages.url || 'old/' || n, kind, source_id, host_id, created_at, FALSE, TRUE, 0,
        'indexed', 'rest', created_at + 1e7, 0, 1, 1, FALSE, 1, 0, 0, 0, FALSE, 'hash' || n, 1, 1
    FROM numbers, pages WHERE pages.id = 1
""")
_PUBLICATIONS = sa.text("""
    INSERT INTO publications (page_id, generation_id, published_revision, unwritten)
    SELECT pages.id, generations.id, 1, FALSE FROM pages, generations
    WHERE content_hash LIKE 'hash%'
""")
_SPREAD = sa.text("""
    UPDATE pages SET checked_at = :now - id * 7919 % 864000,
        due_at = :now - 86400 + id * 104729 % 864000
    WHERE content_hash LIKE 'hash%'
""")


def add_resting_pages(tx: Tx, size: int) -> None:
    """Live ones, of the first page's source and on its host."""
    tx.run(_PAGES, size=size)
    tx.run(_PUBLICATIONS)


def spread_times(tx: Tx) -> None:
    """Give the added pages last checks over the past 10 days, and due times around now."""
    tx.run(_SPREAD, now=tx.now)


def add_files(runtime: Runtime, folder: Path, size: int) -> None:
    """Write small files into an ingested folder, and store them as if they had been indexed.

    They have no versions and no points, and share the capture of the folder's first file.
    """
    paths = [f"old/{number // 100}/{number}.md" for number in range(size)]
    write(folder, {path: f"# Filler\n\nThis is {path}.\n" for path in paths})
    while None in (stamps := walk(str(folder)).files).values():
        time.sleep(0.02)
    with runtime.catalog.write() as tx:
        first = pages.find(tx, schema.pages.c.channel == "tree", limit=1)[0]
        row = {**asdict(first), "alias_key": None, "wording_hash": None, "due_at": tx.now + 1e7}
        del row["id"]
        rows = [{**row, "url": (folder / path).as_uri(), "content_hash": path} for path in paths]
        added = sa.insert(schema.pages).returning(schema.pages.c.id, sort_by_parameter_order=True)
        deliveries = [
            {"page_id": key, "capture_id": first.capture_id, "stamp": stamps[path], "path": path}
            for key, path in zip(tx.run(added, rows).scalars(), paths, strict=True)
        ]
        tx.run(sa.insert(schema.deliveries), deliveries)
