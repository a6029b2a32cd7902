"""How far through the change feed each webhook has come."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from freshdex.catalog import feed
from freshdex.catalog.blobs import digest
from freshdex.catalog.database import Tx
from freshdex.catalog.schema import webhooks
from freshdex.settings.webhooks import Webhook
from freshdex_producers.secrets import public

column = webhooks.c


@dataclass(frozen=True, slots=True)
class Delivery:
    key: str  # a hash of the URL, which may hold a secret
    url: str  # as it may be shown
    declared_in: str  # the settings file that last had it
    sources: list[str]
    delivered: int  # the id of the last entry that the receiver has confirmed
    sending: int | None  # and of the last in the message under way, which is repeated as it was
    leased_until: float
    retry_at: float
    failures: int  # in a row
    error: str | None

    def is_due(self, now: float) -> bool:
        return max(self.leased_until, self.retry_at) <= now


def declare(tx: Tx, file: str, declared: Sequence[Webhook]) -> None:
    """One that waits is tried again at once.

    A new one begins at the feed's end, or where one that it replaces had got to: a URL is often
    changed because nothing arrived.
    """
    by_key = {digest(webhook.url): webhook for webhook in declared}
    gone = sa.delete(webhooks).where(column.declared_in == file, column.key.not_in(list(by_key)))
    start = min(tx.values(gone.returning(column.delivered)), default=feed.last_id(tx))
    for key, webhook in by_key.items():
        values = {"declared_in": file, "sources": webhook.sources, "retry_at": 0}
        first = {"key": key, "url": public(webhook.url), "delivered": start}
        insert = tx.insert(webhooks).values(first | values)
        tx.run(insert.on_conflict_do_update(index_elements=["key"], set_=values))


def get(tx: Tx, webhook: Webhook) -> Delivery | None:
    rows = tx.run(sa.select(webhooks).where(column.key == digest(webhook.url)))
    return next((Delivery(*row) for row in rows), None)


def every(tx: Tx) -> list[Delivery]:
    return [Delivery(*row) for row in tx.run(sa.select(webhooks).order_by(column.url))]


def claim(tx: Tx, seen: Delivery, sending: int, seconds: float) -> bool:
    """False if another process has been at it since it was `seen`."""
    untouched = _at(seen).where(column.leased_until == seen.leased_until)
    return bool(tx.run(untouched.values(sending=sending, leased_until=tx.now + seconds)).rowcount)


def confirm(tx: Tx, claimed: Delivery, delivered: int) -> None:
    done = {"delivered": delivered, "sending": None, "failures": 0, "error": None}
    tx.run(_at(claimed).values(leased_until=tx.now, **done))


def postpone(tx: Tx, claimed: Delivery, error: str, seconds: float) -> None:
    failed = {"failures": column.failures + 1, "error": error, "retry_at": tx.now + seconds}
    tx.run(_at(claimed).values(leased_until=tx.now, **failed))


def _at(delivery: Delivery) -> sa.Update:
    """So that a sender that wakes late cannot move it back."""
    same = column.key == delivery.key, column.delivered == delivery.delivered
    return sa.update(webhooks).where(*same)
