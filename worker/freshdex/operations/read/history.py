"""Read a page's past: its captures, the text and diffs of its revisions, and old citations."""

import difflib
import uuid
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypedDict

from freshdex.access import TokenRole
from freshdex.catalog.admin.visibility import sees_groups, sees_page
from freshdex.catalog.content import captures, chunks, versions
from freshdex.catalog.content.chunks import StoredChunk
from freshdex.catalog.content.versions import Version
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.publishing import generations, publications
from freshdex.catalog.states import Role
from freshdex.errors import NotFound, UsageError
from freshdex.lifecycle.similarity import share_kept
from freshdex.results import Citation
from freshdex.runtime import Runtime
from freshdex.steps.index.points import metadata_of
from freshdex.times import rfc3339
from freshdex_producers.urls import InvalidUrl, identity

_KEPT_BY_AN_EDIT = 0.25
_COMPARED = ("title", "language", "source", "labels", "chunker", "embedding_model")

# `diff` is a unified diff, and `metadata` has the `from` and `to` values of each key that changed.
Diff = TypedDict(
    "Diff", {"url": str, "from": int, "to": int, "diff": str, "metadata": dict[str, dict[str, Any]]}
)


@dataclass(frozen=True, slots=True)
class RawCapture:
    body: bytes
    content_type: str
    base_url: str
    fetched_at: str
    revision: int | None  # the revision that was made from it, if any


def address_of(written: str) -> str:
    """Return the catalog's form of a typed URL. Raise `UsageError` if it is invalid."""
    try:
        return identity(written)
    except InvalidUrl as error:
        raise UsageError(str(error)) from None


def page_at(tx: Tx, url: str) -> Page:
    """Return the page at a URL. Raise `NotFound` if there is none that the caller may see."""
    page = pages.by_url(tx, address_of(url))
    if page is None or not sees_page(tx, page.id):
        raise NotFound(f"{address_of(url)} is not in the catalog. `freshdex ingest` adds it.")
    return page


def live_version(tx: Tx, page_id: int) -> Version | None:
    """Return the version of a page that readers get now, if the caller may see it."""
    serving = generations.by_role(tx).get(Role.SERVING)
    version = publications.published(tx, serving.id, [page_id]).get(page_id) if serving else None
    shown = version and version.content_hash and versions.is_visible(tx, version)
    return version if shown else None


def live_or_alias_version(tx: Tx, page: Page) -> Version | None:
    """Return a page's live version, or that of the page that it moved to or duplicates."""
    live = live_version(tx, page.id)
    if live is None and page.alias_of and sees_page(tx, page.alias_of):
        return live_version(tx, page.alias_of)
    return live


def raw_capture(runtime: Runtime, url: str, revision: int | None = None) -> RawCapture:
    """Return a revision's capture, or by default the last one kept, even if it was rejected."""
    runtime.access.require(TokenRole.ADMIN)  # a capture holds all that cleaning left out
    with runtime.catalog.read() as tx:
        page = page_at(tx, url)
        capture_id = None if revision else page.candidate_id or page.capture_id
        if capture_id is None and (revision or page.revision):
            capture_id = version_at(tx, page, revision).capture_id
        capture = captures.get(tx, capture_id)
        if not (capture and sees_groups(tx, capture.groups_key)):
            raise NotFound(f"No capture of {page.url} is kept: none came, or it was pruned.")
        made = (v.revision for v in versions.of_page(tx, page.id) if v.capture_id == capture.id)
        return RawCapture(
            captures.body(tx, capture),
            capture.content_type,
            capture.base_url,
            rfc3339(capture.fetched_at),
            revision or max(made, default=None),
        )


def normalized_text(runtime: Runtime, url: str, revision: int | None = None) -> str:
    with runtime.catalog.read() as tx:
        return _text(tx, version_at(tx, page_at(tx, url), revision))


def diff(runtime: Runtime, url: str, old: int | None = None, new: int | None = None) -> Diff:
    """Compare two revisions: by default the newest, and the last with another text or title."""
    with runtime.catalog.read() as tx:
        page = page_at(tx, url)
        known = versions.of_page(tx, page.id)
        after = version_at(tx, page, new) if new or not known else known[-1]
        earlier = [
            version
            for version in known
            if version.revision < after.revision and _wording(version) != _wording(after)
        ]
        before = version_at(tx, page, old) if old else (earlier[-1] if earlier else after)
        texts = _text(tx, before), _text(tx, after)
    both = _COMPARED if before.content_hash and after.content_hash else ()
    values = {key: (before.payload.get(key), after.payload.get(key)) for key in both}
    return {
        "url": page.url,
        "from": before.revision,
        "to": after.revision,
        "diff": unified(*texts, f"revision {before.revision}", f"revision {after.revision}"),
        "metadata": {key: {"from": a, "to": b} for key, (a, b) in values.items() if a != b},
    }


