"""One page under several addresses: which of them keeps it."""

from freshdex.catalog import pages, relations
from freshdex.catalog.database import Tx
from freshdex.catalog.pages import Page
from freshdex.catalog.states import State
from freshdex.lifecycle import transitions
from freshdex_producers.urls import alias_key


def better_twin(tx: Tx, page: Page, key: str, content_hash: str) -> Page | None:
    """Another spelling of this address with the same text, that has the better right to it."""
    better = [
        twin
        for twin in relations.twins(tx, page, key, content_hash)
        if _precedence(twin.url, key) < _precedence(page.url, key)
        # A page that is live stays so until its twin is.
        and (twin.state == State.INDEXED or page.state != State.INDEXED)
    ]
    return next(iter(better), None)


def displace_twins(tx: Tx, page: Page) -> None:
    """Now that a page is live, the lesser spellings of it can go."""
    key = page.alias_key or ""
    for twin in relations.twins(tx, page, key, page.content_hash or ""):
        if _precedence(page.url, key) < _precedence(twin.url, key):
            pages.update(tx, twin.id, recipe_hash=None)
            transitions.request_along(tx, page, [twin.id])


def _precedence(url: str, key: str) -> tuple[bool, int, str]:
    """Of a page's spellings the least keeps it, in whatever order they arrive."""
    return alias_key(url) != key, len(url), url
