"""How a connection to each database is set up."""

from typing import Any

import sqlalchemy as sa

from freshdex.errors import UsageError

# Errors leave parameters out: those hold whole pages.
_OPTIONS: dict[str, Any] = {"hide_parameters": True, "pool_size": 8, "max_overflow": -1}


def open_engine(address: str, timeout_seconds: float | None) -> sa.Engine:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError("database_url must look like postgresql://user:pw@host/name.") from None
    if url.get_backend_name() != "sqlite":
        from freshdex.catalog.postgresql import open_postgresql

        return open_postgresql(url, timeout_seconds, _OPTIONS)
    # With no isolation level the driver leaves BEGIN to us.
    engine = sa.create_engine(
        url, connect_args={"timeout": 60, "isolation_level": None}, **_OPTIONS
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        # Each commit writes every page that it touched, and most touch a few rows in many indexes.
        # Only a new file takes the size.
        connection.executescript(
            "PRAGMA page_size=1024; PRAGMA wal_autocheckpoint=8000;"
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON;"
        )

    return engine
