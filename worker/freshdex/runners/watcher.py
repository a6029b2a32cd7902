"""Watches folders and repositories for changes, alongside a long-running runner.

Scans are the truth. A file event only brings the next scan forward or, for an edit, has that one
file read at once, whatever the folder's size.
"""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from freshdex import log
from freshdex.catalog.sources import sources, trees
from freshdex.clean.formats import media_type_of
from freshdex.operations.trees.forgotten import ForgottenFiles
from freshdex.operations.trees.layout import Layout, record_of
from freshdex.operations.trees.machines import Machine
from freshdex.operations.trees.reading import read_edits
from freshdex.operations.trees.submission import left_out_of_folders, read
from freshdex.runners.outages import OutageLog
from freshdex.runners.watched_folders import Surroundings, WatchedFolder, advance, surroundings
from freshdex.runtime import Runtime
from freshdex.trees import folder
from freshdex.trees.file_events import FileEvents
from freshdex.trees.snapshot import Snapshot
from freshdex_producers.trees import Tree, trees_of

_POLL_SECONDS = 1
_REST_FACTOR = 20  # pause this many times a scan's duration, to use a twentieth of a core
_HURRIED_REST_FACTOR = 3  # when there is known to be something to find
_NOTE_CHECKED_SECONDS = 60


@contextmanager
def watching_trees(runtime: Runtime, *, beside_folders: bool) -> Iterator[None]:
    """Watch folders and repositories on separate threads, so a slow repository delays nothing."""
    stop = threading.Event()
    watcher = TreeWatcher(runtime, beside_folders=beside_folders)

    def repeat(turn: Callable[[], object]) -> None:
        outages = OutageLog()
        while not stop.is_set():
            pause = _POLL_SECONDS
            try:
                with outages.survived():
                    turn()
                    pause = 0
            except Exception:
                log.exception("unexpected error")
                pause = 60
            stop.wait(pause)

    def watch_folders() -> None:
        with closing(FileEvents(stop)) as events:
            repeat(partial(_scan_and_listen, watcher, events, stop))

    def scan_repositories() -> None:
        stop.wait(max(_POLL_SECONDS, _REST_FACTOR * watcher.scan_repositories()))

    folders = threading.Thread(target=watch_folders, daemon=True)
    folders.start()
    threading.Thread(target=repeat, args=[scan_repositories], daemon=True).start()
    try:
        yield
    finally:
        stop.set()
        folders.join(_POLL_SECONDS)  # Python must not end while a thread waits for events


def _scan_and_listen(watcher: "TreeWatcher", events: FileEvents, stop: threading.Event) -> None:
    """Scan the folders, and act on their events until the next scan is due."""
    took, ended = watcher.scan_folders(), time.monotonic()
    if (folders := watcher.folders_to_follow()) is not None:
        events.follow(folders)
    while not stop.is_set():
        factor = _HURRIED_REST_FACTOR if watcher.is_hurried else _REST_FACTOR
        if time.monotonic() >= ended + max(_POLL_SECONDS, factor * took):
            return
        watcher.take_events(events.wait())


class TreeWatcher:
    """Scans the trees. Unless `beside_folders`, a missing folder is taken as not mounted here."""

    def __init__(self, runtime: Runtime, *, beside_folders: bool) -> None:
        self.is_hurried = False  # whether the next scan should come soon
        self._runtime = runtime
        self._beside_folders = beside_folders
        self._folders: dict[str, WatchedFolder] = {}  # by the tree's URL
        self._followers: dict[str, list[str]] = {}  # those URLs, by a folder whose events matter
        self._has_read = False  # since the folders were last followed anew
        self._noted_at = time.monotonic()
        self._unseen: set[str] = set()
        self._narrowed = [spec.name for spec in runtime.settings.sources]

    def scan_folders(self) -> float:
        """Read the folders that have changed. Returns the seconds that the scan itself took."""
        started = time.monotonic()
        chosen = [tree for tree, _ in self._trees() if isinstance(tree.place, str)]
        without = left_out_of_folders(self._runtime) if chosen else folder.LeftOut()
        folders = {tree.url: self._scan(tree, without) for tree in chosen}
        walked = {url: each.snapshot for url, (each, is_due) in folders.items() if is_due}
        took = time.monotonic() - started
        if walked or self._narrowed:
            changed = [tree for tree in chosen if tree.url in walked]
            unsettled = {url for url, (each, _) in folders.items() if not each.state.is_settled}
            read(self._runtime, None, changed, self._narrowed, walked=walked, unsettled=unsettled)
        for each in (folders[url][0] for url in walked):
            with self._runtime.catalog.read() as tx:
                inputs = record_of(tx, each.tree.url).inputs
            each.around = surroundings(each.tree, each.snapshot, inputs)
        self._folders, self._narrowed = {url: each for url, (each, _) in folders.items()}, []
        self._has_read |= bool(walked)
        self.is_hurried = any(each.state.is_waiting for each in self._folders.values())
        self._note_checked()
        return took

    def folders_to_follow(self) -> list[str] | None:
        """Return the folders whose events matter, or None if those that are followed will do.

        After any reading they are followed anew, since another folder may have taken one's name.
        """
        followers = defaultdict(list)
        for url, each in self._folders.items():
            for path in each.folders():
                followers[path].append(url)
        if followers == self._followers and not self._has_read:
            return None
        self._followers, self._has_read = followers, False
        self.is_hurried = True  # for what changes before the events begin
        return list(followers)

    def take_events(self, paths: Iterable[str]) -> None:
        """Read the edited files among these paths, and hurry the next scan for other changes."""
        by_tree = defaultdict(set)
        for path in paths:
            for place in (path, os.path.split(path)[0]):
                for url in self._followers.get(place, ()):
                    by_tree[url].add(path)
        for url, its_paths in by_tree.items():
            each = self._folders[url]
            if edits := each.note_events(its_paths):
                each.snapshot.files.update(edits)
                if read_edits(self._runtime, each.tree, each.snapshot, list(edits)):
                    each.note_read(edits)
                else:
                    each.needs_scan = True
            self.is_hurried |= each.needs_scan

    def _scan(self, tree: Tree, without: folder.LeftOut) -> tuple[WatchedFolder, bool]:
        """List a folder. Return what is then known of it, and whether to read it now."""
        last, found = self._folders.get(tree.url), folder.walk(str(tree.place), without)
        documents = {path: stamp for path, stamp in found.files.items() if media_type_of(path)}
        state, is_due = advance(last.state if last else None, documents)
        waiting = documents.keys() - state.read.keys()
        files = {path: stamp for path, stamp in found.files.items() if path not in waiting}
        found = replace(found, files=files)
        is_due = is_due or (state.is_settled and self._has_new_inputs(tree, found))
        return WatchedFolder(tree, found, state, last.around if last else Surroundings()), is_due

    def _note_checked(self) -> None:
        """Record now and then that the folders' files are as they were read."""
        if self._folders and time.monotonic() >= self._noted_at + _NOTE_CHECKED_SECONDS:
            settled = [url for url, each in self._folders.items() if each.state.is_settled]
            with self._runtime.catalog.write(durable=False) as tx:
                trees.note_checked(tx, settled)
            self._noted_at = time.monotonic()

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
