"""Lists and reads a folder of a bucket or a shared drive, through the `rclone` program.

Rclone's own config has the credentials. The folder is listed whole, and the files that are wanted
are then copied, a batch at a time, to a temporary folder.
"""

import json
import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from freshdex.errors import PageError
from freshdex.reasons import Reason
from freshdex.trees.enclosure import Enclosure
from freshdex.trees.programs import Program, environment_without
from freshdex.trees.snapshot import Snapshot, is_hidden, too_large
from freshdex_producers.remotes import Remote
from freshdex_producers.urls import quote_path

_OPTIONS = (
    "--ask-password=false",
    "--use-json-log",
    "--retries=1",
    "--low-level-retries=3",
    # A shortcut or a link may lead out of the approved folder.
    "--drive-skip-shortcuts",
    "--sftp-skip-links",
)
# Any option of rclone can be set by a variable. These would hide its errors, garble its output,
# log its keys, or leave files out.
_UNWANTED_VARIABLE = re.compile(
    r"RCLONE_(LOG_\w+|SYSLOG|VERBOSE|QUIET|PROGRESS|STATS\w*|DUMP\w*|DRY_RUN|INTERACTIVE|RC"
    r"|(INCLUDE|EXCLUDE|FILTER|FILES_FROM)\w*|(MIN|MAX)_(AGE|SIZE|DEPTH)|(COPY_)?LINKS)"
)
# With this encoding, a copy's name on disk is the one in the listing.
_TO_DISK = ':local,encoding="Slash,Del,Ctl,Dot":'
_HARMLESS_LEVELS = ("info", "notice", "warning")
_OVER_MAX_TRANSFER = 8  # an exit status
_BATCH_FILES, _BATCH_BYTES = 1000, 256_000_000
_UNKNOWN_SIZE = -1  # as of a Google document, which is exported when it is read
_EXPECTED_BYTES = 2_000_000  # of such a file
_COARSE_TICK_SECONDS = 2
_NO_TIME = ("0001-", "1970-01-01", "1999-12-31", "2000-01-01")  # what stands for an unknown one

Item = Mapping[str, Any]  # one file in the output of `rclone lsjson`


class _Fault(NamedTuple):
    path: str  # of the file or folder that it is about, if any
    message: str


def listed(
    remote: Remote, seconds: float, secrets: Container[str], without: Iterable[str]
) -> Snapshot:
    """List a remote's files, except those below the URLs in `without`.

    If subfolders cannot be listed, the rest is, and the snapshot is unreadable from its top, so
    that nothing counts as deleted.
    """
    rclone = _rclone(seconds, secrets)
    items, faults = _list(rclone, remote)
    if len(items) == 1 and items[0]["Path"] == remote.name and not _is_folder(rclone, remote):
        raise PageError(Reason.MISCONFIGURED, "It is a file. Name its folder, and `include` it.")
    # Most services take `drive:/hr` for `drive:hr`.
    top, *others = (f"{url}/".replace("//", "/") for url in (remote.url, *without))
    left_out = tuple(url.removeprefix(top) for url in others if url.startswith(top) and url != top)
    by_path = defaultdict(list)
    for item in items:
        if not quote_path(item["Path"]).startswith(left_out):
            by_path[item["Path"]].append(item)
    stamps = {path: _change_stamp(alike) for path, alike in by_path.items()}
    read = partial(_read, rclone, remote, by_path)
    return Snapshot(
        f"{remote.url}/",
        read,
        cache(partial(Enclosure.of_stamps, "", stamps, read)),
        {path: stamp for path, stamp in stamps.items() if not any(map(is_hidden, path.split("/")))},
        unreadable={"": _failure(rclone, faults[0])} if faults else {},
    )


def check(remote: Remote, seconds: float, secrets: Container[str]) -> None:
    """Raise `PageError` unless the top of the remote can be listed."""
    rclone = _rclone(seconds, secrets)
    done = rclone.run("lsf", "--max-depth=1", "--", remote.root)
    if faults := _faults(done):
        raise _failure(rclone, faults[0])


def _rclone(seconds: float, secrets: Container[str]) -> Program:
    inherited = environment_without(secrets).items()
    environment = {k: v for k, v in inherited if not _UNWANTED_VARIABLE.fullmatch(k)}
    return Program(["rclone", *_OPTIONS], environment, seconds, Reason.REMOTE_FAILED)


def _list(rclone: Program, remote: Remote) -> tuple[list[Item], list[_Fault]]:
    """Return the files, and the faults of subfolders. Any other fault is raised."""
    features = _json(rclone, rclone.run("backend", "features", "--", remote.root))["Features"]
    # A slow hash means reading every file, and a slow time a request for each.
    hashes = [] if features.get("SlowHash") else ["--hash"]
    cheaply = "--files-only", "--no-mimetype", "--use-server-modtime", *hashes
    done = rclone.run("lsjson", "--recursive", *cheaply, "--", remote.root)
    faults = _faults(done)
    if faults and not faults[0].path:
        raise _failure(rclone, faults[0])
    return _json(rclone, done), faults


def _is_folder(rclone: Program, remote: Remote) -> bool:
    return bool(_json(rclone, rclone.run("lsjson", "--stat", "--", remote.root))["IsDir"])


def _json(rclone: Program, done: CompletedProcess[bytes]) -> Any:
    try:
        return json.loads(done.stdout)
    except ValueError:
        faults = _faults(done) or [_Fault("", "its answer is not JSON")]
        raise _failure(rclone, faults[0]) from None


