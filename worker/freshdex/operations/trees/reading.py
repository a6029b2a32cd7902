"""Reads one tree, and delivers its new and changed files to the catalog."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from freshdex import log
from freshdex.catalog.content.blobs import digest
from freshdex.catalog.crawling import skips
from freshdex.catalog.crawling.skips import Skipped
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.pages import pages, runs
from freshdex.catalog.pages.pages import NewPage, Page
from freshdex.catalog.sources import deliveries, sources, trees
from freshdex.catalog.sources.deliveries import DELETED, KnownFile
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import Channel, Kind
from freshdex.clean.formats import generator_of
from freshdex.errors import PageError
from freshdex.generators.edition import Entry
from freshdex.lifecycle import delivery, transitions
from freshdex.lifecycle.delivery import Content, Route
from freshdex.lifecycle.hashes import recipe_hash
from freshdex.operations.trees.forgotten import ForgottenFiles
from freshdex.operations.trees.layout import Layout, Record, record_of, save_record
from freshdex.operations.trees.moves import File, FileChanges, files_at
from freshdex.operations.trees.selection import approved
from freshdex.operations.trees.unrecorded_paths import with_paths
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.trees.snapshot import Snapshot
from freshdex_producers.links import refresh_target
from freshdex_producers.trees import Tree, trees_of

_BYTES_PER_WRITE = 32_000_000
_FILES_PER_WRITE = 500


class _ReadFile(NamedTuple):
    url: str
    path: str
    content: Content | PageError
    stamp: str | None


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
    reading = _Reading(runtime, run_id, tree, tree_id, source, known, named, record.model_copy())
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


@dataclass
class _Reading:
    runtime: Runtime
    run_id: int | None
    tree: Tree
    tree_id: int
    source: StoredSource
    known: Mapping[str, KnownFile]
    named: Collection[str]  # the paths that the operator wrote
    record: Record
    skipped: Skipped = field(default_factory=Skipped)
    left_out: set[str] = field(default_factory=set)  # URLs whose files count as deleted

    def deliver_changes(self, snapshot: Snapshot, file_changes: FileChanges) -> PageError | None:
        """Deliver the changed files and note the vanished ones. Returns the tree's own error."""
        forgotten = ForgottenFiles(self.runtime, self.source, self.tree, snapshot)
        known = self.known = with_paths(self.runtime, self.tree_id, snapshot, self.known, forgotten)
        layout, entries = self._lay_out(snapshot, forgotten, file_changes)
        changed = [
            entry
            for url, entry in entries.items()
            if url not in known
            or not (known[url].has_stamp(entry.stamp) and known[url].path == entry.path)
            or forgotten.covers(entry.path)
        ]
        claimable = list(self._claimable(layout, changed, forgotten))
        new_or_changed: set[str] = set()
        for batch in _in_batches(self._read(layout, claimable, forgotten)):
            delivered = self.runtime.catalog.write_retrying(partial(self._deliver, batch))
            new_or_changed.update(file.url for file in delivered)
            file_changes.delivered += delivered

        unreadable = tuple(snapshot.unreadable)
        absent = {
            u
            for u in known.keys() - entries.keys()
            if not (known[u].path or "").startswith(unreadable)
        }
        absent |= self.left_out & known.keys()
        vanished = {url for url in absent if known[url].is_present}
        file_changes.vanished += files_at(known, absent, self.tree_id)
        ceded = [
            url for url in new_or_changed & known.keys() if known[url].path != entries[url].path
        ]
        file_changes.ceded += files_at(known, ceded, self.tree_id)
        self._note_unchanged([known[url] for url in known.keys() - new_or_changed - vanished])
        if not (entries or known or snapshot.unreadable):
            return PageError(Reason.NOT_FOUND, "It is missing, or all its files are left out.")
        return next(iter(snapshot.unreadable.values()), None)

    def _lay_out(
        self, snapshot: Snapshot, forgotten: ForgottenFiles, file_changes: FileChanges
    ) -> tuple[Layout, dict[str, Entry]]:
        """Return the tree's layout and its approved entries, with the forgotten files followed."""
        layout = Layout(self.runtime, self.tree, self.source, self.record, snapshot, forgotten)
        entries, self.skipped = approved(layout, self.source.spec, snapshot, self.known)
        before = forgotten.identities()
        paths = {entry.path for entry in entries.values()}
        known_paths = {last.path for last in self.known.values() if last.is_present}
        file_changes.forgotten += forgotten.find_moved(paths - known_paths)
        for path in filter(self._is_named, filter(forgotten.covers, paths)):
            forgotten.revive(path)
        if forgotten.identities() != before:  # a page may include one of them
            entries, self.skipped = approved(layout, self.source.spec, snapshot, self.known)
        return layout, entries

    def _claimable(
        self, layout: Layout, entries: Sequence[Entry], forgotten: ForgottenFiles
    ) -> Iterator[Entry]:
        """Yield the entries that are neither forgotten nor held by a tree of higher rank."""
        for batch in batches(entries):
            paths = {entry.url: entry.path for entry in batch}
            with self.runtime.catalog.read() as tx:
                found = pages.by_urls(tx, [url for url in paths if url not in self.known])
                refusals = {
                    url: Reason.DUPLICATE
                    if layout.must_leave(tx, page)
                    else self._refusal(tx, page, paths[url])
                    for url, page in found.items()
                }
            for entry in batch:
                if forgotten.is_at(entry.path):
                    self._leave_out(Reason.FORGOTTEN, entry)
                elif refusal := refusals.get(entry.url):
                    self.skipped.note(refusal, entry.path)
                    if refusal == Reason.FORGOTTEN:
                        forgotten.note(found[entry.url].id, entry.path)
                else:
                    yield entry

    def _leave_out(self, reason: Reason, entry: Entry) -> None:
        self.skipped.note(reason, entry.path)
        self.left_out.add(entry.url)

    def _refusal(self, tx: Tx, page: Page, path: str) -> Reason | None:
        if delivery.is_barred(page) and not self._may_return(page, path):
            return page.reason
        if page.kind != Kind.PAGE:
            return Reason.DUPLICATE
        if page.channel != Channel.TREE or page.found_by in (None, self.tree_id):
            return None
        holder, given = sources.get(tx, page.source_id), deliveries.get(tx, page.id)
        if not given or given.reason in DELETED or holder.paused == sources.MISSING_FROM_FILE:
            return None
        other = pages.get(tx, page.found_by or 0).url
        outranked = any(t.url == other and t.rank > self.tree.rank for t in trees_of(holder.spec))
        return Reason.DUPLICATE if outranked else None

    def _may_return(self, page: Page, path: str) -> bool:
        """Whether a barred URL is free again: it was named, or its forgotten file has moved."""
        return self._is_named(path) or (page.channel == Channel.TREE and page.alias_of is not None)

    def _is_named(self, path: str) -> bool:
        if not isinstance(place := self.tree.place, str):
            return False
        return (place if Path(place).is_file() else f"{place}/{path}") in self.named

    def _read(
        self, layout: Layout, entries: Sequence[Entry], forgotten: ForgottenFiles
    ) -> Iterator[_ReadFile]:
        """Yield the files to deliver. A non-document such as `secrets.yaml` is never stored."""
        earlier, self.record.passed_over, wanted = self.record.passed_over, {}, []
        for entry in entries:
            stamp, reason = earlier.get(entry.path, (None, None))
            if reason and stamp == entry.stamp:
                self._pass_over(reason, entry)
            else:
                wanted.append(entry)
        for entry, content in zip(wanted, layout.contents(wanted), strict=True):
            fault = content.reason if isinstance(content, PageError) else None
            was_there = entry.url in self.known and self.known[entry.url].is_present
            if isinstance(content, Content) and self._is_forgotten(entry, content, forgotten):
                self._leave_out(Reason.FORGOTTEN, entry)
            elif isinstance(content, Content) and _is_redirect(content):
                self._pass_over(Reason.MOVED, entry)
            elif fault == Reason.UNSUPPORTED_TYPE and not was_there:
                self._pass_over(Reason.UNSUPPORTED_TYPE, entry)
            else:
                yield _ReadFile(entry.url, entry.path, content, entry.stamp)

    def _is_forgotten(self, entry: Entry, content: Content, forgotten: ForgottenFiles) -> bool:
        if self._is_named(entry.path):
            return False
        is_expanded = bool(generator_of(content.content_type))
        is_same = forgotten.has_bytes(entry.path, content.body)
        return is_same or (is_expanded and forgotten.has_file(entry.path))

    def _pass_over(self, reason: Reason, entry: Entry) -> None:
        self._leave_out(reason, entry)
        if entry.stamp:
            self.record.passed_over[entry.path] = entry.stamp, reason

    def _deliver(self, batch: Sequence[_ReadFile], tx: Tx) -> list[File]:
        """Deliver a batch of files. Returns those that are new or changed."""
        if why := sources.get(tx, self.source.id).paused:  # since the reading began
            raise PageError(Reason.SOURCE_PAUSED, f"{self.source.spec.name} is paused: {why}")
        route, new_or_changed = Route(self.source.id, Channel.TREE, self.tree.url, self.tree_id), []
        for url, path, content, stamp in batch:
            page = delivery.claim(tx, url, route)
            if delivery.is_barred(page) and self._may_return(page, path):
                page = replace(page, reason=None)
                pages.update(tx, page.id, reason=None, detail=None)
            is_taken_over = url not in self.known
            if delivery.deliver(tx, page, content, stamp, path) or is_taken_over:
                body_hash = digest(content.body) if isinstance(content, Content) else None
                new_or_changed.append(File(url, page.id, body_hash, self.tree_id, path))
        delivery.announce(tx, [file.page_id for file in new_or_changed], self.run_id)
        return new_or_changed

    def _note_unchanged(self, unchanged: Sequence[KnownFile]) -> None:
        """Record unchanged files in the run, and queue those that failed or have a new recipe."""
        for batch in batches(each for each in unchanged if each.is_live or each.is_present):
            with self.runtime.catalog.write() as tx:
                recipe = recipe_hash(tx, self.source)
                settled = [each.page_id for each in batch if each.recipe_hash == recipe]
                deliveries.note_checked(tx, settled)
                if self.run_id:
                    runs.note_unchanged(tx, self.run_id, settled)
                    others = [each.page_id for each in batch if each.recipe_hash != recipe]
                    delivery.announce(tx, others, self.run_id)


def _is_redirect(content: Content) -> bool:
    """Whether a file is a redirect stub, as a site generator leaves where a page used to be."""
    return bool(refresh_target(content.body, "https://site.invalid/-", content.content_type))


def _in_batches(read: Iterable[_ReadFile]) -> Iterator[list[_ReadFile]]:
    batch: list[_ReadFile] = []
    size = 0
    for each in read:
        batch.append(each)
        size += len(each.content.body) if isinstance(each.content, Content) else 0
        if size > _BYTES_PER_WRITE or len(batch) == _FILES_PER_WRITE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
