"""Compare the text that a page has now with the one that readers had at an earlier time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, pairwise

from freshdex.catalog.content.versions import Version
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages
from freshdex.catalog.publishing import timeline
from freshdex.catalog.publishing.timeline import Served
from freshdex.errors import NotFound
from freshdex.operations.read import history
from freshdex.operations.read.revision_diff import LinkChange, link_changes
from freshdex.runtime import Runtime
from freshdex.times import parse_time, rfc3339


@dataclass(frozen=True, slots=True)
class Revision:
    number: int
    at: str  # when readers got it
    title: str | None
    text: str


@dataclass(frozen=True, slots=True)
class PageChange:
    url: str
    old: Revision
    new: Revision
    links: list[LinkChange]
    edits: list[str]  # the times at which the text or the title changed, in all the history kept
    begins_later: bool  # whether `old` is the first one kept, and later than the time asked for


@dataclass(frozen=True, slots=True)
class Removal:
    url: str
    at: str


def change_of(runtime: Runtime, url: str, since: str | int | None) -> PageChange | Removal:
    """Compare with the text at a time or of a revision, by default that before the last edit."""
    with runtime.catalog.read() as tx:
        page = history.page_at(tx, url)
        live = history.live_or_alias_version(tx, page)
        served = timeline.of_page(tx, live.page_id if live else page.id)
        # A removal that comes before any visible text belongs to a past that is hidden or purged.
        texts = [*dropwhile(lambda each: not each.version.content_hash, served)]
        if not live and served and not served[-1].version.content_hash:
            return Removal(page.url, rfc3339(served[-1].at))
        if not live:
            raise NotFound(f"{page.url} has no text in the collection: it is {page.state}.")
        if not texts or _wording(texts[-1].version) != _wording(live):
            texts.append(Served(live.created_at, live))
        edits = [(a, b) for a, b in pairwise(texts) if _wording(a.version) != _wording(b.version)]
        found: Served | None = edits[-1][0] if edits else texts[0]
        if isinstance(since, int):
            found = _numbered(tx, texts, live, since)
        elif since:
            moment = parse_time(since, tx.now)
            found = next((each for each in reversed(texts) if each.at < moment), None)
        old = found or texts[0]
        return PageChange(
            live.payload["url"],
            _revision(tx, old),
            _revision(tx, texts[-1]),
            link_changes(tx, old.version, live) if old.version.content_hash else [],
            [rfc3339(after.at) for _, after in edits],
            begins_later=found is None,
        )


def _wording(version: Version) -> tuple[str | None, str | None]:
    return version.content_hash, version.payload.get("title")


def _numbered(tx: Tx, served: Sequence[Served], live: Version, revision: int) -> Served:
    version = history.version_at(tx, pages.get(tx, live.page_id), revision)
    return next(
        (s for s in served if s.version.id == version.id), Served(version.created_at, version)
    )


def _revision(tx: Tx, served: Served) -> Revision:
    version = served.version
    text = history.text_of(tx, version)
    return Revision(version.revision, rfc3339(served.at), version.payload.get("title"), text)