def unified(old: str, new: str, old_name: str = "old", new_name: str = "new") -> str:
    texts = old.splitlines(), new.splitlines()
    return "\n".join(difflib.unified_diff(*texts, old_name, new_name, lineterm="", n=2))


def _wording(version: Version) -> tuple[str | None, str | None]:
    return version.content_hash, version.payload.get("title")


def cite(runtime: Runtime, chunk_id: str) -> Citation:
    """Return a chunk that was ever served, with whether it is current and what succeeded it."""
    try:
        chunk_id = str(uuid.UUID(chunk_id.strip()))
    except ValueError:
        raise UsageError("A chunk id is a UUID, as `freshdex search` prints it.") from None
    with runtime.catalog.read() as tx:
        chunk = chunks.by_id(tx, [chunk_id]).get(chunk_id)
        version = chunk and versions.get(tx, chunk.version_id)
        if not (chunk and version and _sees(tx, version)):
            raise NotFound(
                f"No chunk has the id {chunk_id}. It is of another installation, or was pruned or "
                "purged: search for its words, or look up its page's URL."
            )
        live = live_or_alias_version(tx, pages.get(tx, version.page_id))
        current = live is not None and live.id == version.id
        if not current and version.moved_to and sees_page(tx, version.moved_to):
            # Another file may have taken the address that this one has left.
            live = live_or_alias_version(tx, pages.get(tx, version.moved_to))
        successor = (
            None if current or live is None else _successor(chunk, chunks.of_version(tx, live.id))
        )
    metadata = metadata_of(version, chunk)
    return Citation(chunk.id, chunk.document, chunk.context, current, successor, metadata)


def replacement_of(runtime: Runtime, old: Citation) -> Citation | None:
    """Return a replaced chunk's successor, or else the live chunk that keeps most of its text."""
    if old.successor:
        return cite(runtime, old.successor)
    with runtime.catalog.read() as tx:
        live = live_or_alias_version(tx, page_at(tx, old.metadata["url"]))
        present = chunks.of_version(tx, live.id) if live else []
    kept = {chunk.id: share_kept(old.text, chunk.document) for chunk in present}
    best = max(kept, key=lambda key: kept[key], default=None)
    return cite(runtime, best) if best and kept[best] >= _KEPT_BY_AN_EDIT else None


def _sees(tx: Tx, version: Version) -> bool:
    return versions.is_visible(tx, version) and sees_page(tx, version.page_id)


def _successor(old: StoredChunk, live: Sequence[StoredChunk]) -> str | None:
    """Return the id of the live chunk that holds the old text, preferring the same headings."""
    holders = [chunk for chunk in live if old.document in chunk.document] or _first_part(old, live)

    def distance(chunk: StoredChunk) -> tuple[bool, bool, int]:
        moved = abs(chunk.position - old.position)
        return chunk.context != old.context, chunk.document != old.document, moved

    return min(holders, key=distance).id if holders else None


def _first_part(old: StoredChunk, live: Sequence[StoredChunk]) -> list[StoredChunk]:
    """Return the chunk in which the old text begins, if that text is only cut in other places."""
    texts = ["".join(chunk.document.split()) for chunk in live]
    start = "".join(texts).find("".join(old.document.split()))
    return [live[bisect_right(list(accumulate(map(len, texts))), start)]] if start >= 0 else []


def version_at(tx: Tx, page: Page, revision: int | None) -> Version:
    """Return a given revision's version, or by default the live one or the last with text."""
    known, live = versions.of_page(tx, page.id), live_version(tx, page.id)
    if live and revision in (None, live.revision):
        return live
    fitting = [v for v in known if (v.revision == revision if revision else v.content_hash)]
    if fitting:
        return fitting[-1]
    kept = ", ".join(str(number) for number in sorted({version.revision for version in known}))
    if revision and kept:
        raise NotFound(f"{page.url} has no revision {revision}. It has {kept}.")
    raise NotFound(f"No text of {page.url} is kept: it is {page.state} ({page.reason}).")


def _text(tx: Tx, version: Version) -> str:
    return captures.text(tx, version.content_hash) if version.content_hash else ""
