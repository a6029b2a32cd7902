"""Explain a page: its state and the reason for it, its versions and its recent events."""

import shlex
from dataclasses import dataclass
from typing import ClassVar

from freshdex.catalog.admin import groups
from freshdex.catalog.admin.visibility import hides_anything, sees_page
from freshdex.catalog.content import captures, versions
from freshdex.catalog.crawling import skips
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import events, pages
from freshdex.catalog.review import volatile_text
from freshdex.catalog.sources import sources
from freshdex.catalog.states import Kind, Outcome, State, Step
from freshdex.document import Unread
from freshdex.operations.read.history import live_version, page_at
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.times import rfc3339

_EVENTS_SHOWN = 100


@dataclass(frozen=True)
class Version:
    revision: int
    """Counts the page's versions from 1."""
    version: str
    """A hash of the text, its metadata and the settings that shaped its chunks."""
    content_hash: str | None
    """SHA-256 of the normalized text. Null in the version that removed the page."""
    chunks: int
    current: bool
    """Whether this is what readers see now."""
    created_at: str
    title: str | None
    collected_at: str | None
    embedding_model: str | None
    chunker: str | None


@dataclass(frozen=True)
class Event:
    at: str
    outcome: Outcome
    reason: str | None
    detail: str | None


@dataclass(frozen=True)
class Skipped:
    reason: str
    count: int
    example: str


@dataclass(frozen=True)
class Restless:
    text: str
    selector: str | None
    """For `clean.drop`, to leave that text out."""


@dataclass(frozen=True)
class UnreadPart:
    what: str
    start: int
    """Where `[unread: what]` stands in the page's text."""
    heading_path: list[str]
    excerpt: str


@dataclass(frozen=True)
class Page:
    # The strings under the fields, here and in the classes above, go into the OpenAPI document.
    __pydantic_config__: ClassVar = {"use_attribute_docstrings": True}

    url: str
    state: State
    """A page stays `indexed` while a good version is live, even if its last check failed."""
    reason: str | None
    """Why the last check did not simply index the page."""
    detail: str | None
    remedy: str | None
    kind: Kind
    source: str
    groups: list[str] | None
    """Those of the caller's groups that may see it. Null if all who see its source may."""
    found_by: str | None
    """The listing or page that led to it."""
    kept_as: str | None
    """The page that it moved to, or is a duplicate of."""
    step: Step | None
    """The step that it is waiting for, if any."""
    removal_held: bool
    """Whether its removal or replacement waits for the operator."""
    incomplete: bool
    """Whether the live version has content that was seen and could not be read."""
    unread: list[UnreadPart]
    """The first hundred such parts."""
    restless: Restless | None
    """Words that change at every request, and make no revision."""
    checked_at: str | None
    changed_at: str | None
    next_check_at: str | None
    versions: list[Version]
    """Oldest first."""
    events: list[Event]
    """The last hundred events, oldest first."""
    skipped: list[Skipped]
    """Links that were found on it and not followed."""


def explain(runtime: Runtime, url: str) -> Page:
    with runtime.catalog.read() as tx:
        page = page_at(tx, url)
        live = live_version(tx, page.id)
        volatile = volatile_text.finding_of(tx, page.id)
        source = sources.get(tx, page.source_id).spec.name
        kept_as = page.alias_of if page.reason in (Reason.MOVED, Reason.DUPLICATE) else None
        limited = hides_anything(tx)  # then no detail is shown: it may name a hidden page
        unread = _unread(tx, page, live)
        return Page(
            url=page.url,
            state=page.state,
            reason=page.reason,
            detail=None if limited else page.detail,
            remedy=_remedy(page, source),
            kind=page.kind,
            source=source,
            groups=_groups(tx, page),
            found_by=_url_of(tx, page.found_by),
            kept_as=_url_of(tx, kept_as),
            step=None if page.step == Step.REST else page.step,
            removal_held=page.held,
            incomplete=bool(unread),
            unread=unread,
            restless=Restless(volatile.text, volatile.selector) if volatile else None,
            checked_at=rfc3339(page.checked_at) if page.checked_at else None,
            changed_at=rfc3339(page.changed_at) if page.changed_at else None,
            next_check_at=rfc3339(page.due_at) if page.due_at else None,
            versions=[_version(each, live) for each in versions.of_page(tx, page.id)],
            events=[
                Event(rfc3339(each.at), each.outcome, each.reason, None if limited else each.detail)
                for each in reversed(events.latest(tx, page.id, _EVENTS_SHOWN))
            ],
            skipped=[Skipped(**skip) for skip in skips.of_page(tx, page.id)],
        )


def _groups(tx: Tx, page: pages.Page) -> list[str] | None:
    if page.groups_key is None:
        return None
    names = groups.names_of(tx, [page.groups_key])[page.groups_key]
    return sorted(names if tx.access.in_all_groups else names.intersection(tx.access.groups))


def _unread(tx: Tx, page: pages.Page, live: versions.Version | None) -> list[UnreadPart]:
    # They quote the accepted text, which only its live version entitles the caller to see.
    if not (page.unread and page.content_hash and live and live.content_hash == page.content_hash):
        return []
    text = captures.text(tx, page.content_hash)
    return [UnreadPart(**each, excerpt=Unread(**each).excerpt(text)) for each in page.unread]


def _remedy(page: pages.Page, source: str) -> str | None:
    if page.held:
        release = f"freshdex sources release {shlex.quote(source)}"
        return f"If the change is meant, run `{release}`. If not, undo it and run `freshdex retry`."
    return page.reason and page.reason.remedy


def _url_of(tx: Tx, page_id: int | None) -> str | None:
    return pages.get(tx, page_id).url if page_id and sees_page(tx, page_id) else None


def _version(version: versions.Version, live: versions.Version | None) -> Version:
    described = ("title", "collected_at", "embedding_model", "chunker")
    return Version(
        revision=version.revision,
        version=version.version,
        content_hash=version.content_hash,
        chunks=version.chunk_count,
        current=live is not None and live.id == version.id,
        created_at=rfc3339(version.created_at),
        **{key: version.payload.get(key) for key in described},
    )
