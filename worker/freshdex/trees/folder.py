"""Lists and reads a local folder. No link is followed, so nothing outside it is ever opened."""

import os
import stat
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from freshdex.errors import PageError
from freshdex.reasons import Reason
from freshdex.trees import gitignore, ignoring
from freshdex.trees.enclosure import Enclosure, Listing
from freshdex.trees.snapshot import Snapshot, is_hidden, too_large
from freshdex_producers.urls import file_url

# A second write within one tick of the file system's clock would leave the same times behind.
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
_AT_REST_NS = 100_000_000
_LEVELS_WITHOUT_REPOSITORY = 3  # as from `content/en/docs` to the project


class LeftOut(NamedTuple):
    """The places that a listing does not enter: real paths, and the URLs of remotes."""

    data: frozenset[str] = frozenset()  # Freshdex's own, which no include may reach either
    approved: frozenset[str] = frozenset()  # those that are trees themselves


def walk(place: str, without: LeftOut = LeftOut()) -> Snapshot:  # noqa: B008  it is immutable
    """List a folder's files. A missing folder has none. The path as named may itself be a link."""
    real = Path(os.path.realpath(place))
    if os.path.isfile(real):  # noqa: PTH113  Path.is_file raises where it may not look
        return Snapshot(
            file_url(place).rpartition("/")[0] + "/",
            lambda paths, limit: _read_each(real.parent, [real.name for _ in paths], limit),
            cache(partial(_enclosure, real.parent, without.data)),
            {Path(place).name: _change_stamp(real.stat())},
        )
    enclosure = cache(partial(_enclosure, real, without.data))
    found = Snapshot(file_url(place).rstrip("/") + "/", partial(_read_each, real), enclosure)
    lister = _Lister(real, real, without.data | without.approved)
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        try:
            listing = lister.list(folder)
        except PageError as error:
            found.unreadable[folder] = error
            continue
        if folder or real.is_dir():
            found.folders[str(real / folder)] = folder
        found.files |= {folder + n: stamp for n, stamp in listing.files.items() if not is_hidden(n)}
        found.links += [folder + name for name in listing.links if not is_hidden(name)]
        waiting += [f"{folder}{name}/" for name in sorted(listing.folders) if not is_hidden(name)]
    return found


class _Lister:
    """Lists the folders at and below `top`, each after its parent."""

    def __init__(self, top: Path, named: Path, left_out: Container[str]) -> None:
        self._top, self._named, self._left_out = top, named, left_out
        self._filters: dict[Path, ignoring.Filter] = {}

    def list(self, folder: str) -> Listing:
        try:
            return self._list(self._top / folder)
        except (FileNotFoundError, NotADirectoryError):
            return Listing()
        except OSError as error:
            raise _unreadable(error) from None

    def _list(self, here: Path) -> Listing:
        with os.scandir(here) as scanning:
            entries = [e for e in scanning if e.name != ".git" and e.path not in self._left_out]
        above = self._filters.get(here.parent) if here != self._top else None
        rules = above.inside(here.name) if above else ignoring.filter_of(here, self._named)
        self._filters[here] = rules
        listing = Listing()
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if not rules.keeps(entry.name, is_folder=is_folder):
                continue
            if is_folder:
                listing.folders.add(entry.name)
            elif entry.is_symlink():
                listing.links.append(entry.name)
            elif entry.is_file():
                with suppress(FileNotFoundError):
                    listing.files[entry.name] = _change_stamp(entry.stat(follow_symlinks=False))
        return listing


def _enclosure(folder: Path, left_out: Container[str]) -> Enclosure:
    """Return the folder's repository or, if it has none, the folders just above it."""
    above = list(takewhile(partial(_may_enclose, folder), folder.parents))
    repository = gitignore.repository_top(folder)
    if repository and repository in (folder, *above):
        top = repository
    else:
        top = [folder, *above[:_LEVELS_WITHOUT_REPOSITORY]][-1]
    prefix = "".join(f"{name}/" for name in folder.relative_to(top).parts)
    lister, read = _Lister(top, folder, left_out), partial(_read_each, top)
    return Enclosure(prefix, lister.list, read, is_repository=top == repository)


def _may_enclose(folder: Path, parent: Path) -> bool:
    """Whether a parent may be the folder's project, and is no place such as home or `/tmp`."""
    try:
        status, owner = parent.stat(), folder.stat().st_uid
    except OSError:
        return False
    home = os.path.realpath(os.path.expanduser("~"))  # noqa: PTH111  Path raises with no home
    is_shared = Path(home).is_relative_to(parent) or bool(status.st_mode & stat.S_ISVTX)
    return status.st_uid == owner and not is_shared and os.access(parent, os.R_OK)


def stamp_at_rest(path: str) -> str | None:
    """Return a file's change stamp, or None if it is no plain file or is still being written."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return _change_stamp(status, _AT_REST_NS) if stat.S_ISREG(status.st_mode) else None


def _change_stamp(status: os.stat_result, least_age_ns: int = _FINE_TICK_NS) -> str | None:
    """Return a file's change stamp, or None if the file changed too recently to trust it."""
    tick = least_age_ns if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
    if abs(time.time_ns() - status.st_ctime_ns) < tick:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"  # ctime cannot be set back


def _read_each(top: Path, paths: Sequence[str], limit: int) -> Iterator[bytes | PageError]:
    for path in paths:
        try:
            yield _read(top, path, limit)
        except OSError as error:
            yield _unreadable(error)


def _read(top: Path, path: str, limit: int) -> bytes | PageError:
    """Read a file, opening its path name by name in case a link or pipe has replaced a part."""
    with ExitStack() as opened:
        handle = os.open(top, os.O_RDONLY)
        opened.callback(os.close, handle)
        for name in path.split("/"):
            handle = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=handle)
            opened.callback(os.close, handle)
        status = os.fstat(handle)
        if not stat.S_ISREG(status.st_mode):
            return PageError(Reason.FILE_UNREADABLE, "It is no longer a file.")
        if status.st_size > limit:
            return too_large(limit)
        with os.fdopen(handle, "rb", closefd=False) as file:
            body = file.read(limit + 1)
    return too_large(limit) if len(body) > limit else body


def _unreadable(error: OSError) -> PageError:
    return PageError(Reason.FILE_UNREADABLE, f"Cannot read {error.filename}: {error.strerror}.")
