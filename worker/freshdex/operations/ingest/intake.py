"""Store the sources that the settings file or a command names, and request checks of pages."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from freshdex import log
from freshdex.access import TokenRole
from freshdex.catalog.admin import orders, visibility
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.pages import pages, runs, selections
from freshdex.catalog.publishing import generations
from freshdex.catalog.sources import setting_origins, sources
from freshdex.catalog.sources.sources import MISSING_FROM_FILE, REMOVED, StoredSource
from freshdex.catalog.states import Kind, Role
from freshdex.errors import Forbidden, UsageError
from freshdex.lifecycle import approval, source_changes, transitions
from freshdex.operations.admin import webhooks
from freshdex.operations.ingest import seed_pages, source_edits, stored_settings
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.settings.loading import describe
from freshdex.settings.root import Settings
from freshdex_producers.scope import prefixes
from freshdex_producers.secrets import public
from freshdex_producers.sources import Source
from freshdex_producers.trees import Place
from freshdex_producers.urls import origin

# One message for every cause, so that it tells nothing about a page that the caller may not see.
_NO_CHECK = (
    "No source approves {} for a check. Add one that does, or resume it if it is paused. A file, a "
    "pushed document and a forgotten page cannot be checked this way."
)


class NotApproved(Forbidden):
    def __init__(
        self, urls: Sequence[str], message: str = "No source approves {}. Add one that does."
    ) -> None:
        super().__init__(message.format(", ".join(urls[:5])))
        self.urls = urls


@dataclass(frozen=True, slots=True)
class Seeds:
    """The URLs, listings and trees that the operator named. The URLs are normalized."""

    urls: Iterable[str] = ()
    sitemaps: Sequence[str] = ()
    feeds: Sequence[str] = ()
    crawl: bool = False
    source: str | None = None  # unset, each host gets a source of its own name
    options: Mapping[str, Any] = field(default_factory=dict)  # keys of a source
    places: Sequence[Place] = ()  # folders, repositories and remotes, which `trees.submit` takes


def sync_file(runtime: Runtime) -> None:
    """Bring the catalog's sources and webhooks into line with the settings."""
    settings = runtime.settings
    webhooks.declare(runtime)
    if "sources" not in settings.model_fields_set:
        return
    with runtime.catalog.write() as tx:
        stored_settings.remember(tx, settings)
        file = str(settings.file or "")
        before = {source.spec.name: source for source in sources.declared_in(tx, file)}
        for spec in settings.sources:
            source = save(tx, settings, spec, from_file=True)
            sources.declare(tx, source.id, file)
            if source.paused in (MISSING_FROM_FILE, REMOVED):
                sources.resume(tx, source.id)
            before.pop(spec.name, None)
        for source in before.values():
            if not source.paused:
                log.warning("source paused", source=source.spec.name, detail=MISSING_FROM_FILE)
                sources.pause(tx, source.id, MISSING_FROM_FILE)
    for spec in settings.sources:
        for kind, depth, urls in _roots(spec):
            for batch in batches(urls):
                runtime.catalog.write_retrying(
                    partial(seed_pages.add_declared_seeds, spec.name, batch, kind, depth)
                )
    named = {s.name: [url for *_, urls in _roots(s) for url in urls] for s in settings.sources}
    source_edits.apply(runtime, named)


def submit(runtime: Runtime, run_id: int, seeds: Seeds) -> None:
    """Approve the seeds, and have them checked now. Memory does not grow with their number."""

    def take(urls: Sequence[str], kind: Kind, depth: int | None, key: str, tx: Tx) -> None:
        owners = _approve(tx, runtime.settings, seeds, key, list(dict.fromkeys(urls)))
        assign = not key and bool(seeds.source or seeds.options.get("labels"))
        added, known = seed_pages.add_seeds(tx, owners, kind, depth, assign=assign, revive=True)
        runs.await_pages(tx, run_id, added, follows=bool(key))
        transitions.request_in_run(tx, run_id, known, follows=bool(key))
        pages.reset_hosts(tx, set(map(origin, owners)))

    for kind, depth, key, urls in (
        (Kind.SITEMAP, None, "sitemaps", seeds.sitemaps),
        (Kind.FEED, None, "feeds", seeds.feeds),
        (Kind.PAGE, 0, "crawl", seeds.urls) if seeds.crawl else (Kind.PAGE, None, "", seeds.urls),
    ):
        for batch in batches(urls):
            runtime.catalog.write_retrying(partial(take, batch, kind, depth, key))


