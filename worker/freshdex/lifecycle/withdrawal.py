"""What becomes of a page that its source no longer approves. It is never requested again.

So a redirect from it cannot be seen, and a move is shown by its text at an approved address.
"""

from collections.abc import Iterator
from os.path import commonprefix

from freshdex.catalog.content import captures
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages
from freshdex.catalog.pages.pages import Changes, Page
from freshdex.catalog.review.losses import Observation
from freshdex.catalog.sources import approvals, sources
from freshdex.catalog.states import State
from freshdex.errors import PageError
from freshdex.lifecycle import approval, schedule, source_changes, transitions
from freshdex.lifecycle.review.hold_rules import KEPT_BY_AN_EDIT
from freshdex.lifecycle.similarity import share_kept
from freshdex.reasons import Reason
from freshdex_producers.scope import prefixes
from freshdex_producers.sources import Source
from freshdex_producers.urls import origin


def applies(tx: Tx, page: Page) -> bool:
    return bool(approval.withdrawn(page, sources.get(tx, page.source_id).spec))


def record(tx: Tx, page: Page, error: PageError) -> None:
    """End the check of a withdrawn page: another source takes it, or its text is a loss."""
    why = Changes(reason=error.reason, detail=error.detail)
    if not page.kind.is_listing and (heir := approval.owner(tx, page.url)):
        transitions.check_again(tx, page)
        source_changes.transfer(tx, page, heir.id)
    elif page.content_hash:
        spec = sources.get(tx, page.source_id).spec
        why |= schedule.after_failed_check(page, spec, tx.now, error)
        transitions.send_to_review(tx, page, Observation(error.reason, serious=None), why)
    else:
        transitions.rest_withdrawn(tx, page, why)


def link_to_successor(tx: Tx, page: Page) -> Page | None:
    """Find the live page that a withdrawn one has become, and record that as a move.

    It has the same text, or is on another origin, ends in the same path and keeps most of the text.
    """
    spec = sources.get(tx, page.source_id).spec
    by_path = pages.by_urls(tx, _on_other_origins(tx, page, spec)).values()

    def likeness(other: Page) -> tuple[bool, int]:
        same_ending = len(commonprefix([page.url[::-1], other.url[::-1]]))  # noqa: RUF071
        return other.content_hash == page.content_hash, same_ending

    found = [*by_path, *approvals.with_same_text(tx, page)]
    for other in sorted(found, key=likeness, reverse=True):
        is_live = other.state == State.INDEXED and other.source_id == page.source_id
        if is_live and not approval.withdrawn(other, spec) and _keeps_text(tx, page, other):
            detail = f"Its address is no longer approved, and its text lives on at {other.url}"
            pages.update(tx, page.id, alias_of=other.id, reason=Reason.MOVED, detail=detail)
            return other
    return None


def _on_other_origins(tx: Tx, page: Page, source: Source) -> Iterator[str]:
    """Yield each ending of a page's path, under each place of its source on another origin."""
    url = page.url
    newest = approvals.url_on_newest_host(tx, page.source_id) or url  # single URLs give no prefix
    known = *source.sitemaps, *source.feeds, *prefixes(source), newest
    listed = (f"{origin(each)}/" for each in known if each.startswith("http"))
    segments = url.removeprefix(f"{origin(url)}/").split("/")
    for base in {*prefixes(source), *listed}:
        if origin(base) != origin(url):
            yield from (base + "/".join(segments[start:]) for start in range(len(segments)))


def _keeps_text(tx: Tx, page: Page, other: Page) -> bool:
    if not (page.content_hash and other.content_hash):
        return False
    old, new = captures.text(tx, page.content_hash), captures.text(tx, other.content_hash)
    return share_kept(old, new) >= KEPT_BY_AN_EDIT