def _faults(done: CompletedProcess[bytes]) -> list[_Fault]:
    """Return what went wrong in a call. Rclone may log an error and yet exit with 0."""
    faults, last = [], f"exit status {done.returncode}"
    for line in filter(None, done.stderr.decode(errors="replace").split("\n")):
        try:
            entry = json.loads(line)
            last = entry["msg"]
        except (ValueError, TypeError, KeyError):  # its options were refused, or it crashed
            last = line
            continue
        if entry.get("level") not in _HARMLESS_LEVELS:
            is_path = not entry.get("objectType", "").endswith(".Fs")
            faults.append(_Fault(entry.get("object", "") if is_path else "", last))
    return [_Fault("", last)] if done.returncode and not faults else faults


def _failure(rclone: Program, fault: _Fault) -> PageError:
    return rclone.failure(f"{fault.path}: {fault.message}" if fault.path else fault.message)


def _change_stamp(alike: Sequence[Item]) -> str | None:
    """Return the change stamp of the file with one name, or None if none can be trusted."""
    item = alike[0]
    if len(alike) > 1:
        return None
    if hashes := sorted(filter(None, item.get("Hashes", {}).values())):
        return f"{item['Size']} {hashes[0]}"
    modified = item.get("ModTime")
    if not modified or modified.startswith(_NO_TIME):
        return None
    if abs(time.time() - datetime.fromisoformat(modified).timestamp()) < _COARSE_TICK_SECONDS:
        return None  # a second write might leave the same time behind
    return f"{item['Size']} {modified} {item.get('ID', '')}".rstrip()


def _read(
    rclone: Program,
    remote: Remote,
    by_path: Mapping[str, Sequence[Item]],
    paths: Sequence[str],
    limit: int,
) -> Iterator[bytes | PageError]:
    for batch in _batches(by_path, paths, limit):
        refused = {path: error for path in batch if (error := _refusal(by_path[path], limit))}
        sizes = {path: by_path[path][0]["Size"] for path in batch if path not in refused}
        with TemporaryDirectory(prefix="freshdex-rclone-") as scratch:
            errors = refused | _download(rclone, remote, sizes, Path(scratch), limit)
            for path in batch:
                yield errors.get(path) or Path(scratch, path).read_bytes()


def _refusal(alike: Sequence[Item], limit: int) -> PageError | None:
    """Return why a file is not to be downloaded."""
    path = alike[0]["Path"]
    if len(alike) > 1:
        detail = f"{len(alike)} files are named {path}. Rename one, or run `rclone dedupe`."
        return PageError(Reason.REMOTE_FAILED, detail)
    if {"", ".", ".."}.intersection(path.split("/")):
        return PageError(Reason.REMOTE_FAILED, f"{path} has an empty name or dots. Rename it.")
    return too_large(limit) if alike[0]["Size"] > limit else None


def _batches(
    by_path: Mapping[str, Sequence[Item]], paths: Sequence[str], limit: int
) -> Iterator[list[str]]:
    """Split the paths, in order. A disk may not tell `a.md` from `A.md`, so these are parted."""
    batch: dict[str, str] = {}
    total = 0
    for path in paths:
        key = unicodedata.normalize("NFC", path).casefold()
        if key in batch or len(batch) == _BATCH_FILES or total >= _BATCH_BYTES:
            yield list(batch.values())
            batch, total = {}, 0
        batch[key] = path
        size = by_path[path][0]["Size"]
        total += 0 if size > limit else _expected(size, limit)
    if batch:
        yield list(batch.values())


def _expected(size: int, limit: int) -> int:
    return min(_EXPECTED_BYTES, limit) if size == _UNKNOWN_SIZE else size


def _download(
    rclone: Program, remote: Remote, sizes: Mapping[str, int], to: Path, limit: int
) -> dict[str, PageError]:
    """Copy files to a folder, and return the errors of those that cannot be read there.

    The transfer is cut off if it is far more than expected. Its halves are then tried, until the
    file that is too large is alone.
    """
    if not sizes:
        return {}
    spare = sum(sorted(_expected(size, limit) for size in sizes.values())[1:])
    most = 2 * (spare + limit + 1)  # rclone 1.60 counts a file of unknown size twice
    options = "--files-from-raw=-", "--no-check-dest", f"--max-transfer={most}B"
    names = "".join(f"{path}\n" for path in sizes).encode()
    done = rclone.run("copy", *options, "--", remote.root, f"{_TO_DISK}{to}", given=names)
    if done.returncode == _OVER_MAX_TRANSFER:
        if len(sizes) == 1:
            return dict.fromkeys(sizes, too_large(limit))
        missing = [(path, size) for path, size in sizes.items() if _size_of(to / path) is None]
        halves = dict(missing[::2]), dict(missing[1::2])
        errors = {k: v for h in halves for k, v in _download(rclone, remote, h, to, limit).items()}
    else:
        faults = _faults(done)
        errors = {each.path: _failure(rclone, each) for each in faults if each.path in sizes}
        if faults and not any(fault.path for fault in faults):
            raise _failure(rclone, faults[0])
    for path in sizes.keys() - errors.keys():
        if (size := _size_of(to / path)) is None:
            detail = f"{path} has just gone, or its folder is unreadable or has another's name."
            errors[path] = PageError(Reason.REMOTE_FAILED, detail)
        elif size > limit:
            errors[path] = too_large(limit)
    return errors


def _size_of(file: Path) -> int | None:
    with suppress(OSError):
        if file.is_file():
            return file.stat().st_size
    return None
