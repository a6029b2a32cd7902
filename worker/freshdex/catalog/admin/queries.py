"""The queries that found nothing, each kept until it expires or a later search finds its answer."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import visible_sources
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.schema import queries

MAX_KEPT = 100_000
UNANSWERED = "unanswered"  # the reason of a question to which `ask` gave no answer

column = queries.c


@dataclass(frozen=True, slots=True)
class KeptQuery:
    key: str  # a hash of the text and of the two limits below
    text: str
    reason: str  # the kind of a notice, or UNANSWERED
    source_ids: list[int] | None  # the sources that it was asked of; None for all
    groups: list[str]  # those that the asker was in
    at: float
    expires_at: float
    origin: str | None  # the settings file that said to keep it, unless a variable did


def lock(tx: Tx) -> None:
    """Wait for other writers of queries, who would take the same rows in another order."""
    tx.exclusive("queries")


def add(tx: Tx, query: KeptQuery) -> None:
    tx.run(sa.insert(queries), [asdict(query)])


def delete_found(tx: Tx, key: str, *, answered: bool) -> None:
    """Delete a query that now finds something. Hits alone do not make up for a missing answer."""
    settled = sa.true() if answered else column.reason != UNANSWERED
    tx.run(sa.delete(queries).where(column.key == key, settled))


def delete_expired(tx: Tx, *, older_than: float | None, origin: str | None) -> None:
    """Delete what has expired, is past `MAX_KEPT`, is older than a time or has this origin."""
    lock(tx)
    newest = sa.select(column.id).order_by(column.id.desc())
    surplus = column.id <= newest.offset(MAX_KEPT).limit(1).scalar_subquery()
    old = sa.false() if older_than is None else column.at <= older_than
    withdrawn = sa.false() if origin is None else column.origin == origin
    tx.run(sa.delete(queries).where(sa.or_(column.expires_at <= tx.now, surplus, old, withdrawn)))


def visible(tx: Tx, since: float) -> Iterator[KeptQuery]:
    """Yield, newest first, the queries that were asked of nothing but what the caller may see."""
    own = {source.id for source in visible_sources(tx)} if tx.access.limits_sources else None
    current = sa.select(queries).where(column.at >= since, column.expires_at > tx.now)
    for _, *values in tx.run(current.order_by(column.at.desc(), column.id.desc())):
        query = KeptQuery(*values)
        in_groups = tx.access.in_all_groups or set(query.groups).issubset(tx.access.groups)
        if in_groups and _is_within(query.source_ids, own):
            yield query


def _is_within(asked: Sequence[int] | None, own: set[int] | None) -> bool:
    return own is None or (bool(asked) and own.issuperset(asked or ()))
