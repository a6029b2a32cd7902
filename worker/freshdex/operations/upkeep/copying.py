"""Copy the catalog to another database, and let one that was copied take writes again."""

from collections.abc import Callable
from contextlib import closing
from typing import TypedDict

from freshdex.access import OPERATOR
from freshdex.catalog.db import copying, engines, seal
from freshdex.catalog.db.database import Catalog, sqlite_url
from freshdex.errors import UsageError
from freshdex.runtime import Runtime, no_catalog, reveal
from freshdex.settings.root import Settings

_SCHEMES = ("postgresql://", "postgres://", "postgresql+psycopg://", "sqlite:///")

# The addresses have no password.
Copied = TypedDict("Copied", {"from": str, "to": str, "rows": int, "tables": dict[str, int]})


def copy_catalog(settings: Settings, target: str, progress: Callable[[int, int], None]) -> Copied:
    """Copy the configured catalog or, if `target` is the configured one, the data folder's."""
    if not target.startswith(_SCHEMES) or target in ("sqlite:///", "sqlite:///:memory:"):
        raise UsageError(
            "Name the new database as postgresql://user@host/name or sqlite:///path/to/file."
        )
    configured = reveal(settings.database_url)
    original = configured if configured and configured != target else sqlite_url(settings.data)
    if not copying.is_used(original):
        if not configured:
            raise no_catalog(settings)
        raise UsageError(
            f"There is nothing to copy in {_shown(original)}. FRESHDEX_DATABASE_URL, or else "
            "FRESHDEX_DATA, names the catalog to copy from."
        )
    with closing(Catalog(original, OPERATOR)) as catalog:
        counts = copying.copy(catalog, target, progress)
    rows = sum(counts.values())
    return {"from": _shown(original), "to": _shown(target), "rows": rows, "tables": counts}


def reopen_catalog(runtime: Runtime) -> bool:
    """Remove the catalog's seal, and return whether it had one."""
    with runtime.catalog.write() as tx:
        if sealed := seal.is_present(tx.connection):
            seal.remove(tx.connection)
    return sealed


def _shown(address: str) -> str:
    return engines.shown(engines.parse_url(address))
