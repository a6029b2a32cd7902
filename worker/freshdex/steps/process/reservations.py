"""Reserve texts for one thread, so that the chunks which pages share are embedded only once."""

import threading
import time
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager

_LONGEST_WAIT_SECONDS = 60  # after which a text is better embedded twice

_guard = threading.Lock()
_holders: "dict[str, threading.RLock]" = {}  # by vector key, a lock that its thread holds


@contextmanager
def reserving(keys: Set[str]) -> Iterator[tuple[Set[str], Callable[[float], None]]]:
    """Reserve the keys that are free, and yield them.

    The function that comes with them waits for the other keys' threads, until a deadline at most.
    Call it after the block, or two threads could wait for each other.
    """
    lock = threading.RLock()
    with lock:
        with _guard:
            others = {_holders[key] for key in keys if key in _holders}
            own = {key for key in keys if key not in _holders}
            _holders.update(dict.fromkeys(own, lock))

        def wait_for_others(deadline: float) -> None:
            deadline = min(deadline, time.monotonic() + _LONGEST_WAIT_SECONDS)
            for other in others:
                if other.acquire(timeout=max(deadline - time.monotonic(), 0)):
                    other.release()

        try:
            yield own, wait_for_others
        finally:
            with _guard:
                for key in own:
                    del _holders[key]
