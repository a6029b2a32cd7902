"""The seal on a catalog that has been copied: triggers that refuse every write.

The database enforces it, so it also stops a process that opened the catalog long before.
"""

from collections.abc import Iterator

import sqlalchemy as sa

from freshdex.catalog.db.schema import metadata
from freshdex.errors import OutageError
from freshdex.reasons import Reason

_NAME = "freshdex_sealed"
_EVENTS = ("insert", "update", "delete")


def apply(connection: sa.Connection) -> None:
    """Seal the catalog at the commit. On PostgreSQL, its writers wait from now until then."""
    if is_present(connection):
        return
    if connection.dialect.name == "sqlite":
        for name, event, table in _sqlite_triggers():
            connection.exec_driver_sql(
                f'CREATE TRIGGER {name} BEFORE {event} ON "{table}" '
                f"BEGIN SELECT RAISE(ABORT, '{_NAME}'); END"
            )
        return
    connection.exec_driver_sql(
        f"CREATE FUNCTION {_NAME}() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE '{_NAME}'; END $$"
    )
    for table in metadata.tables:
        connection.exec_driver_sql(
            f'CREATE TRIGGER {_NAME} BEFORE {" OR ".join(_EVENTS)} ON "{table}" '
            f"EXECUTE FUNCTION {_NAME}()"
        )


def remove(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        for name, _, _ in _sqlite_triggers():
            connection.exec_driver_sql(f"DROP TRIGGER IF EXISTS {name}")
    else:
        connection.exec_driver_sql(f"DROP FUNCTION IF EXISTS {_NAME} CASCADE")


def is_present(connection: sa.Connection) -> bool:
    on_sqlite = "SELECT count(*) FROM sqlite_master WHERE name = :name || '_insert_installation'"
    on_postgresql = "SELECT to_regproc(CAST(:name AS text)) IS NOT NULL"
    query = on_sqlite if connection.dialect.name == "sqlite" else on_postgresql
    return bool(connection.scalar(sa.text(query), {"name": _NAME}))


def is_refusal(cause: BaseException) -> bool:
    """Return whether a driver's error comes from the seal."""
    return str(cause).partition("\n")[0] == _NAME


def refusal(where: str) -> OutageError:
    return OutageError(
        Reason.CATALOG_UNAVAILABLE,
        f"The catalog at {where} has been copied, and takes no more writes, since the copy would "
        "lack them. Set FRESHDEX_DATABASE_URL to the copy, and restart this process. To go on "
        "with this one instead, run `freshdex catalog reopen`.",
    )


def _sqlite_triggers() -> Iterator[tuple[str, str, str]]:
    for table in metadata.tables:
        for event in _EVENTS:
            yield f"{_NAME}_{event}_{table}", event, table
