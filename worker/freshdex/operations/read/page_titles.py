"""List live pages with their titles, a bounded number at a time."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from freshdex.catalog.admin.visibility import visible_sources
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import live_pages
from freshdex.catalog.pages.live_pages import Place
from freshdex.catalog.publishing import generations
from freshdex.catalog.states import Role
from freshdex.errors import UsageError
from freshdex.operations.read.history import address_of
from freshdex.runtime import Runtime
from freshdex.suggestions import require_known

MAX_TITLES_READ = 20_000  # by one call that looks for words
MAX_PREFIXES = 50


@dataclass(frozen=True, slots=True)
class TitledPage:
    url: str
    title: str | None
    source: str


@dataclass(frozen=True, slots=True)
class TitledPages:
    pages: list[TitledPage]
    cursor: str | None  # the URL to go on after, unless these are the last


def titled_pages(
    runtime: Runtime,
    limit: int,
    *,
    source: Sequence[str] = (),
    url_prefix: Sequence[str] = (),
    title: str = "",
    cursor: str = "",
) -> TitledPages:
    """Return the pages after the URL `cursor` whose titles contain every word of `title`."""
    if cursor and not (cursor.isprintable() and "://" in cursor):
        raise UsageError("The cursor is not one that this list gave. Leave it out to start again.")
    if len(url_prefix) > MAX_PREFIXES:
        raise UsageError(f"Give at most {MAX_PREFIXES} values of `url_prefix`.")
    words = _folded(title).split()
    most = MAX_TITLES_READ if words else limit
    with runtime.catalog.read() as tx:
        source_ids = _source_ids(tx, source)
        if not (serving := generations.by_role(tx).get(Role.SERVING)):
            return TitledPages([], None)
        places = [_place(tx, serving.id, prefix) for prefix in url_prefix]
        read = live_pages.after(
            tx, serving.id, cursor, most + 1, source_ids=source_ids, places=places
        )
    # Titles are matched here, since SQLite folds the case of ASCII letters only.
    found = [
        TitledPage(url, about.get("title"), about["source"])
        for url, about in read[:most]
        if runtime.access.sees_version(about) and _has_all(about.get("title") or "", words)
    ]
    if len(found) > limit:
        return TitledPages(found[:limit], found[limit - 1].url)
    return TitledPages(found, read[most - 1].url if len(read) > most else None)


def _source_ids(tx: Tx, names: Sequence[str]) -> list[int]:
    known = {each.spec.name: each.id for each in visible_sources(tx)} if names else {}
    require_known("source", names, known)
    return [known[name] for name in names]


def _place(tx: Tx, generation_id: int, written: str) -> Place:
    """Resolve a prefix as search does: `/v1` is that page or folder if there is one, not `/v10`."""
    prefix = address_of(written)
    folder = [] if prefix.endswith("/") else [Place(prefix, is_whole_segment=True)]
    for place in [*folder, Place(prefix, is_whole_segment=False)]:
        if live_pages.after(tx, generation_id, "", 1, places=[place]):
            return place
    raise UsageError(f"No indexed page is under {prefix}. Check its scheme, host and path.")


def _has_all(title: str, words: Sequence[str]) -> bool:
    folded = _folded(title)
    return all(word in folded for word in words)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
