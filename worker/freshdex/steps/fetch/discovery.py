"""Turning what a sitemap, a feed or a crawled page lists into pages, within the source's scope.

A page that is no longer listed is checked, never removed: only its own reply can remove it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from freshdex.catalog.crawling import session_parameters, skips
from freshdex.catalog.crawling.page_limits import PageCounts
from freshdex.catalog.crawling.skips import Skipped
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.pages import pages, relations, runs
from freshdex.catalog.pages.pages import Changes, NewPage, Page
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import Kind, Step
from freshdex.errors import PageError
from freshdex.lifecycle import (
    approval,
    delivery,
    session_ids,
    source_changes,
    transitions,
    withdrawal,
)
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex_producers import links, scope
from freshdex_producers.entries import BadListing, Entry
from freshdex_producers.secrets import public
from freshdex_producers.sources import CRAWL_PAGE_LIMIT
from freshdex_producers.urls import InvalidUrl, host_key, normalize, origin

# A calendar is an endless chain of pages of one shape; real pagination is seldom this long.
_MAX_CHAIN = 20


@dataclass
class _Reading:
    """One pass over what a parent lists."""

    parent: Page
    source: StoredSource
    page_counts: PageCounts
    seen: set[int] = field(default_factory=set)
    skipped: Skipped = field(default_factory=Skipped)

    @property
    def depth(self) -> int | None:
        """The crawl depth of the pages that the parent links to, or None for a listing."""
        return None if self.parent.depth is None else self.parent.depth + 1


def discover(
    runtime: Runtime, parent: Page, source: StoredSource, body: bytes, content_type: str
) -> None:
    """Add or update the pages that a listing or a crawled page names."""
    reading = _Reading(parent, source, runtime.page_counts)
    try:
        for batch in batches(_approved(reading, _entries(parent, body, content_type))):
            with runtime.catalog.write(durable=False) as tx:
                _admit(tx, reading, batch)
    except BadListing as error:
        raise PageError(Reason.BAD_LISTING, str(error)) from None
    with runtime.catalog.write(durable=False) as tx:
        _check_unlisted(tx, reading)
        skips.replace(tx, parent.id, list(reading.skipped.values()))


def keep_children(runtime: Runtime, parent: Page) -> None:
    """Have a run check the known children of a listing or crawled page that has failed."""
    if not parent.kind.is_listing and parent.depth is None:
        return
    with runtime.catalog.write(durable=False) as tx:
        for run_id in runs.following(tx, parent.id):
            for batch in batches(relations.live_children(tx, parent)):
                transitions.request_in_run(tx, run_id, batch, follows=True)


def adopt(tx: Tx, page: Page, source: StoredSource, url: str) -> int:
    """Give a moved page's crawl position and runs to the page at `url`, and return its id."""
    # An assigned page takes its labels along, but never its source's credentials to another origin.
    assigned = page.assigned and origin(url) == origin(page.url)
    owner = source if assigned else approval.owner(tx, url) or source
    known = pages.by_url(tx, url)
    new = NewPage(url=url, source_id=owner.id, found_by=page.id, depth=page.depth, chain=page.chain)
    if assigned:
        new["named"] = new["assigned"] = True
    added = pages.add(tx, [] if known else [new])
    successor = known or pages.by_urls(tx, [url])[url]
    if not successor.named:
        pages.renew_secret(tx, successor, url)
    if _is_nearer(page.depth, successor) and not successor.channel:
        pages.update(tx, successor.id, depth=page.depth)
    if known and known.reason == Reason.DUPLICATE:
        transitions.request_along(tx, page, [known.id])
    for run_id in runs.awaiting(tx, page.id):
        if added:
            runs.await_pages(tx, run_id, added, follows=True)
        else:
            transitions.request_in_run(tx, run_id, [successor.id], follows=page.depth is not None)
    return successor.id


def _entries(parent: Page, body: bytes, content_type: str) -> Iterator[Entry]:
    if parent.kind == Kind.SITEMAP:
        from freshdex_producers.listings import read_sitemap

        return read_sitemap(body, parent.final_url)
    if parent.kind == Kind.FEED:
        from freshdex_producers.listings import read_feed

        return read_feed(body, parent.final_url, content_type)
    return links.read_links(body, parent.final_url, content_type)


def _approved(reading: _Reading, entries: Iterable[Entry]) -> Iterator[Entry]:
    parent, spec = reading.parent, reading.source.spec
    seen = {parent.url}
    for entry in entries:
        try:
            url = normalize(entry.url)
        except InvalidUrl:
            without_password = entry.url.rpartition("@")[2]
            reading.skipped.note(Reason.INVALID_URL, without_password)
            continue
        if public(url) in seen:
            continue
        seen.add(public(url))
        if entry.is_listing:
            refusal: str | None = scope.listing_refusal(spec, url, listed_by=parent.url)
        else:
            listing = None if parent.kind == Kind.PAGE else parent.url
            refusal = scope.refusal(spec, url, listed_by=listing)
        if not refusal and parent.kind == Kind.PAGE and links.is_unreadable(url):
            refusal = Reason.UNSUPPORTED_TYPE
        if refusal:
            reading.skipped.note(Reason(refusal), url)
        else:
            yield Entry(url, entry.modified, entry.is_listing)


