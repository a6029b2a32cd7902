"""Prometheus metrics. All come from the catalog, so one scrape covers every process."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.utils import floatToGoString

from freshdex.catalog.admin import telemetry
from freshdex.catalog.pages import queues
from freshdex.catalog.pages.counts import tally
from freshdex.catalog.publishing import webhooks
from freshdex.catalog.states import Kind, State
from freshdex.fetch.exchange import Via
from freshdex.operations.status.url_counts import UrlCounts
from freshdex.reasons import Reason
from freshdex.results import NoticeKind
from freshdex.runners.due_work import STEPS
from freshdex.runtime import Runtime
from freshdex.runtime.counters import BUCKETS_SECONDS
from freshdex.web.count_cache import CountCache

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Stored = Sequence[tuple[dict[str, str], float]]


@dataclass(frozen=True, slots=True)
class Family:
    """A metric family. Its known `values` start at zero, since `increase` misses a new series."""

    help: str
    label: str | None = None
    values: Sequence[str] = ("",)


COUNTERS = {
    "requests": Family("Requests sent, to sites or to vendors.", "via", get_args(Via)),
    "throttled": Family("Replies that asked us to slow down.", "via", get_args(Via)),
    "problems": Family("Steps that ran into a problem.", "reason", list(Reason)),
    "tokens": Family("Tokens of the chunks that were made.", "vectors", ("embedded", "reused")),
    "searches": Family("Searches, those of `ask` included."),
    "search_notices": Family("Searches that had this notice.", "kind", get_args(NoticeKind)),
    "answers": Family("Questions put to `ask`.", "answered", ("true", "false")),
    "chat_requests": Family(
        "Requests of searches to the chat model.", "use", ("rewrite", "answer")
    ),
}
HISTOGRAMS = {
    "step_seconds": Family("How long a step took.", "step", STEPS),
    "searchable_seconds": Family("From seeing that a page changed to its being searchable."),
    "search_seconds": Family("How long a search took, with its rewriting."),
}


@dataclass(frozen=True, slots=True)
class _Scrape:
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


def exposition(runtime: Runtime, count_cache: CountCache) -> bytes:
    runtime.searches.flush()
    stored = defaultdict(list)
    with runtime.catalog.read() as tx:
        for name, labels, value in telemetry.read_counts(tx):
            stored[name].append((labels, value))
        processes = telemetry.alive(tx)
        busy = max((tx.now - p.busy_since for p in processes if p.busy_since), default=0)
        overdue = queues.oldest_due_seconds(tx)
        failing = sum(delivery.state in ("failing", "stopped") for delivery in webhooks.every(tx))
    points = count_cache.points(runtime)  # which refuses a caller from whom anything is hidden
    metrics = [
        *_pages(count_cache.url_counts()),
        _gauge("oldest_due_seconds", "How long the most overdue work has waited.", overdue),
        *_processes(processes),
        _gauge("longest_step_seconds", "The age of the oldest step under way.", busy),
        _gauge("step_limit_seconds", "The setting step_seconds.", runtime.settings.step_seconds),
        _gauge("webhooks_failing", "Webhooks whose last delivery failed.", failing),
        _gauge("index_up", "Whether Qdrant answered.", isinstance(points, int)),
        *(_counter(name, family, stored[name]) for name, family in COUNTERS.items()),
        *(
            _histogram(name, family, stored[f"{name}_bucket"], stored[f"{name}_sum"])
            for name, family in HISTOGRAMS.items()
        ),
    ]
    if isinstance(points, int):
        metrics.append(_gauge("points", "Points in the collection that readers use.", points))
    return generate_latest(_Scrape(metrics))


def _pages(counts: UrlCounts) -> Iterator[Metric]:
    for name, text, kinds in (
        ("pages", "Pages, by state and by the reason of their last check.", {Kind.PAGE}),
        ("listings", "Sitemaps, feeds and trees, likewise.", {Kind.SITEMAP, Kind.FEED, Kind.TREE}),
    ):
        groups = (group for group in counts.groups if group.kind in kinds)
        totals = tally(groups, lambda group: (group.state, str(group.reason or "")))
        gauge = GaugeMetricFamily(f"freshdex_{name}", text, labels=["state", "reason"])
        for labels in sorted({*totals, *((state, "") for state in State)}):
            gauge.add_metric(labels, totals[labels])
        yield gauge
    held = {name: each["held"] for name, each in counts.by_source().items() if each["held"]}
    # One whose pages have all been removed is nothing to be alerted to.
    in_use = {counts.source_names[g.source_id] for g in counts.groups if g.state != State.REMOVED}
    paused = dict.fromkeys(sorted(in_use.intersection(counts.paused)), 1)
    whole = counts.whole()
    backlog = {str(step): count for step, count in whole["backlog"].items()}
    yield _gauges("backlog", "Pages that are due or under way.", "step", backlog)
    yield _gauges("held_removals", "Losses that wait for the operator.", "source", held)
    yield _gauge(
        "incomplete_pages", "Indexed pages with content that is unread.", whole["incomplete"]
    )
    yield _gauges("source_paused", "1 for each source that is paused.", "source", paused)


def _processes(processes: Sequence[telemetry.Process]) -> Iterator[Metric]:
    workers = {str(step): sum(step in p.queues for p in processes) for step in STEPS}
    schedulers = sum(process.role == "scheduler" for process in processes)
    yield _gauges("workers", "Live worker processes that take this step.", "step", workers)
    yield _gauge("schedulers", "Live schedulers.", schedulers)


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"freshdex_{name}", text, value)


def _gauges(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"freshdex_{name}", text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def _counter(name: str, family: Family, stored: Stored) -> Metric:
    counter = CounterMetricFamily(f"freshdex_{name}", family.help, labels=_label_names(family))
    for key, value in _by_label(family, stored).items():
        counter.add_metric([key], value)
    return counter


def _histogram(name: str, family: Family, buckets: Stored, sums: Stored) -> Metric:
    histogram = HistogramMetricFamily(f"freshdex_{name}", family.help, labels=_label_names(family))
    # The catalog counts each observation in one bucket; Prometheus wants it in all above it too.
    counts: Counter[tuple[str, float]] = Counter()
    for labels, count in buckets:
        counts[labels.get(family.label or "", ""), float(labels["le"])] += int(count)
    bounds = sorted({*BUCKETS_SECONDS, float("inf"), *(bound for _, bound in counts)})
    for key, total in _by_label(family, sums).items():
        running = accumulate(counts[key, bound] for bound in bounds)
        rows = list(zip(map(floatToGoString, bounds), running, strict=True))
        histogram.add_metric([key], rows, total)
    return histogram


def _label_names(family: Family) -> list[str]:
    return [family.label] if family.label else []


def _by_label(family: Family, stored: Stored) -> dict[str, float]:
    values = dict.fromkeys(family.values, 0.0)
    for labels, value in stored:
        key = labels.get(family.label or "", "")
        values[key] = values.get(key, 0) + value
    return values
