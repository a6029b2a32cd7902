"""Losses: what a site did that would take a live page's text away, and what came of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple, TypedDict, Unpack

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import visible_pages
from freshdex.catalog.db import schema
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.db.prepared import Prepared
from freshdex.catalog.db.schema import losses
from freshdex.catalog.pages import leases, pages
from freshdex.catalog.pages.pages import Page, Where
from freshdex.catalog.review.sites import Site
from freshdex.catalog.states import HoldReason, LossStatus, Step
from freshdex.reasons import Reason

column, loss = schema.pages.c, losses.c

_REMEMBERED_SECONDS = 90 * 86400
_OPEN = loss.standing == LossStatus.OPEN
CUT = "cut:"  # begins the `was` of a page that has lost much text, and gained little
_IS_CUT = loss.was.startswith(CUT)


@dataclass(frozen=True, slots=True)
class Observation:
    """What one check showed of a loss."""

    reason: Reason
    serious: bool | None = True  # counts towards "too many"; unset until a move is weighed
    # Pages whose `was` differs and whose `became` is equal have turned into one and the same.
    # A broken page has its hold reason in `became`, and its new wording hash in `was`.
    was: str | None = None
    became: str | None = None
    capture_id: int | None = None  # of a replacement
    text_hash: str | None = None  # likewise

    @property
    def is_cut(self) -> bool:
        return (self.was or "").startswith(CUT)


@dataclass(frozen=True, slots=True)
class Loss:
    id: int
    page_id: int
    reason: Reason
    standing: LossStatus
    seen_at: float  # or, once it is carried out, when that was
    serious: bool | None
    was: str | None
    became: str | None
    lost_hash: str | None  # of the text that was live
    capture_id: int | None
    control_pages: list[int] | None  # checked for this loss, and for those that wait with it
    called_at: float | None
    vouched: int  # how often the control pages have shown the site to be healthy
    confirmed: bool  # whether the page showed the same loss again after that
    ground: HoldReason | None  # why it was last held
    text_hash: str | None  # of a replacement
    released: bool | None  # whether the operator has released it, and its page's check is awaited

    @property
    def is_removal(self) -> bool:
        return self.reason != Reason.REPLACED


class LossUpdate(TypedDict, total=False):
    standing: LossStatus
    seen_at: float
    serious: bool
    control_pages: list[int] | None
    called_at: float | None
    vouched: int
    confirmed: bool
    ground: HoldReason
    released: bool


class LossCounts(NamedTuple):
    """How many pages of a site have a serious loss."""

    open: int
    open_removals: int  # and cuts
    allowed: int
    allowed_removals: int


class Hold(NamedTuple):
    source: str
    reason: Reason
    ground: HoldReason
    pages: int
    example: str


def record(tx: Tx, page: Page, observation: Observation, **findings: Unpack[LossUpdate]) -> None:
    """Record a loss, in place of any that is open for the page."""
    withdraw(tx, page.id)
    row = {"page_id": page.id, "seen_at": tx.now, "lost_hash": page.content_hash}
    tx.run(sa.insert(losses), [{**row, **asdict(observation), **findings}])


def update(tx: Tx, loss_id: int, **findings: Unpack[LossUpdate]) -> None:
    tx.run(sa.update(losses).where(loss.id == loss_id).values(**findings))


def withdraw(tx: Tx, page_id: int) -> None:
    tx.run(sa.delete(losses).where(loss.page_id == page_id, _OPEN))


def undo(tx: Tx, page_id: int) -> None:
    """Delete all of a page's losses, because it has its text back."""
    tx.run(sa.delete(losses).where(loss.page_id == page_id))


def delete_old(tx: Tx) -> None:
    decided = loss.standing.in_([LossStatus.ALLOWED, LossStatus.RELEASED])
    tx.run(sa.delete(losses).where(decided, loss.seen_at < tx.now - _REMEMBERED_SECONDS))


def open_of(tx: Tx, page_ids: Sequence[int]) -> dict[int, Loss]:
    """Return, by page id, the open losses of these pages."""
    rows = tx.run(sa.select(losses).where(loss.page_id.in_(page_ids), _OPEN))
    return {row.page_id: Loss(*row) for row in rows}


