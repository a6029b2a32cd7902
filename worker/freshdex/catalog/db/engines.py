"""How each database is connected to, and how a transaction begins there."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from freshdex.errors import UsageError

# Errors leave parameters out: those hold whole pages. The last connection has the warmest cache.
_OPTIONS: dict[str, Any] = {
    "hide_parameters": True,
    "pool_size": 8,
    "max_overflow": -1,
    "pool_use_lifo": True,
}
_LOG_BYTES = 2**25  # between SQLite's checkpoints, each of which writes whole blocks of the disk


class Begin(NamedTuple):
    """The SQL that begins a transaction on each database. The drivers begin none."""

    sqlite: list[str]
    postgresql: str


# A frozen worker must not keep its row locks for ever. SET LOCAL also works through a pooler.
_BEGIN_LIMITED = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'"

WRITE = Begin(["PRAGMA synchronous=FULL", "BEGIN IMMEDIATE"], _BEGIN_LIMITED)
WRITE_LAZILY = Begin(
    ["PRAGMA synchronous=NORMAL", "BEGIN IMMEDIATE"],
    f"{_BEGIN_LIMITED}; SET LOCAL synchronous_commit = off",
)
WRITE_AT_LENGTH = Begin(WRITE.sqlite, "BEGIN")
READ = Begin(["BEGIN"], "BEGIN")
SNAPSHOT = Begin(["BEGIN"], "BEGIN ISOLATION LEVEL REPEATABLE READ")
NOTHING = Begin([], "")


def start(connection: sa.Connection, begin: Begin) -> None:
    if connection.dialect.name == "sqlite":
        connection.begin()
        for statement in begin.sqlite:
            connection.connection.cursor().execute(statement)
        return
    try:
        connection.exec_driver_sql(begin.postgresql)
    except sa.exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
        connection.rollback()  # it died in the pool, and the next statement gets a new one
        connection.exec_driver_sql(begin.postgresql)


def parse_url(address: str) -> sa.URL:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError("database_url must look like postgresql://user:pw@host/name.") from None
    # The rest of such a password is taken for the host, which errors repeat.
    if url.password and "@" in f"{url.host}{url.database}":
        raise UsageError("A database's URL has a second @. In a password, write it as %40.")
    return url


def shown(url: sa.URL) -> str:
    """Return a database's address without its password, which may be in the query too."""
    return url.set(query={}).render_as_string(hide_password=True)


def open_engine(address: str, timeout_seconds: float | None) -> sa.Engine:
    url = parse_url(address)
    if url.get_backend_name() != "sqlite":
        from freshdex.catalog.db.postgresql import open_postgresql

        return open_postgresql(url, timeout_seconds, _OPTIONS)
    engine = sa.create_engine(
        url, connect_args={"timeout": 60, "isolation_level": None}, **_OPTIONS
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        # Each commit writes every page that it touched, and most touch a few rows in many indexes.
        # So pages are as small as can be. A file that exists keeps the size that it has.
        connection.executescript(
            "PRAGMA page_size=512; PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON"
        )
        connection.execute("PRAGMA secure_delete=ON")  # a purge counts on it: see `erasure`
        [(page_bytes,)] = connection.execute("PRAGMA page_size")
        connection.execute(f"PRAGMA wal_autocheckpoint={_LOG_BYTES // page_bytes}")

    return engine
