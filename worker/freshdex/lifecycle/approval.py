"""Which source owns a URL, and which requests may be made on a page's behalf."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import Kind
from freshdex.reasons import Reason
from freshdex_producers import scope
from freshdex_producers.secrets import public
from freshdex_producers.sources import Source
from freshdex_producers.urls import origin, same_site

WITHDRAWN = (Reason.OUT_OF_SCOPE, Reason.EXCLUDED)  # the reasons that `withdrawn` gives


def owners(tx: Tx, urls: Iterable[str]) -> dict[str, StoredSource]:
    """Return each URL's source: the one with the longest prefix; of equals, one not paused."""
    found = {}
    for url, candidates in sources.candidate_owners(tx, urls).items():
        claims = {(scope.claim(s.spec, url), not s.paused, -s.id): s for s in candidates}
        if claims and max(claims)[0]:
            found[url] = claims[max(claims)]
    return found


def owner(tx: Tx, url: str) -> StoredSource | None:
    return owners(tx, [url]).get(url)


def withdrawn(page: Page, source: Source) -> Reason | None:
    """Return why a page that is not named may no longer be requested, if its source narrowed."""
    if page.named:
        return None
    if page.kind.is_listing and page.found_by is None:  # it was named once, or its index was
        return Reason.OUT_OF_SCOPE
    return refusal(source, page.url, page.kind)


def refusal(source: Source, url: str, kind: Kind) -> Reason | None:
    """Return why a source does not approve a discovered URL, or None if it does."""
    listings = (*source.sitemaps, *source.feeds)
    listing = next((each for each in listings if origin(each) == origin(url)), None)
    if kind.is_listing:
        return None if listing or scope.claim(source, url) else Reason.OUT_OF_SCOPE
    refused = scope.refusal(source, url, listed_by=listing)
    return Reason(refused) if refused else None


def may_follow(tx: Tx, page: Page, source: Source, target: str) -> bool:
    """Whether a redirect may be followed: within the scope, or to a page already approved."""
    if scope.claim(source, target) or is_approved(tx, target):
        return True
    if not same_site(page.url, target):
        return False
    if page.named or _path(page.url) == _path(public(target)):
        return True
    # A listed URL is approved singly, as one that the operator names is.
    listed = page.depth is None and not source.allow
    return listed and scope.refusal(source, target, listed_by=target) is None


def is_approved(tx: Tx, url: str) -> bool:
    """Whether a URL is a page in its own right, or would become one if it were discovered."""
    page = pages.by_url(tx, url)
    if page and not page.channel:  # a file's URL is only cited
        source = sources.get(tx, page.source_id)
        barred = source.paused or page.reason == Reason.FORGOTTEN
        return not (barred or withdrawn(page, source.spec))
    claimant = owner(tx, url)
    forgotten = page and page.reason == Reason.FORGOTTEN
    return claimant is not None and not (claimant.paused or forgotten)


def _path(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.path.rstrip("/"), parts.query


def settle_start(tx: Tx, start: Page) -> None:
    """Record whether a start URL such as `/docs` is a folder: it is if it led into `/docs/`."""
    is_folder = urlsplit(start.final_url).path.startswith(f"{urlsplit(start.url).path}/")
    for source in sources.candidate_owners(tx, [start.url])[start.url]:
        for written in set(source.spec.crawl) - source.starts.keys():
            if public(written) == start.url:
                sources.note_start(tx, source, written, is_folder=is_folder)
