"""Removing pages: only on evidence, and only once the evidence is not a site-wide accident."""

from dataclasses import replace
from typing import Any

from freshdex import log
from freshdex.catalog import (
    captures,
    generations,
    leases,
    losses,
    pages,
    publications,
    queues,
    relations,
    runs,
    sources,
    versions,
)
from freshdex.catalog.database import Tx
from freshdex.catalog.pages import Page
from freshdex.catalog.states import Kind, Outcome, State, Step
from freshdex.errors import PageError
from freshdex.lifecycle import outcomes
from freshdex.lifecycle.identity import hash_of
from freshdex.reasons import Reason
from freshdex.settings.root import RemovalSettings
from freshdex_producers.urls import alias_key

_FINAL = (Reason.FORGOTTEN, Reason.SOURCE_REMOVED, Reason.EXPIRED)  # never checked again
_PATIENCE_SECONDS = 900  # for a source's other checks to end before its removals are judged
_WITNESS_SECONDS = 60
_WITNESSES = 5
_REVIEW_BATCH = 500


def retire(tx: Tx, page: Page, **values: Any) -> None:
    """Want an empty revision everywhere. The index step publishes it like any other."""
    revision = page.revision + 1
    empty = versions.add(
        tx, [], page_id=page.id, revision=revision, version=hash_of(), fingerprint="", payload={}
    )
    for generation in generations.by_role(tx).values():
        publications.want(tx, generation.id, empty)
    if values.get("reason", page.reason) in _FINAL:
        values |= {"check_at": None, "served": page.requested}
    cleared = ("capture_id", "content_hash", "recipe_hash", "expires_at", "missing_since")
    values |= dict.fromkeys(cleared) | outcomes.homeward(tx, page)
    leases.release(tx, page, Step.INDEX, tx.now, revision=revision, held=False, **values)
    captures.drop_unused(tx, page.id, keep=[values.get("candidate_id", page.candidate_id)])
    recheck_aliases(tx, page)


def dismiss(tx: Tx, page: Page, error: PageError, **values: Any) -> None:
    """Remove a page on grounds that need no review, since they are our own."""
    final = error.reason in _FINAL
    interval = sources.get(tx, page.source_id).spec.max_interval
    values |= {"reason": error.reason, "detail": error.detail, "candidate_id": None}
    values["check_at"] = None if final else tx.now + interval
    if page.kind == Kind.PAGE and (page.capture_id or page.step == Step.INDEX):
        retire(tx, page, **values)
        return
    captures.drop_unused(tx, page.id, keep=[])
    if page.state == State.REMOVED or error.reason in (Reason.FORGOTTEN, Reason.SOURCE_REMOVED):
        outcome, state = Outcome.UNCHANGED, State.REMOVED
    else:
        outcome, state = Outcome.REJECTED, State.REJECTED
    if final:
        page = replace(page, served=page.requested)
        values["served"] = page.served
    outcomes.settle(tx, page, outcome, state=state, capture_id=None, **values)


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
                leases.release(tx, page, Step.FETCH, tx.now)
            elif hold:
                outcomes.settle(tx, page, Outcome.FAILED, held=True)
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
        retire(tx, page, served=page.requested)
    return [page.id for page in held]


def expire(tx: Tx) -> None:
    for page in queues.lock_expired(tx, _REVIEW_BATCH):
        if sources.get(tx, page.source_id).spec.ttl is None:
            pages.update(tx, page.id, expires_at=None)
        else:
            dismiss(tx, page, PageError(Reason.EXPIRED, "It is older than its source's ttl."))


def precedence(url: str, key: str) -> tuple[bool, int, str]:
    """Of a page's spellings the least keeps it, in whatever order they arrive."""
    return alias_key(url) != key, len(url), url


def recheck_aliases(tx: Tx, page: Page) -> None:
    """Spellings that gave way to a page get their turn when it changes or goes."""
    runs.check_along(tx, page.id, relations.gave_way_to(tx, [page.id], Reason.DUPLICATE))


def displace_twins(tx: Tx, page: Page) -> None:
    """Now that a page is live, the lesser spellings of it can go."""
    key = page.alias_key or ""
    for twin in relations.twins(tx, page, key, page.content_hash or ""):
        if precedence(page.url, key) < precedence(twin.url, key):
            pages.update(tx, twin.id, recipe_hash=None)
            runs.check_along(tx, page.id, [twin.id])


def _call_witnesses(tx: Tx, source_id: int, since: float) -> bool:
    """Before believing that a page is gone, see that some other page of its source is not.

    Scheduled checks are spread over days, so a bad deploy would otherwise take pages one by one
    and never look like a mass removal. Returns whether there is an answer to wait for.
    """
    witnesses = losses.witnesses(tx, source_id, since - _WITNESS_SECONDS, _WITNESSES)
    pages.request(tx, witnesses)
    return bool(witnesses)


def _carry_out(tx: Tx, page: Page, *, patient: bool) -> None:
    """A page that has moved goes only once its text is live at the new address."""
    successors = pages.by_ids(tx, [page.alias_of or 0]) if page.reason == Reason.MOVED else []
    if all(successor.state == State.INDEXED for successor in successors):
        retire(tx, page)
    elif not patient or successors[0].step in (Step.REST, Step.REVIEW):
        outcomes.settle(tx, page, Outcome.REJECTED)