def last_decided(tx: Tx, page_id: int) -> Loss | None:
    row = _LAST_DECIDED.first(tx, page=page_id)
    return Loss(*row) if row else None


_LAST_DECIDED = Prepared(
    sa.select(losses)
    .where(loss.page_id == sa.bindparam("page"), ~_OPEN)
    .order_by(loss.id.desc())
    .limit(1)
)


def sites_waiting(tx: Tx) -> list[Site]:
    query = sa.select(column.source_id, column.host_id).where(column.step == Step.REVIEW)
    return sorted(Site(*row) for row in tx.run(query.distinct()))


def lock_waiting(tx: Tx, site: Site, limit: int) -> list[Page]:
    """Lock and return the pages of a site that await review, oldest first."""
    return leases.due(tx, Step.REVIEW, *site.where(), limit=limit)


def held_ids(tx: Tx, source_id: int, *, only: int | None) -> list[int]:
    """Return the ids of a source's held pages that the caller may see."""
    chosen = column.id == only if only else column.id.in_(sa.select(loss.page_id).where(_OPEN))
    held = column.source_id == source_id, column.held
    return pages.ids(tx, chosen, *held, visible_pages(tx), limit=None)


def count_serious(tx: Tx, site: Site, since: float) -> LossCounts:
    """Count a site's pages whose serious loss is open, or was allowed since a time."""
    page = sa.distinct(loss.page_id)
    removal = (loss.reason != Reason.REPLACED) | _IS_CUT
    allowed = ~_OPEN & column.missing_since.is_(None)
    kinds = _OPEN, _OPEN & removal, allowed, allowed & column.content_hash.is_(None)
    query = sa.select(*(sa.func.count(page).filter(kind) for kind in kinds))
    query = query.join_from(losses, schema.pages).where(*site.where(), _counts_since(since))
    return LossCounts(*tx.run(query.where(loss.serious)).one())


def excuse_shared_cuts(tx: Tx, site: Site, since: float) -> None:
    """Stop counting the cuts of a text that several pages had: it was the site's template."""
    cuts = sa.select(loss.was).join_from(losses, schema.pages)
    cuts = cuts.where(*site.where(), _counts_since(since), _IS_CUT)
    shared = cuts.group_by(loss.was).having(sa.func.count(loss.page_id.distinct()) > 1)
    for batch in batches(tx.values(shared)):
        tx.run(sa.update(losses).where(loss.was.in_(batch), loss.serious).values(serious=False))


def count_turned_into(tx: Tx, site: Site, became: str, since: float) -> int:
    """Count the different pages of a site that have turned into this one text or address."""
    query = sa.select(sa.func.count(sa.distinct(loss.was))).join_from(losses, schema.pages)
    return int(tx.value(query.where(*site.where(), loss.became == became, _counts_since(since))))


def broken_as(tx: Tx, site: Site, wording_hash: str) -> list[int]:
    """Return the ids of the site's broken pages whose new text has this wording hash."""
    query = sa.select(loss.page_id).join_from(losses, schema.pages)
    return tx.values(query.where(*site.where(), _OPEN, loss.was == wording_hash))


def held_at_rest(tx: Tx, site: Site, *, seen_before: float) -> list[Page]:
    """Return a site's held pages that were last seen before a time, and are not due yet."""
    stale = column.id.in_(sa.select(loss.page_id).where(_OPEN, loss.seen_at < seen_before))
    resting = column.step == Step.REST, column.due_at > tx.now
    return pages.find(tx, stale, *site.where(), column.held, *resting)


def holds(tx: Tx) -> list[Hold]:
    keys = schema.sources.c.name, loss.reason, loss.ground
    query = sa.select(*keys, sa.func.count(), sa.func.min(column.url))
    held = query.join_from(losses, schema.pages).join(schema.sources)
    held = held.where(_OPEN, column.held, loss.ground.is_not(None))
    return [Hold(*row) for row in tx.run(held.group_by(*keys).order_by(*keys))]


def _counts_since(since: float) -> Where:
    return _OPEN | ((loss.standing == LossStatus.ALLOWED) & (loss.seen_at >= since))
