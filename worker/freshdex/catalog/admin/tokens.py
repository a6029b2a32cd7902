"""API tokens, stored as hashes. They are long and random, so a fast hash is enough."""

from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from freshdex.access import Access, token_access
from freshdex.catalog.content.blobs import digest
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.schema import chat_usage, tokens


@dataclass(frozen=True, slots=True)
class Token:
    name: str
    access: Access
    created_at: float


def add(tx: Tx, name: str, secret: str, access: Access) -> bool:
    """Store a token. Return False if one that is not revoked has that name."""
    values = {"hash": digest(secret), "created_at": tx.now, **asdict(access), "name": name}
    insert = tx.insert(tokens).values(values)
    revoked = tokens.c.hash.is_(None)
    upsert = insert.on_conflict_do_update(index_elements=["name"], set_=values, where=revoked)
    return tx.value(upsert.returning(tokens.c.name)) is not None


def revoke(tx: Tx, name: str) -> None:
    """Revoke a token. Its row stays, so that revoking the last does not open the server."""
    tx.run(sa.update(tokens).where(tokens.c.name == name).values(hash=None))


_ANY = sa.select(sa.exists(sa.select(tokens)))
_BY_HASH = sa.select(tokens).where(tokens.c.hash == sa.bindparam("hash"))


def any_was_made(tx: Tx) -> bool:
    return bool(tx.value(_ANY))


def by_secret(tx: Tx, secret: str) -> Token | None:
    return next(map(_load, tx.run(_BY_HASH, hash=digest(secret))), None)


def valid(tx: Tx) -> list[Token]:
    query = sa.select(tokens).where(tokens.c.hash.is_not(None)).order_by(tokens.c.name)
    return [_load(row) for row in tx.run(query)]


def count_chat_request(tx: Tx, name: str, hour: int) -> int:
    """Count a token's request to the chat model, and return how many it has made in that hour."""
    used = chat_usage.c
    # The hour before stays, for a server whose clock is a little behind.
    tx.run(sa.delete(chat_usage).where(used.token == name, used.hour < hour - 1))
    insert = tx.insert(chat_usage).values(token=name, hour=hour, requests=1)
    upsert = insert.on_conflict_do_update(
        index_elements=["token", "hour"], set_={"requests": used.requests + 1}
    )
    return int(tx.value(upsert.returning(used.requests)))


def _load(row: Any) -> Token:
    access = token_access(row.role, row.sources, row.labels, row.groups or (), row.name)
    return Token(row.name, access, row.created_at)
