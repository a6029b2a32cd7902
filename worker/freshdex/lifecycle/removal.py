"""Removing pages: only on evidence, and only once the evidence is not a site-wide accident."""

from freshdex import log
from freshdex.catalog import (
    losses,
    pages,
    queues,
    sources,
)
from freshdex.catalog.database import Tx
from freshdex.catalog.pages import Changes, Page
from freshdex.catalog.states import Outcome, State, Step
from freshdex.errors import PageError
from freshdex.lifecycle import transitions
from freshdex.reasons import Reason
from freshdex.settings.root import RemovalSettings

_PATIENCE_SECONDS = 900  # for a source's other checks to end before its removals are judged
_WITNESS_SECONDS = 60
_WITNESSES = 5
_REVIEW_BATCH = 500


def review(tx: Tx, settings: RemovalSettings) -> None:
    """Decide about the pages that seem to be gone, each source and kind of evidence together."""
    for source_id, reason, since in losses.waiting(tx):
        patient = tx.now - since < _PATIENCE_SECONDS
        if patient and losses.any_under_way(tx, source_id, _WITNESS_SECONDS):
            continue
        going = losses.going(tx, source_id, reason)
        enough = int(going / settings.hold_share) + 2  # to know that these are not too many
        live = losses.live(tx, source_id, up_to=enough)
        hold = is_mass_removal(going, live, settings)
        if not hold and patient and _call_witnesses(tx, source_id, since):
            continue
        for page in losses.lock_waiting(tx, source_id, reason, _REVIEW_BATCH):
            if page.requested > page.served:
                transitions.request(tx, [page.id])
            elif hold:
                transitions.hold(tx, page)
            else:
                _carry_out(tx, page, patient=patient)
        if hold:
            name = sources.get(tx, source_id).spec.name
            log.warning("removals held", source=name, reason=reason, pages=going, of=live)


def is_mass_removal(going: int, live: int, settings: RemovalSettings) -> bool:
    many = going >= settings.hold_min_pages or going == live > 1
    return many and going > settings.hold_share * live


def release_held(tx: Tx, source_id: int) -> list[int]:
    """Carry out some of a source's held removals. Returns their pages."""
    held = losses.lock_held(tx, source_id, _REVIEW_BATCH)
    for page in held:
        transitions.remove(tx, page, Changes(served=page.requested))
    return [page.id for page in held]


def expire(tx: Tx) -> None:
    for page in queues.lock_expired(tx, _REVIEW_BATCH):
        if sources.get(tx, page.source_id).spec.ttl is None:
            pages.update(tx, page.id, expires_at=None)
        else:
            transitions.dismiss(
                tx, page, PageError(Reason.EXPIRED, "It is older than its source's ttl.")
            )


def _call_witnesses(tx: Tx, source_id: int, since: float) -> bool:
    """Before believing that a page is gone, see that some other page of its source is not.

    Scheduled checks are spread over days, so a bad deploy would otherwise take pages one by one
    and never look like a mass removal. Returns whether there is an answer to wait for.
    """
    witnesses = losses.witnesses(tx, source_id, since - _WITNESS_SECONDS, _WITNESSES)
    transitions.request(tx, witnesses)
    return bool(witnesses)


def _carry_out(tx: Tx, page: Page, *, patient: bool) -> None:
    """A page that has moved goes only once its text is live at the new address."""
    successors = pages.by_ids(tx, [page.alias_of or 0]) if page.reason == Reason.MOVED else []
    if all(successor.state == State.INDEXED for successor in successors):
        transitions.remove(tx, page, Changes())
    elif not patient or successors[0].step in (Step.REST, Step.REVIEW):
        transitions.give_up(tx, page, Outcome.REJECTED, Changes())