def active_sources(runtime: Runtime, name: str | None) -> list[StoredSource]:
    """Save this run's settings to the named source, or to all, and return those not paused."""
    with runtime.catalog.write() as tx:
        chosen = [sources.require(tx, name)] if name else sources.find(tx)
        if not chosen:
            raise UsageError(
                "There are no sources yet. Name a URL, or add [[sources]] to the file."
            )
        if name:
            _refuse_if_paused(chosen[0])
        for source in chosen:
            if not source.from_file:
                save(tx, runtime.settings, source.spec, from_file=False)
    return [source for source in chosen if not source.paused]


def submit_all(runtime: Runtime, run_id: int, chosen: Sequence[StoredSource]) -> None:
    """Request a check of every page of these sources."""
    _check_sources(runtime, run_id, chosen, selections.to_sync, follows=True)


def retry(
    runtime: Runtime, run_id: int, chosen: Sequence[StoredSource], reason: Reason | None
) -> None:
    """Request a check of the pages whose last check went wrong, for any reason or the one given."""
    troubled = partial(selections.to_retry, reason=reason)
    _check_sources(runtime, run_id, chosen, troubled, follows=False)


def check_held(runtime: Runtime, run_id: int, source: StoredSource) -> None:
    """Request a check of a source's held pages."""
    _check_sources(runtime, run_id, [source], selections.held, follows=False)


def _check_sources(
    runtime: Runtime,
    run_id: int,
    chosen: Sequence[StoredSource],
    select: Callable[[Tx, int, int], dict[int, str]],
    *,
    follows: bool,
) -> None:
    def check_batch(source_id: int, after: int, tx: Tx) -> list[int]:
        urls = select(tx, source_id, after)
        transitions.request_in_run(tx, run_id, list(urls), follows=follows)
        pages.reset_hosts(tx, set(map(origin, urls.values())))
        return list(urls)

    for source in chosen:
        after = 0
        while checked := runtime.catalog.write_retrying(partial(check_batch, source.id, after)):
            after = checked[-1]


def notify(runtime: Runtime, urls: Sequence[str]) -> None:
    """Request a check of pages that a program says have changed. All must be approved."""
    runtime.access.require(TokenRole.WRITE)

    def take(tx: Tx) -> None:
        known = pages.by_urls(tx, urls)
        owners = approval.owners(tx, [url for url in urls if url not in known])
        hidden = {url for url, page in known.items() if not visibility.sees_page(tx, page.id)}
        hidden |= {url for url, source in owners.items() if not visibility.sees(tx, source)}
        if refused := [url for url in urls if url in hidden or not approval.is_approved(tx, url)]:
            raise NotApproved(refused, _NO_CHECK)
        pages.add(tx, [{"url": url, "source_id": owner.id} for url, owner in owners.items()])
        transitions.request(tx, [page.id for page in known.values()])

    runtime.catalog.write_retrying(take)


def crawl_scopes(runtime: Runtime, starts: Sequence[str]) -> list[str]:
    """Return the URL prefixes that crawls from these pages keep to."""
    as_folder = {start: f"{start.partition('?')[0]}/" for start in starts}
    with runtime.catalog.read() as tx:
        near = sources.candidate_owners(tx, as_folder.values())
    found = (
        prefix
        for start, folder in as_folder.items()
        for source in near[folder]
        if start in source.spec.crawl or start in source.starts
        for prefix in prefixes(source.spec)
        if folder.startswith(prefix)
    )
    return list(dict.fromkeys(found))


def save(tx: Tx, settings: Settings, spec: Source, *, from_file: bool) -> StoredSource:
    """Store a source with its settings and recipes, and apply any change of its labels."""
    before = sources.by_name(tx, spec.name)
    wanted = stored_settings.of_source(tx, settings, spec, before)
    stored_settings.remember(tx, settings)
    source_id = sources.save(tx, spec, wanted.fetch, from_file=from_file)
    setting_origins.save_of_source(tx, source_id, wanted.origins)
    for generation in generations.by_role(tx).values():
        # The other generations exist to differ from the serving one, so they keep their recipes.
        replace = generation.role == Role.SERVING
        generations.save_recipe(tx, source_id, wanted.recipe(generation), replace=replace)
    if before and before.spec.labels != spec.labels:
        orders.record(tx, "relabel", spec.name, labels=spec.labels)
        source_changes.apply_new_labels(tx, before)
    return sources.get(tx, source_id)


