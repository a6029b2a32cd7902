"""Copy a catalog into an empty database, all of it or nothing, and seal the original."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from freshdex.access import OPERATOR
from freshdex.catalog.db import engines, erasure, formats, schema, seal, tables
from freshdex.catalog.db.database import SETUP, SQLITE_FILE, Catalog, Tx, sqlite_url
from freshdex.errors import OutageError, UsageError
from freshdex.reasons import Reason

_SQLITE_LOGS = ("-wal", "-shm")


def copy(catalog: Catalog, address: str, progress: tables.Progress) -> dict[str, int]:
    """Copy the catalog, and return each table's row count. Its writers wait meanwhile."""
    from freshdex.catalog.migrations import upgrade

    url = engines.parse_url(address)
    if is_used(address):  # asked before any lock is taken, since it may be this very catalog
        raise _not_empty(url)
    with _staged(url) as staging, _connected(staging, engines.WRITE_AT_LENGTH) as new:
        Tx(new, OPERATOR).exclusive(SETUP)
        ours = {*schema.metadata.tables, formats.TABLE} if formats.stored(new) else set()
        if _has_data(new) or set(sa.inspect(new).get_table_names()) - ours:
            raise _not_empty(url)
        upgrade(new)
        if staging != url:  # a new file
            erasure.note_clean(new)
        # The seal is committed first, so no interruption leaves two catalogs that take writes.
        with (
            catalog.write_at_length() as old,
            _naming_errors(old.connection.engine),
            _naming_errors(new.engine),
        ):
            seal.apply(old.connection)
            counts = tables.replace_rows(old.connection, new, progress)
        new.commit()
    return counts


def refuse_empty_beside(folder: Path, address: str) -> None:
    """Raise if a database would start an empty catalog while the data folder has one in use."""
    file = folder / SQLITE_FILE
    if file.exists() and not is_used(address) and is_used(sqlite_url(folder)):
        raise UsageError(
            f"The database in FRESHDEX_DATABASE_URL is empty, and your catalog is still in {file}. "
            'To move it there, run `freshdex catalog copy "$FRESHDEX_DATABASE_URL"`. To start '
            "afresh, set FRESHDEX_DATA to another folder."
        )


def is_used(address: str) -> bool:
    """Return whether a database has a catalog with a source or a token. This creates nothing."""
    url = engines.parse_url(address)
    if (file := _file(url)) and not file.exists():
        return False
    with _connected(url, engines.READ) as connection:
        return _has_data(connection)


def _has_data(connection: sa.Connection) -> bool:
    present = sa.inspect(connection).get_table_names() if formats.stored(connection) else []
    names = (name for name in (schema.sources.name, schema.tokens.name) if name in present)
    return any(connection.scalar(sa.select(1).select_from(sa.table(n)).limit(1)) for n in names)


def _not_empty(url: sa.URL) -> UsageError:
    remedy = "Move that file away, or name another" if _file(url) else "Name a new database"
    return UsageError(f"{engines.shown(url)} is not empty, so nothing was copied. {remedy}.")


def _file(url: sa.URL) -> Path | None:
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


@contextmanager
def _staged(url: sa.URL) -> Iterator[sa.URL]:
    """Yield the address to write to. A new SQLite file gets its name only once it is whole."""
    if not (file := _file(url)) or file.exists():
        yield url
        return
    if logs := [f"{file}{end}" for end in _SQLITE_LOGS if Path(f"{file}{end}").exists()]:
        raise UsageError(f"{logs[0]} belongs to a catalog that was moved away. Move it too.")
    partial = Path(f"{file}.partial")

    def discard() -> None:
        for end in ("", *_SQLITE_LOGS):
            Path(f"{partial}{end}").unlink(missing_ok=True)

    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    discard()
    partial.touch(mode=0o660)  # it holds pages that were fetched with credentials
    try:
        yield url.set(database=str(partial))
        partial.rename(file)
    finally:
        discard()


@contextmanager
def _connected(url: sa.URL, begin: engines.Begin) -> Iterator[sa.Connection]:
    """Yield a connection in a transaction, to a database that need not be a catalog."""
    engine = engines.open_engine(url.render_as_string(hide_password=False), None)
    try:
        with _naming_errors(engine), engine.connect() as connection:
            engines.start(connection, begin)
            yield connection
    except engine.dialect.loaded_dbapi.Error as error:  # from the driver's own cursor
        raise _unusable(url, error) from None
    finally:
        engine.dispose()


@contextmanager
def _naming_errors(engine: sa.Engine) -> Iterator[None]:
    """Report this database's errors under its address, and let those of the other one pass."""
    its_own: list[BaseException] = []
    sa.event.listen(engine, "handle_error", lambda on: its_own.append(on.original_exception))
    try:
        yield
    except sa.exc.DBAPIError as error:
        if error.orig not in its_own:
            raise
        raise _unusable(engine.url, error.orig) from None


def _unusable(url: sa.URL, error: BaseException | None) -> OutageError:
    cause = str(error).partition("\n")[0].rstrip(".")
    return OutageError(
        Reason.CATALOG_UNAVAILABLE,
        f"Cannot use the database at {engines.shown(url)}: {cause}. Check that it exists, has "
        "room, and lets this user create and change tables.",
    )
