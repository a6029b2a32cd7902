"""Zero the unused space inside a SQLite file's pages, where copies of deleted rows may lie.

`secure_delete` zeroes a row where it stands. But a row that was once moved to another page has
often left a copy in the old one's unused space. SQLite itself removes those only by VACUUM, which
writes the whole file twice. This writes only bytes that SQLite never reads, so it may be
interrupted anywhere. The layout is that of https://www.sqlite.org/fileformat.html.

It runs as a program of its own: a process that closes a file loses all of its locks on that file.
"""

import os
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

# The `user_version` of a file that has had `secure_delete` since it was made or vacuumed.
ZEROED = 1

_ATTEMPTS = 20
_INTERIOR_PAGES = (2, 5)  # of an index, and of a table
_HEADER = struct.Struct(">B2xHH")  # a page's type, its number of cells, and where they begin
# The other indexes, and `chunks`, hold only ids, hashes, URLs and times.
_WITH_TEXT = """
    SELECT rootpage FROM sqlite_master WHERE rootpage > 0 AND tbl_name <> 'chunks'
    AND (type = 'table' OR tbl_name IN ('restless', 'page_labels'))
"""


def scrub(path: str) -> None:
    with (
        Path(path).open("r+b", buffering=0) as file,  # which must be closed last
        closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database,
    ):
        _lock_with_empty_log(database, path)
        [(page_bytes,)] = database.execute("PRAGMA page_size")
        for (root,) in database.execute(_WITH_TEXT).fetchall():
            for offset, length in _leftovers(file.fileno(), root, page_bytes):
                os.pwrite(file.fileno(), bytes(length), offset)
        os.fsync(file.fileno())
        # A commit makes every connection drop its cached pages, which it might else write back.
        database.execute(f"PRAGMA user_version = {ZEROED}")
        database.execute("COMMIT")


def _lock_with_empty_log(database: sqlite3.Connection, path: str) -> None:
    """Take the write lock at a moment when the main file has every page's only version."""
    for _ in range(_ATTEMPTS):
        [(is_blocked, _, _)] = database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if is_blocked:
            break
        database.execute("BEGIN IMMEDIATE")
        if not Path(f"{path}-wal").stat().st_size:
            return
        database.execute("ROLLBACK")
    raise sqlite3.OperationalError("its log is in use")


def _leftovers(file: int, root: int, page_bytes: int) -> Iterator[tuple[int, int]]:
    """Yield the offset and length of each unused space in a b-tree that is not all zeros."""
    waiting = [root]
    while waiting:
        offset = (waiting.pop() - 1) * page_bytes
        page = os.pread(file, page_bytes, offset)
        kind, cells, content = _HEADER.unpack_from(page)
        pointers = 12 if kind in _INTERIOR_PAGES else 8
        if kind in _INTERIOR_PAGES:
            children = (8, *struct.unpack_from(f">{cells}H", page, pointers))
            waiting += (int.from_bytes(page[at : at + 4]) for at in children)
        start = pointers + 2 * cells
        if used := page[start : content or page_bytes].rstrip(b"\0"):
            yield offset + start, len(used)


if __name__ == "__main__":
    try:
        scrub(os.path.realpath(sys.argv[1]))
    except (sqlite3.Error, OSError) as error:
        sys.exit(str(error))
