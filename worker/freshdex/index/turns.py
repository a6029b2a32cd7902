"""Taking turns at the embedded engine, which admits one process at a time.

A shard cannot stay open beside a writer, since even closing one writes to its files. So a process
that searches keeps its turn between queries, and gives it up as soon as another asks.

    lock     held for a turn
    queue    held by the process that is next. It tells the holder, and keeps it from jumping in
"""

import atexit
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

WAIT_SECONDS = 60.0
# A process that is suspended cannot give way, so an idle one does not keep its turn for ever.
KEPT_SECONDS = 120.0
_POLL_SECONDS = 0.005
_WATCH_SECONDS = 0.02


class Turns:
    """Raises filelock's `Timeout` after a long wait. `on_end` is called before a turn ends."""

    def __init__(self, folder: Path, on_end: Callable[[], None]) -> None:
        self._folder = folder
        self._on_end = on_end
        self._threads = threading.RLock()
        self._lock = FileLock(folder / "lock", thread_local=False)
        self._depth = 0
        self._inode: int | None = None  # of the lock, during a turn
        self._kept_until = 0.0

    @contextmanager
    def turn(self, *, keep: bool = False) -> Iterator[None]:
        if not self._threads.acquire(timeout=WAIT_SECONDS):
            raise Timeout(self._lock.lock_file)
        self._depth += 1
        try:
            if self._depth == 1:
                self._begin()
            yield
            if keep:
                self._keep()
        except BaseException:
            self._kept_until = 0  # whatever is open may be at fault
            raise
        finally:
            self._depth -= 1
            try:
                if not self._depth and time.monotonic() >= self._kept_until:
                    self._end()
            finally:
                self._threads.release()

    def give_up(self) -> None:
        """End a turn that was only being kept."""
        with self._threads:
            self._kept_until = 0
            if not self._depth:
                self._end()

    def _begin(self) -> None:
        if self._inode and self._must_give_way():
            self._end()
        if not self._inode:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._queue().acquire(WAIT_SECONDS, _POLL_SECONDS):
                self._lock.acquire(WAIT_SECONDS, _POLL_SECONDS)
            self._inode = Path(self._lock.lock_file).stat().st_ino

    def _end(self) -> None:
        if self._inode:
            self._inode, self._kept_until = None, 0
            try:
                self._on_end()
            finally:
                self._lock.release()

    def _keep(self) -> None:
        self._kept_until = time.monotonic() + KEPT_SECONDS
        if self not in _watched:
            _watched.add(self)
            threading.Thread(target=self._watch, name="freshdex-index", daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._threads:
                if time.monotonic() >= self._kept_until or self._must_give_way():
                    _watched.remove(self)
                    return self._end()

    def _must_give_way(self) -> bool:
        """Whether another process waits, or the folder was deleted or replaced meanwhile."""
        with suppress(OSError):  # which a `Timeout` is too
            if Path(self._lock.lock_file).stat().st_ino == self._inode:
                with self._queue().acquire(blocking=False):
                    return False
        return True

    def _queue(self) -> FileLock:
        return FileLock(self._folder / "queue")


_watched: set[Turns] = set()


def _give_up_all() -> None:
    for turns in list(_watched):
        turns.give_up()


atexit.register(_give_up_all)
# A child would get the open shards without the thread that gives them up.
os.register_at_fork(before=_give_up_all, after_in_child=_watched.clear)
