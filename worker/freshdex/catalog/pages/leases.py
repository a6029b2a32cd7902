"""Leases: a page is claimed, worked on, and committed only if the claim's token still holds."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

import sqlalchemy as sa

from freshdex.catalog.crawling import hosts
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.prepared import Prepared
from freshdex.catalog.db.schema import pages
from freshdex.catalog.pages import queues
from freshdex.catalog.pages.pages import THE_PAGE, UPDATE_ONE, Changes, Page, Where, count, load
from freshdex.catalog.states import Step
from freshdex.errors import FreshdexError


class LeaseLost(FreshdexError):
    """The lease ran out while this worker was slow, and the page went to another."""


def due(tx: Tx, step: Step, *where: Where, limit: int = 1) -> list[Page]:
    """Lock and return the most overdue pages of a step. Locked pages are skipped."""
    return load(tx.run(_DUE.where(*where), step=step, by=tx.now, limit=limit))


def first_due_at_host(tx: Tx, step: Step, host_id: int) -> Page | None:
    row = _DUE_AT_HOST.first(tx, step=step, by=tx.now, limit=1, host=host_id)
    return Page(*row) if row else None


_DUE = queues.DUE.with_for_update(key_share=True, skip_locked=True)
_DUE_AT_HOST = Prepared(_DUE.where(pages.c.host_id == sa.bindparam("host")))


def any_abandoned(tx: Tx, step: Step, *, attempts: int) -> bool:
    """Return whether a lease has run out on a page with exactly this many attempts."""
    lapsed = pages.c.lease.is_not(None), pages.c.due_at <= tx.now
    return bool(count(tx, pages.c.step == step, *lapsed, pages.c.attempts == attempts, up_to=1))


def new_lease(tx: Tx, seconds: float) -> dict[str, str | float]:
    return {"lease": uuid.uuid4().hex, "due_at": tx.now + seconds}


def claim_batch(tx: Tx, step: Step, preferred: int, limit: int, seconds: float) -> list[Page]:
    """Claim the preferred page, or else the most overdue, with others if it has never failed."""
    chosen = lock_if_due(tx, step, preferred) or load(_ANY.run(tx, step=step, by=tx.now, limit=1))
    if chosen and limit > 1 and chosen[0].attempts == 0:
        chosen += load(_OTHERS.run(tx, page_id=chosen[0].id, step=step, by=tx.now, limit=limit - 1))
    return claim(tx, chosen, **new_lease(tx, seconds))


def lock_if_due(tx: Tx, step: Step, page_id: int) -> list[Page]:
    """Lock and return this one page, if it is due at this step."""
    return load(_ONE.run(tx, page_id=page_id, limit=1, step=step, by=tx.now))


def claim_among(
    tx: Tx, step: Step, page_ids: Sequence[int], limit: int, seconds: float
) -> list[Page]:
    """Claim the first of these pages that is due, with more of them if it has never failed."""
    chosen: list[Page] = []
    for page in (page for page_id in page_ids for page in lock_if_due(tx, step, page_id)):
        if not (chosen and page.attempts):
            chosen.append(page)
        if len(chosen) == limit or chosen[0].attempts:
            break
    return claim(tx, chosen, **new_lease(tx, seconds))


_ANY = Prepared(_DUE)
_ONE = Prepared(_DUE.where(THE_PAGE))
_OTHERS = Prepared(_DUE.where(~THE_PAGE, pages.c.attempts == 0))


def claim(tx: Tx, locked: Sequence[Page], **values: Any) -> list[Page]:
    """Lease locked pages, counting the attempt now so that a crash cannot repeat for ever."""
    claimed = [replace(page, attempts=page.attempts + 1, **values) for page in locked]
    rows = [{"page_id": page.id, "attempts": page.attempts, **values} for page in claimed]
    UPDATE_ONE.run_each(tx, rows)
    return claimed


def still_held(tx: Tx, claimed: Sequence[Page]) -> list[Page]:
    """Lock and return, as they are now, the pages of one claim whose lease still holds."""
    chosen = pages.c.id.in_([page.id for page in claimed])
    return load(tx.run(_HELD.where(chosen), lease=claimed[0].lease))


_HELD = (
    sa.select(pages)
    .where(pages.c.lease == sa.bindparam("lease"))
    .order_by(pages.c.id)
    .with_for_update(key_share=True)
)
_ONE_HELD = Prepared(_HELD.where(THE_PAGE))


def confirm(tx: Tx, page: Page) -> Page:
    if row := _ONE_HELD.first(tx, page_id=page.id, lease=page.lease):
        return Page(*row)
    raise LeaseLost(page.url)


def renew(tx: Tx, claimed: Iterable[Page], seconds: float) -> None:
    for page in sorted(claimed, key=lambda page: page.id):
        _UPDATE_HELD.run(tx, page_id=page.id, token=page.lease, due_at=tx.now + seconds)


_UPDATE_HELD = Prepared(sa.update(pages).where(THE_PAGE, pages.c.lease == sa.bindparam("token")))


def refund(tx: Tx, page: Page, delay: float = 0, **changes: Unpack[Changes]) -> None:
    """Give back the attempt of a claim that failed through no fault of the page's."""
    if still_held(tx, [page]):
        freed = {"lease": None, "embedding": None, "attempts": page.attempts - 1}
        UPDATE_ONE.run(tx, page_id=page.id, due_at=tx.now + delay, **freed, **changes)
        if page.step == Step.FETCH:
            hosts.wake(tx, [page.host_id], tx.now + delay)
    else:
        reclaimed = sa.update(pages).where(
            pages.c.id == page.id, pages.c.step == page.step, pages.c.attempts > page.attempts
        )
        tx.run(reclaimed.values(attempts=pages.c.attempts - 1))
