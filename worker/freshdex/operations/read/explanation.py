"""Explain a page: its state and the reason for it, its versions and its recent events."""

import shlex
from dataclasses import dataclass
from typing import ClassVar

from freshdex.catalog.admin import groups
from freshdex.catalog.admin.visibility import hides_anything, sees_page, without_held_text
from freshdex.catalog.content import captures, versions
from freshdex.catalog.crawling import skips
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import counts, events, pages
from freshdex.catalog.review import volatile_text
from freshdex.catalog.sources import deliveries, sources, trees
from freshdex.catalog.sources.deliveries import Delivery
from freshdex.catalog.states import Channel, Kind, Outcome, State, Step
from freshdex.document import Unread
from freshdex.operations.read.history import live_version, page_at, revisions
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
    """How many chunks it was cut into."""
    current: bool
    """Whether this is what readers see now."""
    created_at: str
    """When it was stored."""
    title: str | None
    """The page's title in this version."""
    collected_at: str | None
    """When its capture was fetched, read or pushed."""
    embedding_model: str | None
    """The model that made its vectors."""
    chunker: str | None
    """The strategy that cut it."""


@dataclass(frozen=True)
class Event:
    at: str
    """When the check ended."""
    outcome: Outcome
    """What the check came to."""
    reason: str | None
    """The reason code, if it did not simply index the page."""
    detail: str | None
    """The cause in words. Null for a limited token."""


@dataclass(frozen=True)
class Skipped:
    reason: str
    """The reason code that these links or files share."""
    count: int
    """How many were passed over for it."""
    example: str
    """One of them."""


@dataclass(frozen=True)
class Restless:
    text: str
    """The words, as they were once seen."""
    selector: str | None
    """For `clean.drop`, to leave that text out."""


@dataclass(frozen=True)
class UnreadPart:
    what: str
    """The kind of content, such as a picture or an include."""
    start: int
    """Where `[unread: what]` stands in the page's text."""
    heading_path: list[str]
    """The headings above it, outermost first."""
    excerpt: str
    """The mark, with the words around it."""


@dataclass(frozen=True)
class Page:
    # The strings under the fields, here and in the classes above, go into the OpenAPI document.
    __pydantic_config__: ClassVar = {"use_attribute_docstrings": True}

    url: str
    """Its address, normalized."""
    state: State
    """A page stays `indexed` while a good version is live, even if its last check failed."""
    reason: str | None
    """Why the last check did not simply index the page."""
    detail: str | None
    """The cause in words, such as why its site does not publish it. Null for a limited token."""
    remedy: str | None
    """What the operator can do about the reason."""
    kind: Kind
    """Only a `page` has text. The others are read for what they list."""
    source: str
    """The name of the source that has it."""
    file: str | None
    """The file that it is made from, by its path in its folder, repository or remote."""
    generator: str | None
    """The documentation generator by whose rules that file is read."""
    language: str | None
    """The language of its last text, such as `en`."""
    version: str | None
    """The one that its sender last gave, or else its own label `version`."""
    other_version: bool
    """Whether it is of a versioned site, and not of the current version."""
    labels: dict[str, str]
    """The labels of its last text: its source's and its own."""
    own_labels: list[str]
    """The keys of those labels that its sender or its generator gave."""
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
    """The time of its last good check."""
    changed_at: str | None
    """When its text last changed."""
    next_check_at: str | None
    """When it is next due, if a check is planned."""
    versions: list[Version]
    """One for each revision that is kept, oldest first."""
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

        def detail(of: pages.Page | events.Event) -> str | None:
            return None if limited else without_held_text(tx.access, of.reason, of.detail)

        unread, known = _unread(tx, page, live), revisions(tx, page.id)
        about = next((each.payload for each in (live, *known[::-1]) if each and each.payload), {})
        labels, own_labels = about.get("labels", {}), about.get("own_labels", [])
        given = deliveries.get(tx, page.id) or Delivery()
        stated = given.stamp if page.channel == Channel.PUSH else None
        return Page(
            url=page.url,
            state=page.state,
            reason=page.reason,
            detail=detail(page),
            remedy=_remedy(page, source),
            kind=page.kind,
            source=source,
            file=given.path,
            generator=_generator(tx, page),
            language=about.get("language"),
            version=stated or (labels["version"] if "version" in own_labels else None),
            other_version=about.get("other_version", False),
            labels=labels,
            own_labels=own_labels,
            groups=_groups(tx, page),
            found_by=_url_of(tx, page.found_by),
            kept_as=_url_of(tx, kept_as),
            step=None if page.step == Step.REST else page.step,
            removal_held=page.held,
            incomplete=bool(unread),
            unread=unread,
            restless=Restless(volatile.text, volatile.selector) if volatile else None,
            checked_at=rfc3339(at) if (at := counts.last_good_check(tx, page.id)) else None,
            changed_at=rfc3339(page.changed_at) if page.changed_at else None,
            next_check_at=rfc3339(page.due_at) if page.due_at else None,
            versions=[_version(each, live) for each in known],
            events=[
                Event(rfc3339(each.at), each.outcome, each.reason, detail(each))
                for each in reversed(events.latest(tx, page.id, _EVENTS_SHOWN))
            ],
            skipped=[Skipped(**skip) for skip in skips.of_page(tx, page.id)],
        )


def _generator(tx: Tx, page: pages.Page) -> str | None:
    if not (page.channel == Channel.TREE and page.found_by):
        return None
    return trees.generators(tx).get(pages.get(tx, page.found_by).url, {}).get("generator")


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
    return page.reason and page.reason.remedy_for(source)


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
