"""Where and when each folder and repository was last read. Each has a row in `pages` too."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.schema import deliveries, forgotten_files, pages, run_pages, trees
from freshdex.catalog.sources.deliveries import DELETED
from freshdex.reasons import Reason

_BEFORE_ID = "/"


class Reading(NamedTuple):
    page_id: int
    source_id: int
    machine: str  # its host name, and its id after a slash if it has one
    read_at: float
    git_commit: str | None

    @property
    def host(self) -> str:
        return self.machine.partition(_BEFORE_ID)[0]

    @property
    def machine_id(self) -> str | None:
        return self.machine.partition(_BEFORE_ID)[2] or None


def signature(host: str, machine_id: str | None) -> str:
    return f"{host}{_BEFORE_ID}{machine_id}" if machine_id else host


def readings(tx: Tx) -> dict[str, Reading]:
    """Return the last reading of each tree, by the tree's URL."""
    columns = *pages.c["url", "id", "source_id"], *trees.c["machine", "read_at", "git_commit"]
    query = sa.select(*columns).join_from(trees, pages)
    return {url: Reading(*rest) for url, *rest in tx.run(query)}


def note_read(tx: Tx, page_id: int, machine: str) -> None:
    tx.upsert(trees, page_id=page_id, machine=machine, read_at=tx.now)


def note_checked(tx: Tx, urls: Iterable[str]) -> None:
    """Record a good check of these trees, and so of their files, unless they last failed."""
    sound = sa.update(pages).where(pages.c.reason.is_(None)).values(checked_at=tx.now)
    for url in sorted(urls):
        tx.run(sound.where(pages.c.url == url))


def note_commit(tx: Tx, page_id: int, commit: str | None) -> None:
    tx.run(sa.update(trees).where(trees.c.page_id == page_id).values(git_commit=commit))


def edition(tx: Tx, tree_url: str) -> Any:
    query = sa.select(trees.c.edition).join_from(trees, pages)
    return tx.value(query.where(pages.c.url == tree_url))


def note_edition(tx: Tx, page_id: int, record: Any, generator: dict[str, Any] | None) -> None:
    values = {"edition": record, "generator": generator}
    tx.run(sa.update(trees).where(trees.c.page_id == page_id).values(values))


def generators(tx: Tx, run_id: int | None = None) -> dict[str, dict[str, Any]]:
    """Return the generator that was found for each tree, or each of a run's, by the tree's URL."""
    query = sa.select(pages.c.url, trees.c.generator).join_from(trees, pages)
    if run_id:
        query = query.join(run_pages).where(run_pages.c.run_id == run_id)
    return dict(tx.run(query.where(trees.c.generator.is_not(None))).all())


def urls_of_file(tx: Tx, tree_url: str, path: str) -> list[str]:
    """Return the URLs at which a tree's file is present, the live ones first."""
    tree = pages.alias("tree")
    query = sa.select(pages.c.url).join_from(pages, deliveries)
    query = query.join(tree, tree.c.id == pages.c.found_by).where(tree.c.url == tree_url)
    is_present = deliveries.c.reason.is_(None) | deliveries.c.reason.not_in(DELETED)
    query = query.where(deliveries.c.path == path, is_present)
    return tx.values(query.order_by(pages.c.content_hash.is_(None), pages.c.id))


def forgotten_without_path(tx: Tx, tree_id: int) -> dict[str, int]:
    """Return the ids, by URL, of a tree's forgotten pages whose files are not recorded."""
    query = sa.select(pages.c.url, pages.c.id).outerjoin_from(pages, forgotten_files)
    query = query.where(pages.c.found_by == tree_id, pages.c.reason == Reason.FORGOTTEN)
    query = query.where(pages.c.alias_of.is_(None), forgotten_files.c.page_id.is_(None))
    return dict(tx.run(query).all())


def note_paths(tx: Tx, paths: Mapping[int, str]) -> None:
    for page_id, path in paths.items():
        tx.run(sa.update(deliveries).where(deliveries.c.page_id == page_id).values(path=path))
