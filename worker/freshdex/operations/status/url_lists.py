"""List the URLs behind a count, the latest changes, and the values that can filter a search."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from freshdex.catalog.admin.visibility import visible_sources, without_held_text
from freshdex.catalog.pages import counts, page_labels, page_lists, pages, selections
from freshdex.catalog.pages.counts import Age
from freshdex.catalog.publishing import feed
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import REMOVED
from freshdex.catalog.states import Kind, State, Step
from freshdex.labels import as_pairs, pairs_of
from freshdex.operations.read.addresses import stored_forms
from freshdex.operations.read.change_feed import as_change
from freshdex.printable import printable
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex_producers.urls import MAX_URL_LENGTH


class Selection(BaseModel):
    """A filter on the list of URLs. Each number in `Counts` is the total of one such filter."""

    model_config = ConfigDict(frozen=True)

    contains: str | None = Field(None, max_length=MAX_URL_LENGTH)
    source: str | None = None
    kind: Kind | None = None
    state: State | None = None
    reason: Reason | None = None
    problem: bool | None = None
    held: bool | None = None
    incomplete: bool | None = None
    restricted: bool | None = None
    checked: Age | None = None
    step: Step | None = None

    @property
    def is_retryable(self) -> bool:
        """Whether `retry`, given a source and a reason, would select exactly these URLs."""
        given = self.model_dump(exclude_none=True).keys() - {"source"}
        return given == {"reason"} or (given == {"problem"} and bool(self.problem))


@dataclass(frozen=True, slots=True)
class Screenful:
    """One screenful of a list of URLs, and whether there are more before and after it."""

    rows: list[dict[str, Any]]
    total: int
    earlier: bool
    later: bool


@dataclass(frozen=True, slots=True)
class Choices:
    """The sources, labels and languages by which the caller can filter a search."""

    sources: list[str]
    labels: list[str]
    languages: list[str]


def list_urls(
    runtime: Runtime, selection: Selection, limit: int, *, after: int = 0, before: int = 0
) -> Screenful:
    facets = selection.model_dump(exclude={"contains", "source"}, exclude_none=True)
    parts = stored_forms(selection.contains.strip()) if selection.contains else ()
    with runtime.catalog.read() as tx:
        if selection.source:
            facets["source_id"] = sources.require(tx, printable(selection.source)).id
        narrowing = page_lists.PageFilter(facets, parts)
        found = page_lists.ids(tx, narrowing, limit + 1, after=after, before=before)
        rows, total = page_lists.rows(tx, found[:limit]), page_lists.total(tx, narrowing)
    for row in rows:
        row["detail"] = without_held_text(runtime.access, row["reason"], row["detail"])
    more = len(found) > limit
    return Screenful(
        rows, total, earlier=more if before else bool(after), later=more or bool(before)
    )


def source_names(runtime: Runtime) -> list[str]:
    with runtime.catalog.read() as tx:
        return sorted(source.spec.name for source in visible_sources(tx))


def forgotten_listings(runtime: Runtime, name: str) -> dict[str, Kind]:
    """Return the sitemaps and feeds of a source that are no longer read, with their kinds."""
    with runtime.catalog.read() as tx:
        found = selections.forgotten_listings(tx, sources.require(tx, name).id)
    return {page.url: page.kind for page in found}


def latest_changes(runtime: Runtime, limit: int, source: str | None = None) -> list[dict[str, Any]]:
    """Return the last entries of the change feed, newest first, with each page's title."""
    with runtime.catalog.read() as tx:
        entries = feed.latest(tx, [source] if source else (), limit)
        known = pages.by_urls(tx, [entry.url for entry in entries])
        rows = page_lists.rows(tx, [page.id for page in known.values()])
    titles = {row["url"]: row["title"] for row in rows}
    return [asdict(as_change(entry)) | {"title": titles.get(entry.url)} for entry in entries]


def languages(runtime: Runtime) -> list[tuple[int, str]]:
    """Return each source's id with each language that the caller sees in it, for `choices`."""
    with runtime.catalog.read() as tx:
        return counts.languages(tx)


def choices(runtime: Runtime, in_sources: Iterable[tuple[int, str]]) -> Choices:
    with runtime.catalog.read() as tx:
        specs = {each.id: each.spec for each in visible_sources(tx) if each.paused != REMOVED}
        own = {pair for labels in page_labels.by_source(tx).values() for pair in as_pairs(labels)}
    return Choices(
        sorted(spec.name for spec in specs.values()),
        sorted(own | pairs_of(*(spec.labels for spec in specs.values()))),
        sorted({language for source_id, language in in_sources if source_id in specs}),
    )
