"""Detects which files moved in one reading of the trees, and then delivers the deletions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from posixpath import basename
from typing import NamedTuple

from freshdex.catalog.content import captures, versions
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.pages import pages, relations
from freshdex.catalog.sources import deliveries, forgotten_files
from freshdex.catalog.sources.deliveries import KnownFile
from freshdex.catalog.sources.forgotten_files import ForgottenFile
from freshdex.errors import PageError
from freshdex.lifecycle import delivery
from freshdex.lifecycle.similarity import likeness, sketch
from freshdex.operations.trees.similar_files import (
    FEW_FILES,
    SAME_NAME_THRESHOLD,
    NewFiles,
    sketch_of_body,
)
from freshdex.reasons import Reason
from freshdex.runtime import Runtime


class File(NamedTuple):
    url: str
    page_id: int
    body_hash: str | None
    tree_id: int
    path: str


@dataclass
class FileChanges:
    """The files that came and went in all trees of one command, as one may move between trees."""

    delivered: list[File] = field(default_factory=list)  # new, or with other bytes
    vanished: list[File] = field(default_factory=list)
    ceded: list[File] = field(default_factory=list)  # those whose URL another file has taken
    forgotten: list[ForgottenFile] = field(default_factory=list)  # those that vanished


class Successor(NamedTuple):
    page_id: int
    url: str


def files_at(known: Mapping[str, KnownFile], urls: Iterable[str], tree_id: int) -> list[File]:
    """Return the files that were present at these URLs, or whose deletion is still held."""
    found = ((url, known[url]) for url in urls)
    return [
        File(url, last.page_id, last.body_hash, tree_id, last.path or url)
        for url, last in found
        if last.is_present or (last.is_live and last.reason == Reason.GONE)
    ]


def deliver_moves_and_deletions(
    runtime: Runtime, file_changes: FileChanges, run_id: int | None
) -> None:
    """Record the moves and the deletions in one transaction, so that the review sees them all."""
    successors = _successors(runtime, file_changes)
    runtime.catalog.write_retrying(partial(_deliver, file_changes, successors, run_id))


def _deliver(
    file_changes: FileChanges, successors: Mapping[int, Successor], run_id: int | None, tx: Tx
) -> None:
    gone = {file.page_id: file for file in file_changes.vanished}
    _pass_on_history(tx, successors, gone)
    for batch in batches(sorted(gone)):
        # Skip a page that another tree has taken over meanwhile.
        owned = [page for page in pages.lock(tx, batch) if page.found_by == gone[page.id].tree_id]
        changed = []
        for page in owned:
            error = PageError(Reason.GONE, "The file was deleted, or is no longer included.")
            if successor := successors.get(page.id):
                error = PageError(Reason.MOVED, f"It has moved to {successor.url}")
            pages.update(tx, page.id, alias_of=successor.page_id if successor else None)
            if delivery.deliver(tx, page, error):
                changed.append(page.id)
        delivery.announce(tx, changed, run_id)
    for file in file_changes.forgotten:
        forgotten_files.save(tx, file._replace(sketch=None))
    for tree_id in sorted({file.tree_id for file in file_changes.delivered}):
        pages.update(tx, tree_id, changed_at=tx.now)


def _pass_on_history(tx: Tx, successors: Mapping[int, Successor], gone: Mapping[int, File]) -> None:
    """Give each moved file's versions and earlier addresses to its new page."""
    passing = []
    for page_id, successor in successors.items():  # all are read first, since two files may swap
        replacement = None if page_id in gone else deliveries.get(tx, page_id)
        newer = replacement.capture_id if replacement else None
        history = versions.of_file_at(tx, page_id, before_capture=newer)
        passing.append((successor.page_id, history, relations.aliases_of(tx, page_id)))
    for new_id, history, aliases in passing:
        versions.note_move(tx, history, new_id)
        for alias in aliases:
            pages.update(tx, alias, alias_of=None if alias == new_id else new_id)


