"""Leases: a page is claimed, worked on, and committed only if the claim's token still holds."""

import uuid
from collections.abc import Iterable, Sequence
from typing import Unpack

import sqlalchemy as sa

from freshdex.catalog import hosts
from freshdex.catalog.database import Tx
from freshdex.catalog.pages import UPDATE_ONE, Changes, Page, Where, count, load
from freshdex.catalog.schema import pages
from freshdex.catalog.states import Step
from freshdex.errors import FreshdexError


class LeaseLost(FreshdexError):
    """The page went to another worker while this one was slow."""


def due(tx: Tx, step: Step, *where: Where, limit: int = 1) -> list[Page]:
    """The longest overdue pages of a step, locked against other claims."""
    return load(tx.run(_DUE.where(*where), step=step, now=tx.now, limit=limit))


def first_due_at_host(tx: Tx, step: Step, host_id: int) -> Page | None:
    row = tx.run(_DUE_AT_HOST, step=step, now=tx.now, limit=1, host=host_id).first()
    return Page(*row) if row else None


_DUE = (
    sa.select(pages)
    .where(pages.c.step == sa.bindparam("step"), pages.c.due_at <= sa.bindparam("now"))
    .order_by(pages.c.due_at)
    .limit(sa.bindparam("limit"))
    .with_for_update(key_share=True, skip_locked=True)
)
_DUE_AT_HOST = _DUE.where(pages.c.host_id == sa.bindparam("host"))
_CHOSEN = pages.c.id.in_(sa.bindparam("ids", expanding=True))


def any_abandoned(tx: Tx, step: Step, *, attempts: int) -> bool:
    """Whether a lease has run out on a page that has had just so many attempts."""
    lapsed = pages.c.lease.is_not(None), pages.c.due_at <= tx.now
    return bool(count(tx, pages.c.step == step, *lapsed, pages.c.attempts == attempts, up_to=1))


def new_lease(tx: Tx, seconds: float) -> dict[str, str | float]:
    return {"lease": uuid.uuid4().hex, "due_at": tx.now + seconds}


# The attempt is counted now, so a page that kills its worker cannot come back for ever.
CLAIM = sa.update(pages).where(_CHOSEN).values(attempts=pages.c.attempts + 1).returning(pages)


def claim_batch(tx: Tx, step: Step, preferred: int, limit: int, seconds: float) -> list[Page]:
    """Claim the preferred page, or else the longest overdue, with others if it has never failed."""
    chosen = due(tx, step, pages.c.id == preferred) or due(tx, step)
    if not chosen:
        return []
    if limit > 1 and chosen[0].attempts == 0:
        chosen += due(tx, step, pages.c.attempts == 0, pages.c.id != chosen[0].id, limit=limit - 1)
    return load(tx.run(CLAIM, ids=[page.id for page in chosen], **new_lease(tx, seconds)))


def still_held(tx: Tx, claimed: Sequence[Page]) -> list[Page]:
    """Those pages of one claim that are still ours, as they are now, locked until commit."""
    return load(tx.run(_HELD, ids=[page.id for page in claimed], lease=claimed[0].lease))


_HELD = (
    sa.select(pages)
    .where(_CHOSEN, pages.c.lease == sa.bindparam("lease"))
    .order_by(pages.c.id)
    .with_for_update(key_share=True)
)


def confirm(tx: Tx, page: Page) -> Page:
    if held := still_held(tx, [page]):
        return held[0]
    raise LeaseLost(page.url)


def renew(tx: Tx, claimed: Iterable[Page], seconds: float) -> None:
    for page in sorted(claimed, key=lambda page: page.id):
        tx.run(_UPDATE_HELD, page_id=page.id, token=page.lease, due_at=tx.now + seconds)


_UPDATE_HELD = UPDATE_ONE.where(pages.c.lease == sa.bindparam("token"))


def refund(tx: Tx, page: Page, delay: float = 0, **changes: Unpack[Changes]) -> None:
    """Give back the attempt of a claim that failed through no fault of the page's."""
    if still_held(tx, [page]):
        freed = {"lease": None, "embedding": None, "attempts": page.attempts - 1}
        tx.run(UPDATE_ONE, page_id=page.id, due_at=tx.now + delay, **freed, **changes)
        if page.step == Step.FETCH:
            hosts.wake(tx, [page.host_id], tx.now + delay)
    else:
        reclaimed = sa.update(pages).where(
            pages.c.id == page.id, pages.c.step == page.step, pages.c.attempts > page.attempts
        )
        tx.run(reclaimed.values(attempts=pages.c.attempts - 1))
