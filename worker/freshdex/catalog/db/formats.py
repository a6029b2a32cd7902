"""The catalog's format number, and the errors for a catalog of another format."""

import sqlalchemy as sa

from freshdex.errors import OutageError, UsageError
from freshdex.reasons import Reason

FORMAT = "0003"  # the newest migration
TABLE = "freshdex_format"
_STORED = sa.text(f"SELECT version_num FROM {TABLE}")


def stored(connection: sa.Connection) -> str | None:
    """Return the catalog's format, or None for an empty database. A newer one is refused."""
    if not sa.inspect(connection).has_table(TABLE):
        return None
    if (found := str(connection.scalar(_STORED))) > FORMAT:
        raise UsageError(_newer(found))
    return found


def require_unchanged(connection: sa.Connection) -> None:
    """Stop the work of a running process whose catalog a newer release has migrated."""
    if (found := str(connection.scalar(_STORED))) > FORMAT:
        detail = f"{_newer(found)} Then restart this process. Nothing is damaged."
        raise OutageError(Reason.CATALOG_UNAVAILABLE, detail) from None


def not_migrated(found: str) -> UsageError:
    return UsageError(
        f"The catalog has format {found}, and this Freshdex needs {FORMAT}. A reader does not "
        "migrate a shared catalog. Stop every older Freshdex process and run `freshdex status`, "
        "or read with the older release."
    )


def _newer(found: str) -> str:
    return (
        f"The catalog has format {found}, from a newer Freshdex; this one reads up to {FORMAT}. "
        "Upgrade Freshdex."
    )
