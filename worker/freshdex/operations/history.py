"""A page's story, and what an old citation said."""

import difflib
import uuid
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from freshdex.access import TokenRole
from freshdex.catalog import (
    captures,
    events,
    generations,
    pages,
    publications,
    restless,
    skips,
    sources,
    versions,
)
from freshdex.catalog.database import Tx
from freshdex.catalog.pages import Page
from freshdex.catalog.states import Role, Step
from freshdex.catalog.versions import StoredChunk, Version
from freshdex.catalog.visibility import sees_page
from freshdex.errors import NotFound, UsageError
from freshdex.lifecycle.identity import rfc3339
from freshdex.results import Citation
from freshdex.runtime import Runtime
from freshdex.steps.points import metadata_of
from freshdex_producers.urls import InvalidUrl, identity

_EVENTS_SHOWN = 100


def address_of(written: str) -> str:
    try:
        return identity(written)
    except InvalidUrl as error:
        raise UsageError(str(error)) from None


def page_at(tx: Tx, url: str) -> Page:
    page = pages.by_url(tx, address_of(url))
    if page is None or not sees_page(tx, page.id):
        raise NotFound(f"{address_of(url)} is not in the catalog. `freshdex ingest` adds it.")
    return page


def live_version(tx: Tx, page_id: int) -> Version | None:
    """What readers see of a page now."""
    serving = generations.by_role(tx).get(Role.SERVING)
    version = publications.published(tx, serving.id, [page_id]).get(page_id) if serving else None
    shown = version and version.content_hash and tx.access.sees_version(version.payload)
    return version if shown else None


def live_in_place_of(tx: Tx, page: Page) -> Version | None:
    """Its own version, or that of the page which it moved to or is a duplicate of."""
    live = live_version(tx, page.id)
    if live is None and page.alias_of and sees_page(tx, page.alias_of):
        return live_version(tx, page.alias_of)
    return live


def explain(runtime: Runtime, url: str) -> dict[str, Any]:
    with runtime.catalog.read() as tx:
        page = page_at(tx, url)
        live = live_version(tx, page.id)
        finding = restless.finding_of(tx, page.id)
        recent = events.latest(tx, page.id, _EVENTS_SHOWN)
        if tx.access.limited:  # a detail may name a page of another source
            page = replace(page, detail=None)
            recent = [replace(event, detail=None) for event in recent]
        finder = page.found_by if page.found_by and sees_page(tx, page.found_by) else None
        return {
            "url": page.url,
            "state": page.state,
            "reason": page.reason,
            "detail": page.detail,
            "remedy": page.reason and page.reason.remedy,
            "kind": page.kind,
            "source": sources.get(tx, page.source_id).spec.name,
            "found_by": finder and pages.get(tx, finder).url,
            "step": None if page.step == Step.REST else page.step,
            "removal_held": page.held,
            "restless": finding._asdict() if finding else None,
            "checked_at": page.checked_at and rfc3339(page.checked_at),
            "changed_at": page.changed_at and rfc3339(page.changed_at),
            "next_check_at": page.due_at and rfc3339(page.due_at),
            "versions": [_summary(version, live) for version in versions.of_page(tx, page.id)],
            "events": [asdict(event) | {"at": rfc3339(event.at)} for event in reversed(recent)],
            "skipped": skips.of_page(tx, page.id),
        }


def raw_capture(runtime: Runtime, url: str, revision: int | None = None) -> tuple[bytes, str]:
    """The bytes and content type of a revision, or else of the last fetch, even a rejected one."""
    runtime.access.require(TokenRole.ADMIN)  # they hold all that cleaning left out
    with runtime.catalog.read() as tx:
        page = page_at(tx, url)
        capture_id = None if revision else page.candidate_id or page.capture_id
        if capture_id is None and (revision or page.revision):
            capture_id = _version(tx, page, revision).capture_id
        if capture := captures.get(tx, capture_id):
            return captures.body(tx, capture), capture.content_type
    raise NotFound(f"No capture of {page.url} is kept: it was never fetched, or was pruned.")


def normalized_text(runtime: Runtime, url: str, revision: int | None = None) -> str:
    with runtime.catalog.read() as tx:
        return _text(tx, _version(tx, page_at(tx, url), revision))


def diff(
    runtime: Runtime, url: str, old: int | None = None, new: int | None = None
) -> dict[str, Any]:
    """By default, between the newest revision and the last whose text was different."""
    with runtime.catalog.read() as tx:
        page = page_at(tx, url)
        known = versions.of_page(tx, page.id)
        after = _version(tx, page, new) if new or not known else known[-1]
        earlier = [
            version
            for version in known
            if version.revision < after.revision and version.content_hash != after.content_hash
        ]
        before = _version(tx, page, old) if old else (earlier[-1] if earlier else after)
        texts = [_text(tx, version).splitlines() for version in (before, after)]
    names = f"revision {before.revision}", f"revision {after.revision}"
    lines = difflib.unified_diff(texts[0], texts[1], *names, lineterm="", n=2)
    return {
        "url": page.url,
        "from": before.revision,
        "to": after.revision,
        "diff": "\n".join(lines),
    }


def cite(runtime: Runtime, chunk_id: str) -> Citation:
    try:
        chunk_id = str(uuid.UUID(chunk_id.strip()))
    except ValueError:
        raise UsageError("A chunk id is a UUID, as `freshdex search` prints it.") from None
    with runtime.catalog.read() as tx:
        chunk = versions.chunks_by_id(tx, [chunk_id]).get(chunk_id)
        version = chunk and versions.get(tx, chunk.version_id)
        if not (chunk and version and _sees(tx, version)):
            raise NotFound(f"No chunk has the id {chunk_id}, unless it was pruned or purged.")
        live = live_in_place_of(tx, pages.get(tx, version.page_id))
        current = live is not None and live.id == version.id
        successor = (
            None if current or live is None else _successor(chunk, versions.chunks_of(tx, live.id))
        )
    metadata = metadata_of(version, chunk)
    return Citation(chunk.id, chunk.document, chunk.context, current, successor, metadata)


def _sees(tx: Tx, version: Version) -> bool:
    return tx.access.sees_version(version.payload) and sees_page(tx, version.page_id)


def _successor(old: StoredChunk, live: Sequence[StoredChunk]) -> str | None:
    """The live chunk that holds the same text; of several, the one under the same headings."""
    holders = [chunk for chunk in live if old.document in chunk.document]

    def distance(chunk: StoredChunk) -> tuple[bool, bool, int]:
        moved = abs(chunk.position - old.position)
        return chunk.context != old.context, chunk.document != old.document, moved

    return min(holders, key=distance).id if holders else None


def _version(tx: Tx, page: Page, revision: int | None) -> Version:
    """A given revision, or else the live one, or else the last that had any text."""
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


def _summary(version: Version, live: Version | None) -> dict[str, Any]:
    described = ("title", "collected_at", "embedding_model", "chunker")
    return {
        "revision": version.revision,
        "version": version.version,
        "content_hash": version.content_hash,
        "chunks": version.chunk_count,
        "current": live is not None and live.id == version.id,
        "created_at": rfc3339(version.created_at),
        **{key: version.payload.get(key) for key in described},
    }
