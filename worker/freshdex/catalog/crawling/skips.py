"""The links or files passed over when a page, a listing or a tree was last read, by reason."""

import hashlib
from collections.abc import Sequence
from typing import TypedDict

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import visible_pages
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.schema import deliveries, pages, run_pages, skips
from freshdex.catalog.pages.runs import PASSED_OVER
from freshdex.printable import printable
from freshdex.reasons import Reason
from freshdex_producers.secrets import public, scrubbed


class Skip(TypedDict):
    reason: Reason
    count: int
    example: str


class NotedSkip(Skip):
    address_keys: list[str]


class Skipped(dict[Reason, NotedSkip]):
    def note(self, reason: Reason, address: str) -> None:
        """Count a link by its URL, or a file by its path."""
        if reason not in self:
            example = printable(scrubbed(address)[:300])
            self[reason] = NotedSkip(reason=reason, count=0, example=example, address_keys=[])
        self[reason]["count"] += 1
        if reason not in (Reason.OUT_OF_SCOPE, Reason.INVALID_URL):  # any address shows these
            self[reason]["address_keys"].append(key_of(address))


def key_of(address: str) -> str:
    """Return a short hash of an address, by which its reason is found when someone asks."""
    plain = public(address) if "://" in address else printable(address)
    return hashlib.blake2b(plain.encode(), digest_size=5).hexdigest()


def replace(tx: Tx, page_id: int, skipped: Sequence[NotedSkip]) -> None:
    tx.run(sa.delete(skips).where(skips.c.page_id == page_id))
    rows = [
        {"page_id": page_id, "reason": s["reason"], "total": s["count"], "example": s["example"]}
        | {"address_keys": " ".join(s["address_keys"])}
        for s in skipped
    ]
    if rows:
        tx.run(sa.insert(skips), rows)


def of_page(tx: Tx, page_id: int) -> list[Skip]:
    return _summed(tx, skips.c.page_id == page_id)


def of_run(tx: Tx, run_id: int) -> list[Skip]:
    """Return what a run's pages, listings and trees left out, with its drafts and empty files."""
    member = run_pages.c
    noted = _summed(tx, member.page_id == skips.c.page_id, member.run_id == run_id, member.follows)
    return noted + _passed_over(tx, run_id)


def _passed_over(tx: Tx, run_id: int) -> list[Skip]:
    query = sa.select(pages.c.reason, sa.func.count(), sa.func.min(pages.c.id))
    query = query.select_from(run_pages.join(pages)).group_by(pages.c.reason)
    query = query.where(run_pages.c.run_id == run_id, PASSED_OVER, visible_pages(tx))
    return [
        Skip(reason=reason, count=count, example=_path_or_url(tx, first))
        for reason, count, first in tx.run(query).all()
    ]


def _path_or_url(tx: Tx, page_id: int) -> str:
    path = tx.value(sa.select(deliveries.c.path).where(deliveries.c.page_id == page_id))
    return printable(path or tx.value(sa.select(pages.c.url).where(pages.c.id == page_id)))


def _summed(tx: Tx, *where: sa.ColumnElement[bool]) -> list[Skip]:
    query = sa.select(skips.c.reason, sa.func.sum(skips.c.total), sa.func.min(skips.c.example))
    return [
        Skip(reason=reason, count=int(total), example=example)
        for reason, total, example in tx.run(query.where(*where).group_by(skips.c.reason))
    ]