def _admit(tx: Tx, reading: _Reading, entries: Sequence[Entry]) -> None:
    if reading.depth is not None:
        entries = _without_sessions(tx, entries)
    known = pages.by_urls(tx, [entry.url for entry in entries])
    owners = approval.owners(tx, [entry.url for entry in entries if not entry.is_listing])
    revisited = []
    known_entries = [entry for entry in entries if entry.url in known]
    for entry in sorted(known_entries, key=lambda entry: known[entry.url].id):
        page = known[entry.url]
        if delivery.is_barred(page) or (reading.depth or 0) > reading.source.spec.max_depth:
            continue
        if page.channel:
            if not delivery.release_to_web(tx, page):
                continue
            page = pages.get(tx, page.id)
            transitions.request(tx, [page.id])
        _revisit(tx, reading, entry, page, owners.get(entry.url))
        revisited.append(page.id)

    unknown = [entry for entry in entries if entry.url not in known]
    admitted = _within_limits(tx, reading, unknown)
    added = pages.add(tx, [_new_page(reading, each, owners.get(each.url)) for each in admitted])
    reading.seen.update(revisited, added)
    for run_id in runs.following(tx, reading.parent.id):
        runs.await_pages(tx, run_id, added, follows=True)
        transitions.request_in_run(tx, run_id, revisited, follows=True)


def _without_sessions(tx: Tx, found: Sequence[Entry]) -> list[Entry]:
    hosts = {host_key(link.url) for link in found if "?" in link.url}
    names = {host: session_parameters.of_host(tx, host) for host in hosts}
    plain = (session_ids.without(link.url, names.get(host_key(link.url), ())) for link in found)
    return [Entry(url) for url in dict.fromkeys(plain)]


def _within_limits(tx: Tx, reading: _Reading, entries: Sequence[Entry]) -> Iterator[Entry]:
    spec, crawling = reading.source.spec, reading.depth is not None
    limit = spec.max_pages or (CRAWL_PAGE_LIMIT if crawling else None)
    room = len(entries)
    if limit and entries:
        room = reading.page_counts.room(tx, reading.source.id, limit, wanted=len(entries))
    for entry in entries:
        if (reading.depth or 0) > spec.max_depth:
            reading.skipped.note(Reason.DEPTH_LIMIT, entry.url)
        elif _chain(reading, entry) > _MAX_CHAIN or (crawling and scope.is_trap(entry.url)):
            reading.skipped.note(Reason.CRAWL_TRAP, entry.url)
        elif room <= 0:
            reading.skipped.note(Reason.PAGE_LIMIT, entry.url)
        else:
            if not entry.is_listing:
                room -= 1
            yield entry


def _chain(reading: _Reading, entry: Entry) -> int:
    """Return how many URLs of one shape, or nested listings, lead to this entry in a row."""
    parent = reading.parent
    alike = reading.depth is not None and scope.url_shape(entry.url) == scope.url_shape(parent.url)
    return parent.chain + 1 if alike or entry.is_listing else 0


def _new_page(reading: _Reading, entry: Entry, owner: StoredSource | None) -> NewPage:
    return {
        "url": entry.url,
        "kind": Kind.SITEMAP if entry.is_listing else Kind.PAGE,
        "source_id": (owner or reading.source).id,
        "found_by": reading.parent.id,
        "listed_at": entry.modified,
        "depth": reading.depth,
        "chain": _chain(reading, entry),
    }


def _revisit(
    tx: Tx, reading: _Reading, entry: Entry, page: Page, owner: StoredSource | None
) -> None:
    """Bring a known page up to date with what its parent now says of it."""
    parent, changes = reading.parent, Changes()
    if not page.named:  # no link may change what the operator gave
        pages.renew_secret(tx, page, entry.url)
    # A dead link is the site's own problem, unless a listing names it: so the listing adopts it.
    if page.found_by is None or not page.listed or (parent.kind.is_listing and not page.capture_id):
        changes |= {"found_by": parent.id, "listed": True}
    if owner and page.kind == Kind.PAGE and not page.assigned:
        source_changes.transfer(tx, page, owner.id)
    elif page.source_id != reading.source.id and withdrawal.applies(tx, page):
        source_changes.transfer(tx, page, reading.source.id)
    if page.reason in approval.WITHDRAWN and page.step in (Step.REST, Step.REVIEW):
        transitions.request(tx, [page.id])
    if page.reason == Reason.SOURCE_REMOVED and page.step == Step.REST:
        changes |= Changes(source_id=(owner or reading.source).id, assigned=False)
        transitions.request(tx, [page.id])
    if page.kind == Kind.PAGE and _is_nearer(reading.depth, page):
        changes["depth"] = reading.depth
        # Its links were not followed before, or were cut off by the depth limit.
        if page.depth is None or page.depth >= reading.source.spec.max_depth:
            transitions.request_along(tx, parent, [page.id], follows=True)
    if entry.modified and entry.modified > (page.listed_at or page.checked_at or tx.now):
        changes["listed_at"] = entry.modified
        soonest = (page.checked_at or 0) + reading.source.spec.min_interval
        pages.bring_forward(tx, page, max(tx.now, soonest))
    elif entry.modified and page.listed_at is None:
        changes["listed_at"] = entry.modified
    if changes:
        pages.update(tx, page.id, **changes)


def _is_nearer(depth: int | None, page: Page) -> bool:
    return depth is not None and (page.depth is None or depth < page.depth)


def _check_unlisted(tx: Tx, reading: _Reading) -> None:
    """Request a check of the live pages that the parent no longer lists."""
    parent = reading.parent
    following = runs.following(tx, parent.id)
    absent = [child for child in relations.live_children(tx, parent) if child not in reading.seen]
    for batch in batches(absent):
        just_dropped = relations.unlist(tx, batch)
        if not following:
            transitions.request(tx, just_dropped)
        for run_id in following:
            transitions.request_in_run(tx, run_id, batch, follows=True)
