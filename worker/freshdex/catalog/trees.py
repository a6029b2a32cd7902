"""Where and when each folder and repository was last read. Each has a row in `pages` too."""

from typing import NamedTuple

import sqlalchemy as sa

from freshdex.catalog.database import Tx
from freshdex.catalog.schema import pages, trees


class Reading(NamedTuple):
    page_id: int
    source_id: int
    machine: str
    read_at: float
    git_commit: str | None


def readings(tx: Tx) -> dict[str, Reading]:
    """By the tree's URL."""
    query = sa.select(
        pages.c.url, pages.c.id, pages.c.source_id, trees.c.machine, trees.c.read_at
    ).add_columns(trees.c.git_commit)
    return {url: Reading(*rest) for url, *rest in tx.run(query.join_from(trees, pages))}


def note_read(tx: Tx, page_id: int, machine: str) -> None:
    tx.upsert(trees, page_id=page_id, machine=machine, read_at=tx.now)


def note_commit(tx: Tx, page_id: int, commit: str | None) -> None:
    tx.run(sa.update(trees).where(trees.c.page_id == page_id).values(git_commit=commit))