def _roots(spec: Source) -> list[tuple[Kind, int | None, Sequence[str]]]:
    return [
        (Kind.SITEMAP, None, [sitemap_url(url) for url in spec.sitemaps]),
        (Kind.FEED, None, spec.feeds),
        (Kind.PAGE, 0, spec.crawl),
        (Kind.PAGE, None, spec.urls),
    ]


def sitemap_url(url: str) -> str:
    """Return the URL of robots.txt for a site's bare address, and any other URL unchanged."""
    return f"{url}robots.txt" if url == f"{origin(url)}/" else url


def _approve(
    tx: Tx, settings: Settings, seeds: Seeds, key: str, urls: Sequence[str]
) -> dict[str, StoredSource]:
    """Find or make the source of each URL. `key` is the source's list that they belong in."""
    in_file = {
        sitemap_url(url) if key == "sitemaps" else url: spec.name
        for spec in settings.sources
        for url in getattr(spec, key or "urls")
    }
    present = {
        url: source.spec.name
        for url, source in seed_pages.present_owners(tx, urls).items()
        if source.paused != REMOVED and not (key and source.from_file)
    }
    groups = defaultdict(list)
    for url in urls:
        name = seeds.source or in_file.get(url) or present.get(url) or urlsplit(url).netloc
        if not key and in_file.get(url, name) != name:
            raise UsageError(
                f"The settings file gives {url} to the source {in_file[url]!r}, which would take "
                "it back. Change it there."
            )
        groups[name].append(url)

    owners: dict[str, StoredSource] = {}
    for name, members in groups.items():
        source = sources.by_name(tx, name)
        if source and not (seeds.source or source.from_file):
            _refuse_to_relabel(tx, source, members, seeds.options.get("labels"))
        if source is None or not source.from_file:
            spec = widened(
                source.spec if source else Source(name=name), key, members, seeds.options
            )
            source = save(tx, settings, spec, from_file=False)
        elif seeds.options or (key and set(members) - in_file.keys()):
            raise UsageError(
                f"The source {name!r} is defined in the settings file. Change it there, or give "
                "these addresses a source of their own with --source NAME."
            )
        activate(tx, source)
        owners |= dict.fromkeys(members, source)
    return owners


def _refuse_to_relabel(
    tx: Tx, source: StoredSource, urls: Sequence[str], labels: Mapping[str, str] | None
) -> None:
    """Raise if labels that come with a new URL would change those of its host's other pages."""
    if labels in (None, source.spec.labels) or source.paused == REMOVED:
        return
    named = {url for url, page in pages.by_urls(tx, urls).items() if page.named}
    if new := [url for url in urls if url not in named]:
        raise UsageError(
            f"{public(new[0])} would join the source {source.spec.name!r}, and change the labels "
            "of all its pages. Give it a source of its own with --source NAME, or name that one."
        )


def widened(spec: Source, key: str, more: Sequence[Place], options: Mapping[str, Any]) -> Source:
    """Return a source with `more` added to its list `key`, and with `options` set."""
    keys = spec.model_dump(exclude_defaults=True)
    added = {key: (*keys.get(key, ()), *more)} if key else {}
    try:
        return Source.model_validate({**keys, **added, **options})
    except ValidationError as error:
        raise describe(error, within=[spec.name]) from None


def activate(tx: Tx, source: StoredSource) -> None:
    """Bring back a removed source that was named again. Raise if the source is paused."""
    if source.paused == REMOVED:
        sources.resume(tx, source.id)
    else:
        _refuse_if_paused(source)


def _refuse_if_paused(source: StoredSource) -> None:
    if source.paused:
        raise UsageError(
            f"The source {source.spec.name!r} is paused: {source.paused.rstrip('.')}. "
            f"{Reason.SOURCE_PAUSED.remedy_for(source.spec.name)}"
        )
