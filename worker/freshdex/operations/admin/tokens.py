"""Create, list and revoke API tokens."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from freshdex.access import TokenRole, token_access
from freshdex.catalog.admin import orders, tokens
from freshdex.catalog.sources import sources
from freshdex.errors import UsageError
from freshdex.groups import memberships
from freshdex.labels import as_pairs, pairs_of, parse_choices
from freshdex.operations.upkeep import restore
from freshdex.runtime import Runtime
from freshdex.suggestions import require_known
from freshdex.times import rfc3339

_PREFIX = "fdx_"  # by which a scanner for leaked secrets can know one
_LONGEST_NAME = 100


def create(
    runtime: Runtime,
    name: str,
    role: TokenRole,
    names: Sequence[str],
    labels: Sequence[str],
    groups: Sequence[str],
) -> str:
    """Create a token and return its secret, which is not stored and cannot be shown again."""
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise UsageError(f"A token's name is one line of up to {_LONGEST_NAME} characters.")
    access = token_access(role, names, parse_choices(labels), memberships(groups), name)
    secret = _PREFIX + secrets.token_hex(24)
    with runtime.catalog.write() as tx:
        # A source that is only in the settings file so far counts too.
        known = [*(source.spec for source in sources.find(tx)), *runtime.settings.sources]
        require_known("source", names, {source.name for source in known})
        require_known("label", as_pairs(access.labels), pairs_of(*(each.labels for each in known)))
        if not tokens.add(tx, name, secret, access):
            raise UsageError(f"A token is named {name!r} already. Revoke it, or name another.")
    return secret


def listed(runtime: Runtime) -> list[dict[str, Any]]:
    with runtime.catalog.read() as tx:
        return [
            {"name": token.name, **asdict(token.access), "created_at": rfc3339(token.created_at)}
            for token in tokens.valid(tx)
        ]


def revoke(runtime: Runtime, name: str) -> None:
    with runtime.catalog.write() as tx:
        require_known("token", [name], [token.name for token in tokens.valid(tx)])
        tokens.revoke(tx, name)
        orders.record(tx, "revoke", name)
    restore.sync_orders_if_possible(runtime)
