"""Watches folders and repositories for changes, alongside a long-running runner.

An edit is read at once. A new file waits for a second scan, by which time a temporary one is gone.
While known files are vanishing or coming back, a checkout may be under way: deletions wait for it
to end, and new files wait with them, so that a move is recognised.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from freshdex import log
from freshdex.catalog.sources import sources, trees
from freshdex.clean.formats import media_type_of
from freshdex.operations.trees.forgotten import ForgottenFiles
from freshdex.operations.trees.layout import Layout, record_of
from freshdex.operations.trees.machines import Machine
from freshdex.operations.trees.submission import left_out_of_folders, read
from freshdex.runners.outages import OutageLog
from freshdex.runtime import Runtime
from freshdex.trees import folder
from freshdex.trees.snapshot import Snapshot
from freshdex_producers.trees import Tree, trees_of

_POLL_SECONDS = 1
_REST_FACTOR = 20  # pause this many times a scan's duration, to use a twentieth of a core


@contextmanager
def watching_trees(runtime: Runtime, *, beside_folders: bool) -> Iterator[None]:
    """Scan folders and repositories on separate threads, so a slow repository delays nothing."""
    stop = threading.Event()
    watcher = TreeWatcher(runtime, beside_folders=beside_folders)

    def repeat(scan: Callable[[], float]) -> None:
        outages, pause = OutageLog(), 0.0
        while not stop.wait(pause):
            pause = _POLL_SECONDS
            try:
                with outages.survived():
                    pause = max(pause, _REST_FACTOR * scan())
            except Exception:
                log.exception("unexpected error")
                pause = 60

    for scan in (watcher.scan_folders, watcher.scan_repositories):
        threading.Thread(target=repeat, args=[scan], daemon=True).start()
    try:
        yield
    finally:
        stop.set()


class TreeWatcher:
    """Scans the trees. Unless `beside_folders`, a missing folder is taken as not mounted here."""

    def __init__(self, runtime: Runtime, *, beside_folders: bool) -> None:
        self._runtime = runtime
        self._beside_folders = beside_folders
        self._states: dict[str, FolderState] = {}
        self._unseen: set[str] = set()
        self._narrowed = [spec.name for spec in runtime.settings.sources]

    def scan_folders(self) -> float:
        """Read the folders that have changed. Returns the seconds that the scan itself took."""
        started = time.monotonic()
        folders = [tree for tree, _ in self._trees() if isinstance(tree.place, str)]
        without = left_out_of_folders(self._runtime) if folders else folder.LeftOut()
        states, walked = {}, {}
        for tree in folders:
            found = folder.walk(str(tree.place), without)
            documents = {path: stamp for path, stamp in found.files.items() if media_type_of(path)}
            states[tree.url], is_due = advance(self._states.get(tree.url), documents)
            waiting = documents.keys() - states[tree.url].read.keys()
            files = {path: stamp for path, stamp in found.files.items() if path not in waiting}
            found = replace(found, files=files)
            if is_due or (states[tree.url].is_settled and self._has_new_inputs(tree, found)):
                walked[tree.url] = found
        took = time.monotonic() - started
        if walked or self._narrowed:
            changed = [tree for tree in folders if tree.url in walked]
            unsettled = {url for url, state in states.items() if not state.is_settled}
            read(self._runtime, None, changed, self._narrowed, walked=walked, unsettled=unsettled)
        self._states, self._narrowed = states, []
        return took

    def _has_new_inputs(self, tree: Tree, snapshot: Snapshot) -> bool:
        """Say whether a config or an included file has changed, or a page's date has come."""
        with self._runtime.catalog.read() as tx:
            record = record_of(tx, tree.url)
            source = sources.require(tx, tree.source.name)
        if not (record.inputs.files and snapshot.files):
            return False
        forgotten = ForgottenFiles(self._runtime, source, tree, snapshot)
        return Layout(self._runtime, tree, source, record, snapshot, forgotten).is_outdated()

    def scan_repositories(self) -> float:
        started = time.monotonic()
        due = [tree for tree, is_due in self._trees() if is_due and not isinstance(tree.place, str)]
        took = time.monotonic() - started
        if due:
            read(self._runtime, None, due)
        return took

    def _trees(self) -> Iterator[tuple[Tree, bool]]:
        """Yield each tree to read on this machine, and whether its `min_interval` has passed."""
        with self._runtime.catalog.read() as tx:
            readings, now = trees.readings(tx), tx.now
            active = [source.spec for source in sources.with_trees(tx) if not source.paused]
        machine = Machine.of(self._runtime.settings)
        for tree in (tree for spec in active for tree in trees_of(spec)):
            last = readings.get(tree.url)
            if machine.may_read(tree, last) and self._can_see(tree):
                yield tree, last is None or now >= last.read_at + tree.source.min_interval

    def _can_see(self, tree: Tree) -> bool:
        if self._beside_folders or tree.path is None or os.path.exists(tree.path):  # noqa: PTH110
            self._unseen.discard(tree.url)
            return True
        if tree.url not in self._unseen:
            self._unseen.add(tree.url)
            detail = "It is not on this disk. Run `freshdex enqueue` where it is."
            log.warning("not read", url=tree.location, detail=detail)
        return False


Stamps = Mapping[str, str | None]  # change stamps by path, as in `Snapshot.files`

_QUIET_SCANS = 2


class FolderState(NamedTuple):
    read: Stamps  # the files as they were last read
    seen: Stamps  # and as the last scan found them
    # Each file that went (False) or came back (True) since the folder was last settled. Doing so
    # again counts for nothing, so that a file that flickers cannot keep the folder unsettled.
    flips: frozenset[tuple[str, bool]] = frozenset()
    quiet_scans: int = 0

    @property
    def is_settled(self) -> bool:
        return not self.flips


def advance(last: FolderState | None, files: Stamps) -> tuple[FolderState, bool]:
    """Return a folder's state after a scan that found `files`, and whether to read it now."""
    if last is None:
        return FolderState(files, files), True
    toggled = (files.keys() ^ last.seen.keys()) & last.read.keys()
    flips = last.flips | {(path, path in files) for path in toggled}
    quiet_scans = last.quiet_scans + 1 if flips == last.flips else 0
    if flips and quiet_scans < _QUIET_SCANS:
        read = {path: files.get(path, stamp) for path, stamp in last.read.items()}
        state = FolderState(read, files, flips, quiet_scans)
    else:
        read = {path: files[path] for path in files if path in last.read or path in last.seen}
        state = FolderState(read, files)
    is_unsure = any(stamp is None and path in files for path, stamp in read.items())
    return state, read != last.read or is_unsure or (state.is_settled and not last.is_settled)
