"""Remove the bytes of deleted rows from a SQLite catalog's files."""

import subprocess
import sys

import sqlalchemy as sa

from freshdex.catalog.db import scrubbing
from freshdex.errors import OutageError
from freshdex.reasons import Reason


def erase_deleted(connection: sa.Connection) -> None:
    """Empty the log, and zero what `secure_delete` has missed."""
    if needs_vacuum(connection):
        vacuum(connection)
    command = [sys.executable, "-I", scrubbing.__file__, connection.engine.url.database or ""]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise _unfinished(done.stderr.strip().rpartition("\n")[2] or "erasing was interrupted")


def vacuum(connection: sa.Connection) -> None:
    """Write the catalog anew, without its free space."""
    connection.exec_driver_sql("VACUUM")
    note_clean(connection)
    if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
        raise _unfinished("its log is in use")


def needs_vacuum(connection: sa.Connection) -> bool:
    """Return whether an earlier release, which did not zero what it deleted, made the file."""
    return connection.exec_driver_sql("PRAGMA user_version").scalar() != scrubbing.ZEROED


def note_clean(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"PRAGMA user_version = {scrubbing.ZEROED}")


def _unfinished(why: str) -> OutageError:
    detail = f"Deleted rows are still in SQLite's files: {why}. Try again."
    return OutageError(Reason.CATALOG_UNAVAILABLE, detail)
