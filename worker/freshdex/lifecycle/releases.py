"""Releases: a held loss is carried out as the operator saw it, if the site still shows it.

A hold may be days old, so a release asks the site once more. A page that has recovered by then
loses nothing, and one that shows another loss is held again.
"""

from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages, runs
from freshdex.catalog.pages.pages import Changes, Page
from freshdex.catalog.review import losses
from freshdex.catalog.review.losses import Loss, Observation
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import HoldReason, LossStatus
from freshdex.lifecycle import transitions
from freshdex.lifecycle.approval import WITHDRAWN


def has_site_to_ask(page: Page, loss: Loss) -> bool:
    """Whether a request can bear a loss out. A delivery, or an edit of the source, needs none."""
    return not (page.channel or loss.reason in WITHDRAWN)


def must_wait(page: Page, loss: Loss, source: StoredSource) -> bool:
    """Whether a release would publish a site's text unchecked, since its source is paused."""
    return bool(source.paused) and has_site_to_ask(page, loss) and not loss.is_removal


def release(tx: Tx, run_id: int, page: Page, loss: Loss, source: StoredSource) -> None:
    """Release a locked page's loss: at once, or by a check whose fault goes to `conclude`."""
    if has_site_to_ask(page, loss) and not (source.paused and loss.is_removal):
        losses.update(tx, loss.id, released=True)
        transitions.request(tx, [page.id])
        runs.await_pages(tx, run_id, [page.id])
    else:
        transitions.carry_out(tx, page, loss, LossStatus.RELEASED)
        runs.await_pages(tx, run_id, [page.id], fetched=False)


def pending(tx: Tx, page: Page) -> Loss | None:
    """Return the released loss that waits for this check of a page, if there is one."""
    loss = losses.open_of(tx, [page.id]).get(page.id) if page.held else None
    return loss if loss and loss.released else None


def conclude(tx: Tx, page: Page, released: Loss, found: Observation, changes: Changes) -> None:
    """Carry out the loss that a check has found if it is the released one, or else hold it."""
    pages.update(tx, page.id, **changes)
    page = pages.get(tx, page.id)
    is_same = _is_same(released, found)
    both_are_texts = released.capture_id and found.capture_id
    if not is_same and both_are_texts and released.ground == HoldReason.CHANGED:
        # It differs at every request, so no check will agree. What the operator saw stands.
        transitions.carry_out(tx, page, released, LossStatus.RELEASED)
        return
    losses.record(tx, page, found)
    loss = losses.open_of(tx, [page.id])[page.id]
    if is_same:
        transitions.carry_out(tx, page, loss, LossStatus.RELEASED)
    else:
        transitions.hold(tx, page, loss, HoldReason.CHANGED)


def conclude_unanswered(tx: Tx, page: Page, released: Loss) -> None:
    """Carry out a released removal although the site gave no page: it may be gone for good."""
    detail = "The operator released its removal, and the site gave no page."
    pages.update(tx, page.id, reason=released.reason, detail=detail)
    transitions.carry_out(tx, pages.get(tx, page.id), released, LossStatus.RELEASED)


def _is_same(released: Loss, found: Observation) -> bool:
    """Whether both are removals, or both the same new text, apart from its numbers and ids."""
    if released.is_removal or not found.capture_id:
        return released.is_removal and not found.capture_id
    if released.text_hash and "://" in (found.became or ""):  # a redirect, whatever it leads to
        return released.text_hash == found.text_hash
    return (released.was, released.became) == (found.was, found.became)
