"""`ingest` and `enqueue`: the same arguments, for this process or for the workers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from freshdex.cli import runs
from freshdex.cli.common import (
    ConfigOption,
    JsonFlag,
    emit_json,
    open_runtime,
    read_settings,
    remark,
    say,
)
from freshdex.cli.progress import progress_bar
from freshdex.errors import OutageError, UsageError
from freshdex.labels import parse_labels
from freshdex_producers.secrets import public

if TYPE_CHECKING:
    from freshdex.operations.intake import Seeds
    from freshdex.runtime import Runtime

_BAD_LINES_SHOWN = 50

Urls = Annotated[list[str] | None, typer.Argument(metavar="URL", help="With none: all sources.")]
FromFile = Annotated[Path | None, typer.Option(help="URLs, one a line or in a CSV column.")]
Sitemaps = Annotated[
    list[str] | None,
    typer.Option(
        "--sitemap", metavar="URL", help="A sitemap, or a site whose robots.txt names some."
    ),
]
Feeds = Annotated[
    list[str] | None, typer.Option("--feed", metavar="URL", help="An RSS or Atom feed.")
]
Crawl = Annotated[bool, typer.Option("--crawl", help="Follow links within each URL's folder.")]
SourceName = Annotated[
    str | None,
    typer.Option(
        "--source", metavar="NAME", help="The source for these URLs; alone, the one to sync."
    ),
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="A label for the source.")
]
MaxDepth = Annotated[int | None, typer.Option(min=0, help="How many links a crawl follows.")]
MaxPages = Annotated[int | None, typer.Option(min=1, help="The most pages to discover.")]
AllowPrivate = Annotated[
    bool, typer.Option("--allow-private", help="Let the hosts resolve to private addresses.")
]


def ingest(
    urls: Urls = None,
    from_file: FromFile = None,
    sitemaps: Sitemaps = None,
    feeds: Feeds = None,
    crawl: Crawl = False,
    source: SourceName = None,
    labels: Labels = None,
    max_depth: MaxDepth = None,
    max_pages: MaxPages = None,
    allow_private: AllowPrivate = False,
    watch: Annotated[bool, typer.Option("--watch", help="Then keep following changes.")] = False,
    as_json: JsonFlag = False,
    config: ConfigOption = None,
) -> None:
    """Approve pages and bring the collection up to date with them, in this process."""
    from freshdex.operations import installation, reconcile
    from freshdex.operations.verify import await_repairs
    from freshdex.runners.embedded import EmbeddedRunner

    options = _options(labels, max_depth, max_pages, allow_private)
    asked = _Asked.of(urls, from_file, sitemaps, feeds, crawl, source, options)
    with open_runtime(config) as runtime:
        asked.require_something(runtime)
        installation.check_model(runtime, installation.prepare(runtime))
        if reconcile.reconcile(runtime):
            runs.finish_here(runtime, await_repairs(runtime), "Repairing", fetch=False)
        run_id = asked.submit(runtime)
        runs.finish_here(runtime, run_id, "Syncing", fetch=True)
        reconcile.mark_progress(runtime)
        asked.show_scopes(runtime, fetched=True)
        failed = runs.print_report(runtime, run_id, as_json=as_json)
        if watch:
            remark("Watching for changes. Ctrl-C stops.")
            EmbeddedRunner(runtime, scheduled=True).watch()
    if failed or asked.bad_lines:
        raise typer.Exit(1)


def enqueue(
    urls: Urls = None,
    from_file: FromFile = None,
    sitemaps: Sitemaps = None,
    feeds: Feeds = None,
    crawl: Crawl = False,
    source: SourceName = None,
    labels: Labels = None,
    max_depth: MaxDepth = None,
    max_pages: MaxPages = None,
    allow_private: AllowPrivate = False,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the workers, and report.")] = False,
    as_json: JsonFlag = False,
    config: ConfigOption = None,
) -> None:
    """Approve pages and leave them to the Celery workers."""
    from freshdex.catalog.runs import progress
    from freshdex.operations import installation, reconcile
    from freshdex.runners import fleet
    from freshdex.runners.broker import Broker
    from freshdex.runners.outages import BrokerDown
    from freshdex.runners.redis_link import redis_url
    from freshdex.runtime import Runtime

    options = _options(labels, max_depth, max_pages, allow_private)
    asked = _Asked.of(urls, from_file, sitemaps, feeds, crawl, source, options)
    settings = read_settings(config)
    redis_url(settings)
    failed = 0
    with Runtime.open(settings) as runtime:
        asked.require_something(runtime)
        installation.prepare(runtime)
        try:
            reconcile.reconcile(runtime)
        except OutageError as error:
            remark(f"{error.detail} The pages are accepted all the same.", "yellow")
        run_id = asked.submit(runtime)
        try:
            with closing(Broker(runtime)) as broker:
                broker.top_up()
        except BrokerDown as error:
            remark(f"{error} The pages are accepted, and go out when it is back.", "yellow")
        if wait:
            with progress_bar("Waiting for workers") as update:
                fleet.wait_for(runtime, run_id, update)
            reconcile.mark_progress(runtime)
            asked.show_scopes(runtime, fetched=True)
            failed = runs.print_report(runtime, run_id, as_json=as_json)
        else:
            asked.show_scopes(runtime, fetched=False)
            fleet.warn_of_absent(runtime, ["worker", "scheduler"])
            with runtime.catalog.read() as tx:
                _, total = progress(tx, run_id)
            emit_json({"enqueued": total}) if as_json else say(f"Enqueued: {total:,}.")
    if failed or asked.bad_lines:
        raise typer.Exit(1)


def _options(
    labels: Sequence[str] | None, max_depth: int | None, max_pages: int | None, allow_private: bool
) -> dict[str, Any]:
    options = {
        "labels": parse_labels(labels) or None,
        "max_depth": max_depth,
        "max_pages": max_pages,
        "allow_private": allow_private or None,
    }
    return {key: value for key, value in options.items() if value is not None}


@dataclass
class _Asked:
    """The pages that a command line names, checked before anything is opened."""

    seeds: Seeds | None = None
    source: str | None = None
    starts: Sequence[str] = ()  # of crawls
    bad_lines: int = 0

    @classmethod
    def of(
        cls,
        urls: Sequence[str] | None,
        from_file: Path | None,
        sitemaps: Sequence[str] | None,
        feeds: Sequence[str] | None,
        crawl: bool,
        source: str | None,
        options: dict[str, Any],
    ) -> _Asked:
        from freshdex.operations.intake import Seeds, sitemap_url

        asked = cls(source=source)
        if source is not None and not (source.strip() and source.isprintable()):
            raise UsageError("--source needs a name: one line of visible text.")
        if crawl and not (urls or from_file):
            raise UsageError("--crawl needs a URL to start from.")
        if urls or from_file or sitemaps or feeds:
            listed = asked._read_list(from_file) if from_file else iter(())
            first = [url for url in [next(listed, None)] if url]
            if from_file and not (first or urls or sitemaps or feeds):
                raise UsageError(f"{from_file} holds no URL. Write one a line, with its https://.")
            named = _normalized(urls)
            asked.starts = named if crawl else ()
            pages = chain(named, first, listed)
            maps = [sitemap_url(url) for url in _normalized(sitemaps)]
            asked.seeds = Seeds(pages, maps, _normalized(feeds), crawl, source, options)
        elif options:
            raise UsageError(
                "These options describe a source, so they need its URL, sitemap or feed."
            )
        return asked

    def require_something(self, runtime: Runtime) -> None:
        """Before the model is loaded, which can take a while."""
        if not (self.seeds or runtime.settings.sources or runtime.generations()):
            raise UsageError(
                "There is nothing to sync. Name a URL, or add [[sources]] to freshdex.toml."
            )

    def submit(self, runtime: Runtime) -> int:
        from freshdex.operations import intake

        intake.sync_file(runtime)
        run_id = runs.start_run(runtime)
        if self.seeds:
            intake.submit(runtime, run_id, self.seeds)
        else:
            intake.submit_all(runtime, run_id, self.source)
        if self.bad_lines > _BAD_LINES_SHOWN:
            remark(f"In all, {self.bad_lines:,} lines were left out.", "yellow")
        return run_id

    def show_scopes(self, runtime: Runtime, *, fetched: bool) -> None:
        from freshdex.operations.intake import crawl_scopes

        scopes = crawl_scopes(runtime, self.starts)
        for prefix in scopes:
            remark(f"The crawl keeps to {public(prefix)}")
        for address in (start.partition("?")[0] for start in self.starts):
            name = address.rpartition("/")[2]
            if name and "." not in name and f"{address}/" not in scopes:
                unless = "" if fetched else f" That happens by itself if {address} redirects there."
                remark(f"To crawl only {address}/, write it with that slash.{unless}")

    def _read_list(self, path: Path) -> Iterator[str]:
        from freshdex_producers.lists import BadList, read_url_list

        try:
            for line in read_url_list(path):
                if isinstance(line, str):
                    yield line
                    continue
                self.bad_lines += 1
                if self.bad_lines <= _BAD_LINES_SHOWN:
                    remark(f"{path}, line {line.number}: {line.problem}", "yellow")
        except BadList as error:
            raise UsageError(str(error)) from None


def _normalized(urls: Sequence[str] | None) -> list[str]:
    from freshdex_producers.urls import InvalidUrl, normalize

    normal = []
    for url in urls or ():
        try:
            normal.append(normalize(url))
        except InvalidUrl as error:
            if not os.path.exists(url):  # noqa: PTH110  Path.exists raises for an over-long name
                raise UsageError(str(error)) from None
            raise UsageError(
                f"{url} is on this disk, not on the web. Give a list of URLs as --from-file; serve "
                "pages with `python -m http.server --bind 127.0.0.1`, and name their address."
            ) from None
    return normal