def _successors(runtime: Runtime, file_changes: FileChanges) -> dict[int, Successor]:
    """Map each moved file's old page id to its new page. An equal name alone is no proof."""
    gone = {file.page_id for file in file_changes.vanished}
    latest = {file.page_id: file for file in file_changes.delivered}
    delivered = [file for key, file in latest.items() if key not in gone]
    sketch_of_new = cache(partial(_sketch_of_delivery, runtime))
    arrived, displaced = _arrived_and_displaced(runtime, delivered, bool(gone), sketch_of_new)

    by_path = {(file.tree_id, file.path): file for file in delivered}
    by_bytes = {file.body_hash: file for file in delivered}
    by_name = {(file.body_hash, basename(file.path)): file for file in delivered}
    found, unexplained = {}, []
    remaining = _bytes_that_remain(runtime, file_changes.vanished)
    readdressed = {f.page_id: f for f in file_changes.ceded if (f.tree_id, f.path) in by_path}
    overwritten = [file for file in displaced if file.page_id not in readdressed]
    for old in (*file_changes.vanished, *readdressed.values(), *overwritten):
        has_left = old.page_id in gone or old.page_id in readdressed
        new = by_path.get((old.tree_id, old.path)) if has_left else None
        if old.body_hash and not new:
            new = by_name.get((old.body_hash, basename(old.path)), by_bytes.get(old.body_hash))
        if new:
            found[old.page_id] = Successor(new.page_id, new.url)
        elif (
            old.page_id in gone
            and old.body_hash in remaining
            and (copy := _earlier_copy(runtime, old, gone))
        ):
            found[old.page_id] = copy
        else:
            unexplained.append(old)

    taken = {successor.page_id for successor in found.values()}
    new_files = NewFiles(((f, f.path) for f in arrived if f.page_id not in taken), sketch_of_new)
    for old in unexplained if new_files else ():
        old_sketch = displaced.get(old) or _sketch_of_live_text(runtime, old)
        if old_sketch and (new := new_files.take_most_similar(old_sketch, old.path)):
            found[old.page_id] = Successor(new.page_id, new.url)
    return {key: successor for key, successor in found.items() if successor.page_id != key}


def _arrived_and_displaced(
    runtime: Runtime,
    delivered: Sequence[File],
    any_gone: bool,
    sketch_of_new: Callable[[File], str | None],
) -> tuple[list[File], dict[File, str]]:
    """Return the delivered files that are new and not edits, and the files that they overwrote.

    Each overwritten file comes with the sketch of its text, since it may have moved too.
    """
    with runtime.catalog.read() as tx:
        earlier = deliveries.replaced_by_last(tx, [file.page_id for file in delivered])
    arrived, displaced = [file for file in delivered if file.page_id not in earlier], {}
    new_bytes = {file.body_hash for file in delivered}
    compare_all = (arrived or any_gone) and len(earlier) <= FEW_FILES
    for file in (file for file in delivered if file.page_id in earlier):
        body_hash, content_hash = earlier[file.page_id]
        if (compare_all or body_hash in new_bytes) and (new := sketch_of_new(file)):
            with runtime.catalog.read() as tx:
                old = sketch(captures.text(tx, content_hash))
            if likeness(old, new) < SAME_NAME_THRESHOLD:
                arrived.append(file)
                displaced[file._replace(body_hash=body_hash)] = old
    return arrived, displaced


def _bytes_that_remain(runtime: Runtime, vanished: Sequence[File]) -> set[str]:
    """Return the hashes of the vanished files' bytes that another page was delivered too."""
    gone = {file.page_id for file in vanished}
    with runtime.catalog.read() as tx:
        holders = deliveries.holders(tx, {file.body_hash for file in vanished if file.body_hash})
    return {body_hash for body_hash, page_id in holders if page_id not in gone}


def _earlier_copy(runtime: Runtime, old: File, gone: set[int]) -> Successor | None:
    """Return a remaining file of the same source with the same bytes, to count as the successor."""
    with runtime.catalog.read() as tx:
        source_id = pages.get(tx, old.page_id).source_id
        copies = deliveries.copies(tx, old.body_hash) if old.body_hash else []
    kept = [copy for copy in copies if copy.source_id == source_id and copy.page_id not in gone]
    kept.sort(key=lambda copy: basename(copy.path or "") != basename(old.path))
    return Successor(kept[0].page_id, kept[0].url) if kept else None


def _sketch_of_live_text(runtime: Runtime, file: File) -> str | None:
    with runtime.catalog.read() as tx:
        content_hash = pages.get(tx, file.page_id).content_hash
        return sketch(captures.text(tx, content_hash)) if content_hash else None


def _sketch_of_delivery(runtime: Runtime, file: File) -> str | None:
    with runtime.catalog.read() as tx:
        last = deliveries.get(tx, file.page_id)
        if not (capture := captures.get(tx, last.capture_id if last else None)):
            return None
        source_id, body = pages.get(tx, file.page_id).source_id, captures.body(tx, capture)
    return sketch_of_body(runtime, source_id, body, capture.content_type, capture.base_url)
