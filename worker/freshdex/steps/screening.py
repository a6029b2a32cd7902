"""Before a live page's new text is cut and embedded: is it an edit, or a loss for the review?"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from freshdex.catalog import captures, leases, losses, publications, relations
from freshdex.catalog.captures import Capture
from freshdex.catalog.database import Tx
from freshdex.catalog.losses import Loss, Sighting
from freshdex.catalog.pages import Page
from freshdex.catalog.states import Channel
from freshdex.document import Document
from freshdex.errors import PageError
from freshdex.lifecycle import evidence, faults, not_found
from freshdex.lifecycle.evidence import Text
from freshdex.lifecycle.likeness import share_kept
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex_producers.sources import Source
from freshdex_producers.urls import alias_key

_LONGEST_NOTICE = 2000

Clean = Callable[[Capture], Document]


def goes_to_review(
    runtime: Runtime, page: Page, source: Source, capture: Capture, document: Document, clean: Clean
) -> bool:
    with runtime.catalog.read() as tx:
        earlier = losses.last_decided(tx, page.id)
        live = captures.get(tx, page.capture_id)
        if live is None or (earlier and earlier.capture_id == capture.id):
            return False  # the review has allowed this very capture
        old_text = captures.text(tx, page.content_hash or "")
        lost_text = _text_lost_before(tx, page, earlier)
        detour = faults.temporary_target(tx, page)
        to_another_page = detour and relations.is_live_elsewhere(tx, page, alias_key(detour))

    if detour and to_another_page:
        error, sighting = faults.temporary_redirect(page, detour)
    elif found := _replacement(page, live, old_text, capture, document, clean):
        error, sighting = _describe(document), replace(found, capture_id=capture.id)
    else:
        return False
    with runtime.catalog.write(durable=False) as tx:
        page = leases.confirm(tx, page)
        if lost_text and sighting.reason == Reason.REPLACED:
            if share_kept(lost_text, document.text) >= evidence.KEPT_BEYOND_DOUBT:
                losses.undo(tx, page.id)
                return False
            sighting = replace(sighting, serious=False)  # a front page is replaced again and again
        if page.channel == Channel.PUSH:  # a new text is what its sender asked for
            sighting = replace(sighting, serious=False)
        if sighting.reason == Reason.REPLACED and _may_be_not_found(tx, page, document):
            not_found.probe(tx, page, source)
        faults.record(tx, page, error, sighting)
    return True


def _replacement(
    page: Page, live: Capture, old_text: str, capture: Capture, document: Document, clean: Clean
) -> Sighting | None:
    paths = [
        alias_key(url).partition("?")[0] for url in (page.url, live.final_url, capture.final_url)
    ]
    new_target = alias_key(capture.final_url) if paths[2] not in paths[:2] else None
    if not new_target and share_kept(old_text, document.text) >= evidence.KEPT_BEYOND_DOUBT:
        return None
    old = Text(old_text, None)
    with suppress(PageError):  # with today's settings, since their change is none of the site's
        before = clean(live)
        old = Text(before.text, before.metadata.title)
    new = Text(document.text, document.metadata.title)
    return evidence.replacement(old, new, page.url, new_target)


def _text_lost_before(tx: Tx, page: Page, loss: Loss | None) -> str | None:
    """What the page said until it was last replaced."""
    if loss is None or loss.reason != Reason.REPLACED or loss.lost_hash == page.content_hash:
        return None
    kept = loss.lost_hash is not None and captures.has_text(tx, loss.lost_hash)
    return captures.text(tx, loss.lost_hash) if loss.lost_hash and kept else None


def _may_be_not_found(tx: Tx, page: Page, document: Document) -> bool:
    wanted = publications.wanted(tx, page.id).values()
    retitled = all(version.payload.get("title") != document.metadata.title for version in wanted)
    return retitled and len(document.text) < _LONGEST_NOTICE


def _describe(document: Document) -> PageError:
    opening = " ".join(document.text[:200].split())
    return PageError(Reason.REPLACED, f"Little is left of its text. It now begins: {opening}")
