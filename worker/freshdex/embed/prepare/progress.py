"""Progress reports, from the process that prepares a model to the one that waits for it."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from freshdex import log

_MARK = "progress: "  # libraries print too
_DOWNLOAD_SECONDS = 5.0


def report(message: str) -> None:
    print(f"\n{_MARK}{message}", flush=True)


def relay(output: Iterable[bytes]) -> str:
    """Log the reports in a process's output as they come, and return its last other line."""
    last = ""
    for raw in output:
        line = raw.decode(errors="replace").strip()
        if line.startswith(_MARK):
            log.info(line.removeprefix(_MARK))
        else:
            last = line or last
    return last


@contextmanager
def reporting_download(folder: Path) -> Iterator[None]:
    """Report the size of the files in `folder` every few seconds in which it has grown."""
    done = threading.Event()

    def watch(reported: int) -> None:
        while not done.wait(_DOWNLOAD_SECONDS):
            if (size := _megabytes(folder)) > reported:
                report(f"Downloaded {size:,} MB of the model")
                reported = size

    watcher = threading.Thread(target=watch, args=[_megabytes(folder)], daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _megabytes(folder: Path) -> int:
    size = 0
    for file in folder.glob("*"):
        with suppress(FileNotFoundError):  # renamed, now that it is complete
            size += file.stat().st_size
    return size // 10**6
