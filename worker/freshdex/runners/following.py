"""Following folders and repositories, beside a runner that keeps to the schedule."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from freshdex import log
from freshdex.catalog import sources, trees
from freshdex.operations.trees import is_read_here, left_out_of_folders, read
from freshdex.runners.outages import OutageLog
from freshdex.runtime import Runtime
from freshdex.trees import folder
from freshdex_producers.trees import Tree, trees_of

_POLL_SECONDS = 1
_REST = 20  # times as long as a look took, so that a huge folder takes a twentieth of a core


class _Look(NamedTuple):
    files: dict[str, str | None]
    is_read: bool


@contextmanager
def following(runtime: Runtime, *, beside_folders: bool) -> Iterator[None]:
    """On threads of their own, so that a slow repository holds up no folder and no page."""
    stop = threading.Event()
    follower = Follower(runtime, beside_folders=beside_folders)

    def keep(look: Callable[[], float]) -> None:
        outages, pause = OutageLog(), 0.0
        while not stop.wait(pause):
            pause = _POLL_SECONDS
            try:
                with outages.survived():
                    pause = max(pause, _REST * look())
            except Exception:
                log.exception("unexpected error")
                pause = 60

    for look in (follower.look_at_folders, follower.look_at_repositories):
        threading.Thread(target=keep, args=[look], daemon=True).start()
    try:
        yield
    finally:
        stop.set()


class Follower:
    """Unless it runs `beside_folders`, one that is missing may just not be mounted here."""

    def __init__(self, runtime: Runtime, *, beside_folders: bool) -> None:
        self._runtime = runtime
        self._beside_folders = beside_folders
        self._last: dict[str, _Look] = {}
        self._unseen: set[str] = set()
        self._narrowed = [spec.name for spec in runtime.settings.sources]

    def look_at_folders(self) -> float:
        """Returns how long it took to find out what had changed."""
        started = time.monotonic()
        folders = [tree for tree, _ in self._trees() if isinstance(tree.place, str)]
        without = left_out_of_folders(self._runtime) if folders else []
        looks = {tree.url: self._look(tree, without) for tree in folders}
        changed = [tree for tree in folders if looks[tree.url][1]]
        took = time.monotonic() - started
        if changed or self._narrowed:
            read(self._runtime, None, changed, self._narrowed)
        self._last, self._narrowed = {url: look for url, (look, _) in looks.items()}, []
        return took

    def look_at_repositories(self) -> float:
        started = time.monotonic()
        due = [tree for tree, is_due in self._trees() if is_due and not isinstance(tree.place, str)]
        took = time.monotonic() - started
        if due:
            read(self._runtime, None, due)
        return took

    def _look(self, tree: Tree, without: list[str]) -> tuple[_Look, bool]:
        """With whether to read it now. While files are vanishing, a checkout may be under way."""
        files = folder.walk(str(tree.place), without).files
        last = self._last.get(tree.url, _Look({}, False))
        if last.files.keys() - files.keys():
            return _Look(files, False), False
        return _Look(files, True), last != (files, True) or None in files.values()

    def _trees(self) -> Iterator[tuple[Tree, bool]]:
        """Those to be read here, each with whether its source's `min_interval` has passed."""
        with self._runtime.catalog.read() as tx:
            readings, now = trees.readings(tx), tx.now
            active = [source.spec for source in sources.with_trees(tx) if not source.paused]
        for tree in (tree for spec in active for tree in trees_of(spec)):
            last = readings.get(tree.url)
            if is_read_here(self._runtime, tree, last) and self._can_see(tree):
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
