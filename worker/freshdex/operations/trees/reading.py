"""Reads one tree, and delivers its new and changed files to the catalog."""

import math
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager

from freshdex import log
from freshdex.catalog.crawling import skips
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages, runs
from freshdex.catalog.pages.pages import NewPage, Page
from freshdex.catalog.sources import deliveries, sources, trees
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import Kind
from freshdex.errors import PageError
from freshdex.generators.edition import Entry
from freshdex.lifecycle import transitions
from freshdex.operations.trees.comparison import Comparison
from freshdex.operations.trees.layout import record_of, save_record
from freshdex.operations.trees.moves import FileChanges, deliver_moves_and_deletions, files_at
from freshdex.runtime import Runtime
from freshdex.trees.snapshot import Snapshot
from freshdex_producers.file_addresses import urls_of
from freshdex_producers.trees import Tree


def read_tree(
    runtime: Runtime,
    run_id: int | None,
    tree: Tree,
    file_changes: FileChanges,
    *,
    named: Collection[str],
    scanning: AbstractContextManager[Snapshot],
    machine: str,
) -> None:
    """Deliver a tree's changed files. An unreadable tree fails alone, and keeps its files."""
    with runtime.catalog.write() as tx:
        source = sources.require(tx, tree.source.name)
        row = _begin(tx, tree, source, machine)
        tree_id = row.id
        known = deliveries.of_tree(tx, tree_id)
        record = record_of(tx, tree.url)
    # A reading that was cut short has not compared what it delivered with the files that went.
    compared_at = row.changed_at or math.inf
    uncompared = [url for url, last in known.items() if (last.delivered_at or 0) > compared_at]
    file_changes.delivered += files_at(known, uncompared, tree_id)
    reading = Comparison(runtime, run_id, tree, tree_id, source, known, named, record.model_copy())
    commit = None
    try:
        with scanning as found:
            fault, commit = reading.deliver_changes(found, file_changes), found.commit
    except PageError as error:
        fault = error
    if fault:
        log.warning("failed", url=tree.url, reason=fault.reason, detail=fault.detail)
    with runtime.catalog.write() as tx:
        page = pages.lock_by_url(tx, tree.url)
        if commit:
            trees.note_commit(tx, tree_id, commit)
        if reading.record != record:
            save_record(tx, tree_id, reading.record)
        skips.replace(tx, tree_id, list(reading.skipped.values()))
        if run_id:
            runs.await_pages(tx, run_id, [tree_id], follows=True)
            runs.note_unchanged_files(tx, run_id, tree_id, reading.unchanged)
        if reading.unchanged is not None:  # even if a subfolder has failed
            pages.update(tx, tree_id, checked_at=tx.now)
        transitions.rest_tree(tx, page, fault)


def _begin(tx: Tx, tree: Tree, source: StoredSource, machine: str) -> Page:
    """Return the tree's row, whose `changed_at` is when its files were last compared for moves."""
    new = NewPage(url=tree.url, source_id=source.id, kind=Kind.TREE)
    added = pages.add(tx, [new], host=tree.url)
    page = pages.lock_by_url(tx, tree.url)
    if added:
        transitions.rest_tree(tx, page, None)
    if page.changed_at is None:
        pages.update(tx, page.id, changed_at=tx.now)
    trees.note_read(tx, page.id, machine)
    return page


def read_edits(runtime: Runtime, tree: Tree, snapshot: Snapshot, paths: Sequence[str]) -> bool:
    """Deliver some edited files, and look at no others. Return False if all need to be read.

    That is so in a site, where one file may shape any page, and for a file that is not known here.
    """
    with runtime.catalog.read() as tx:
        source, row = sources.by_name(tx, tree.source.name), pages.by_url(tx, tree.url)
        if not (source and row) or source.paused or source.spec != tree.source:
            return False
        record, urls = record_of(tx, tree.url), urls_of(source.spec, snapshot.url, paths)
        known = deliveries.of_tree(tx, row.id, urls.values())
    placed = {last.path: url for url, last in known.items() if last.is_present}
    if record.edition or record.has_failed or placed != urls:
        return False
    entries = [Entry(path, url, snapshot.files[path]) for path, url in urls.items()]
    comparison = Comparison(runtime, None, tree, row.id, source, known, (), record)
    if not comparison.deliver_edits(snapshot, entries, file_changes := FileChanges()):
        return False
    deliver_moves_and_deletions(runtime, file_changes, None)  # two files may have swapped
    return True
