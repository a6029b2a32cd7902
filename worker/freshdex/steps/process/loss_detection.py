"""Decide whether a live page's new text is an edit, or a loss that goes to the review."""

import html
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from w3lib.encoding import html_to_unicode

from freshdex.catalog.content import captures
from freshdex.catalog.content.blobs import digest
from freshdex.catalog.content.captures import Capture
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import leases, pages, relations
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.publishing import publications
from freshdex.catalog.review import losses, sites
from freshdex.catalog.review.losses import Loss, Observation
from freshdex.catalog.states import Channel, HoldReason
from freshdex.clean.formats import generator_of
from freshdex.document import Document
from freshdex.errors import PageError
from freshdex.lifecycle import faults, soft_404
from freshdex.lifecycle.review import hold_rules
from freshdex.lifecycle.review.broken_pages import Template, breakage
from freshdex.lifecycle.review.error_patterns import STACK_TRACE
from freshdex.lifecycle.review.hold_rules import Text
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex_producers.sources import Source
from freshdex_producers.urls import alias_key

_LONGEST_NOTICE = 2000
_PAGES_SHOWING_THE_TEMPLATE = 4
_TAG = re.compile(r"<[^<>]*>")
_BROKEN: dict[str | None, str] = {
    HoldReason.ERROR_PAGE: "An error stands in place of its content.",
    HoldReason.NO_CONTENT: "Its template came without its content.",
}

Clean = Callable[[Capture], Document]


def goes_to_review(
    runtime: Runtime, page: Page, source: Source, capture: Capture, document: Document, clean: Clean
) -> bool:
    """Send the page to the review if its new text is a loss, and return whether it was sent."""
    with runtime.catalog.read() as tx:
        earlier = losses.last_decided(tx, page.id)
        live = captures.get(tx, page.capture_id)
        if live is None or (earlier and earlier.capture_id == capture.id):
            return False  # the review has allowed this very capture
        if _is_laid_out_anew(tx, page, live, capture):
            return False
        old_text = captures.text(tx, page.content_hash or "")
        lost_text = _text_lost_before(tx, page, earlier)
        redirect = faults.temporary_target(tx, page)
        to_another_page = redirect and relations.is_live_elsewhere(tx, page, alias_key(redirect))

    if redirect and to_another_page:
        error, observation = faults.temporary_redirect(page, redirect)
    elif found := _replacement(runtime, page, live, old_text, capture, document, clean):
        error = _describe(found, document)
        observation = replace(found, capture_id=capture.id, text_hash=digest(document.text))
    else:
        return False
    with runtime.catalog.write(durable=False) as tx:
        page = leases.confirm(tx, page)
        is_replaced = observation.reason == Reason.REPLACED
        if lost_text and is_replaced and observation.became not in _BROKEN:
            if hold_rules.is_restored(lost_text, document.text):
                losses.undo(tx, page.id)
                return False
            if not observation.is_cut:  # a front page is replaced again and again
                observation = replace(observation, serious=False)
        if page.channel == Channel.PUSH:  # a new text is what its sender asked for
            observation = replace(observation, serious=False)
        if is_replaced and _may_be_not_found(tx, page, document):
            soft_404.probe(tx, page, source)
        faults.record(tx, page, error, observation)
    return True


def _is_laid_out_anew(tx: Tx, page: Page, live: Capture, capture: Capture) -> bool:
    """Say whether a file is read by other rules now, or its site has given it another URL."""
    generator = generator_of(capture.content_type)
    if page.channel != Channel.TREE:
        return False
    if generator != generator_of(live.content_type):
        return True
    return bool(generator) and any(v.moved_to for v in publications.wanted(tx, page.id).values())


def _replacement(
    runtime: Runtime,
    page: Page,
    live: Capture,
    old_text: str,
    capture: Capture,
    document: Document,
    clean: Clean,
) -> Observation | None:
    known_paths = {alias_key(url).partition("?")[0] for url in (page.url, live.final_url)}
    target = alias_key(capture.final_url)
    new_target = None if target.partition("?")[0] in known_paths else target
    if not new_target and hold_rules.is_small_edit(old_text, document.text):
        return None
    old = Text(old_text, None)
    with suppress(PageError):  # clean it again, so that a change of settings is not a loss
        before = clean(live)
        old = Text(before.text, before.metadata.title)
    new = Text(document.text, document.metadata.title)
    # A pushed document or a written file says what its author wants it to. A site's build may not.
    generated = not page.channel or (page.channel == Channel.TREE and "html" in live.content_type)
    if generated and (broken := breakage(old.words, new.words, _template(runtime, page, live))):
        wording_hash = soft_404.wording_hash_of(document, page.url)
        with runtime.catalog.read() as tx:
            # The site's not-found page is short and apologetic too, but means a deletion.
            is_deleted = soft_404.error_for(tx, page, wording_hash)
        if not is_deleted or STACK_TRACE.search(new.words):
            return Observation(Reason.REPLACED, was=wording_hash, became=broken.value)
    return hold_rules.replacement(old, new, page.url, new_target, generated=generated)


def _template(runtime: Runtime, page: Page, live: Capture) -> Template:
    with runtime.catalog.read() as tx:
        ids = sites.sample(tx, page, _PAGES_SHOWING_THE_TEMPLATE, without=[], healthy=False)
        hashes = {other.content_hash for other in pages.by_ids(tx, ids)} - {page.content_hash}
        others = [captures.text(tx, each) for each in hashes if each]
        body = captures.body(tx, live) if "html" in live.content_type else b""
    markup = html_to_unicode(live.content_type, body)[1]
    return Template(others, html.unescape(_TAG.sub(" ", markup)))


def _text_lost_before(tx: Tx, page: Page, loss: Loss | None) -> str | None:
    """Return the text that the page had until it was last replaced, if it is still stored."""
    if loss is None or loss.reason != Reason.REPLACED or loss.lost_hash == page.content_hash:
        return None
    lost = loss.lost_hash
    return captures.text(tx, lost) if lost and captures.has_text(tx, lost) else None


def _may_be_not_found(tx: Tx, page: Page, document: Document) -> bool:
    wanted = publications.wanted(tx, page.id).values()
    retitled = all(version.payload.get("title") != document.metadata.title for version in wanted)
    return retitled and len(document.text) < _LONGEST_NOTICE


def _describe(observation: Observation, document: Document) -> PageError:
    opening = " ".join(document.text[:200].split())
    what = _BROKEN.get(observation.became, "Much of its text is gone.")
    return PageError(Reason.REPLACED, f"{what} It now begins: {opening}")
