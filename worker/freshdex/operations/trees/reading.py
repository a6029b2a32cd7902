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
from freshdex.clean.formats import format_of, media_type_of
from freshdex.errors import PageError
from freshdex.lifecycle import delivery, transitions
from freshdex.lifecycle.delivery import Content, Route
from freshdex.lifecycle.hashes import recipe_hash
from freshdex.operations.trees.forgotten import ForgottenFiles
from freshdex.operations.trees.moves import File, FileChanges, files_at
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.trees.snapshot import Snapshot
from freshdex_producers import scope
from freshdex_producers.file_addresses import urls_of
from freshdex_producers.links import refresh_target
from freshdex_producers.trees import Tree, trees_of
from freshdex_producers.urls import MAX_URL_LENGTH, quote_path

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
    # A reading that was cut short has not compared what it delivered with the files that went.
    compared_at = row.changed_at or math.inf
    uncompared = [url for url, last in known.items() if (last.delivered_at or 0) > compared_at]
    file_changes.delivered += files_at(known, uncompared, tree_id)
    reading = _Reading(runtime, run_id, tree, tree_id, source, known, named)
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
    skipped: Skipped = field(default_factory=Skipped)
    left_out: set[str] = field(default_factory=set)  # URLs whose files count as deleted

    def deliver_changes(self, snapshot: Snapshot, file_changes: FileChanges) -> PageError | None:
        """Deliver the changed files and note the vanished ones. Returns the tree's own error."""
        known, paths = self.known, self._approved(snapshot)
        changed = [
            url
            for url, path in paths.items()
            if url not in known or not known[url].has_stamp(snapshot.files[path])
        ]
        forgotten = ForgottenFiles(self.runtime, self.source, self.tree, snapshot)
        known_paths = {last.path for last in known.values() if last.is_present}
        file_changes.forgotten += forgotten.find_moved(set(paths.values()) - known_paths)
        claimable = {url: paths[url] for url in self._claimable(changed, paths, forgotten)}
        new_or_changed: set[str] = set()
        for batch in _in_batches(self._read(snapshot, claimable, forgotten)):
            delivered = self.runtime.catalog.write_retrying(partial(self._deliver, batch))
            new_or_changed.update(file.url for file in delivered)
            file_changes.delivered += delivered

        top = self.source.spec.base_url or snapshot.url
        unreadable = tuple(top + quote_path(folder) for folder in snapshot.unreadable)
        absent = {url for url in known.keys() - paths.keys() if not url.startswith(unreadable)}
        absent |= self.left_out & known.keys()
        vanished = {url for url in absent if known[url].is_present}
        file_changes.vanished += files_at(known, absent, self.tree_id)
        self._note_unchanged([known[url] for url in known.keys() - new_or_changed - vanished])
        if not (paths or known or snapshot.unreadable):
            return PageError(Reason.NOT_FOUND, "It is missing, or all its files are left out.")
        return next(iter(snapshot.unreadable.values()), None)

    def _approved(self, snapshot: Snapshot) -> dict[str, str]:
        """Map each approved URL to its path. Under `max_pages`, known files come first."""
        spec = self.source.spec
        urls = urls_of(spec, snapshot.url, sorted([*snapshot.files, *snapshot.links]))
        paths: dict[str, str] = {}
        for path, url in sorted(urls.items(), key=lambda item: item[1] not in self.known):
            if scope.excludes_file(spec, path, url):
                self.skipped.note(Reason.EXCLUDED, path)
            elif path not in snapshot.files:
                self.skipped.note(Reason.SYMLINK, path)
            elif not media_type_of(path):
                self.skipped.note(Reason.UNSUPPORTED_TYPE, path)
            elif len(url) > MAX_URL_LENGTH:
                self.skipped.note(Reason.INVALID_URL, path)
            elif url in paths:
                self.skipped.note(Reason.DUPLICATE, path)
            elif len(paths) == spec.max_pages:
                self.skipped.note(Reason.PAGE_LIMIT, path)
            else:
                paths[url] = path
        return paths

    def _claimable(
        self, urls: Sequence[str], paths: Mapping[str, str], forgotten: ForgottenFiles
    ) -> Iterator[str]:
        """Yield the URLs that are neither forgotten nor held by a tree of higher rank."""
        for batch in batches(urls):
            with self.runtime.catalog.read() as tx:
                found = pages.by_urls(tx, [url for url in batch if url not in self.known])
                refusals = {url: self._refusal(tx, page, paths[url]) for url, page in found.items()}
            for url in batch:
                path = paths[url]
                if self._is_named(path):
                    forgotten.revive(path)
                if forgotten.is_at(path):
                    self._leave_out(Reason.FORGOTTEN, url, path)
                elif refusal := refusals.get(url):
                    self.skipped.note(refusal, path)
                    if refusal == Reason.FORGOTTEN:
                        forgotten.note(found[url].id, path)
                else:
                    yield url

    def _leave_out(self, reason: Reason, url: str, path: str) -> None:
        self.skipped.note(reason, path)
        self.left_out.add(url)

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
        self, snapshot: Snapshot, paths: Mapping[str, str], forgotten: ForgottenFiles
    ) -> Iterator[_ReadFile]:
        """Yield the files to deliver. A non-document such as `secrets.yaml` is never stored."""
        bodies = snapshot.read(list(paths.values()), self.source.fetch.max_bytes)
        for (url, path), body in zip(paths.items(), bodies, strict=True):
            content = self._content(body, path, url, snapshot.commit)
            fault = content.reason if isinstance(content, PageError) else None
            was_there = url in self.known and self.known[url].is_present
            is_named = self._is_named(path)
            if isinstance(body, bytes) and not is_named and forgotten.has_bytes(path, body):
                self._leave_out(Reason.FORGOTTEN, url, path)
            elif isinstance(content, Content) and _is_redirect(content):
                self._leave_out(Reason.MOVED, url, path)
            elif fault == Reason.UNSUPPORTED_TYPE and not was_there:
                self.skipped.note(Reason.UNSUPPORTED_TYPE, path)
            else:
                yield _ReadFile(url, path, content, snapshot.files[path])

    def _content(
        self, body: bytes | PageError, path: str, url: str, commit: str | None
    ) -> Content | PageError:
        if isinstance(body, PageError):
            return body
        media_type, spec = media_type_of(path) or "", self.source.spec
        try:
            format_of(body, media_type, url)
        except PageError as error:
            return error
        file_url = (
            None if spec.url_style in (None, "file") else f"{spec.base_url}{quote_path(path)}"
        )
        return Content(body, media_type, commit, file_url)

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
