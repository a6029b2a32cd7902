"""The system's file events. They are only hints: some get lost, and a network disk gives none."""

import threading
from collections.abc import Generator, Iterable

from freshdex import log

_QUIET_MS = 150  # after the last of some events, before they are reported
_LONGEST_WAIT_MS = 250


class FileEvents:
    """Reports the paths that change directly in some folders.

    Subfolders are not entered, so a link or an ignored `node_modules` uses none of the system's
    limited watches.
    """

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._events: Generator[set[str]] | None = None
        self._has_warned = False

    def follow(self, folders: Iterable[str]) -> None:
        """Follow these folders and no others, from the next `wait` on."""
        self.close()
        if paths := sorted(folders):
            self._events = self._watch(paths)

    def wait(self) -> set[str]:
        """Return the paths that have changed, or none after a short while."""
        if self._events and (paths := next(self._events, None)) is not None:
            return paths
        self._stop.wait(_LONGEST_WAIT_MS / 1000)
        return set()

    def close(self) -> None:
        if self._events:
            self._events.close()
        self._events = None

    def _watch(self, folders: list[str]) -> Generator[set[str]]:
        import watchfiles

        try:
            for changes in watchfiles.watch(
                *folders,
                watch_filter=None,
                recursive=False,
                force_polling=False,
                ignore_permission_denied=True,
                debounce=_LONGEST_WAIT_MS,
                step=_QUIET_MS,
                rust_timeout=_LONGEST_WAIT_MS,
                yield_on_timeout=True,
                stop_event=self._stop,
            ):
                yield {path for _, path in changes}
        except (OSError, RuntimeError, UnicodeError) as error:  # the last two: a name is not UTF-8
            if not (self._has_warned or isinstance(error, FileNotFoundError)):
                self._has_warned = True
                log.warning("no file events, so changes wait for a scan", detail=str(error))
