"""What a run did, and how the installation stands."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from freshdex.catalog import (
    counts,
    feed,
    hosts,
    losses,
    queues,
    restless,
    runs,
    skips,
    sources,
    telemetry,
    trees,
)
from freshdex.catalog.counts import Group, tally
from freshdex.catalog.database import Tx
from freshdex.catalog.sources import REMOVED, StoredSource
from freshdex.catalog.states import Kind, Outcome, Role, State
from freshdex.catalog.visibility import visible_sources
from freshdex.errors import OutageError
from freshdex.lifecycle.identity import rfc3339
from freshdex.operations import webhooks
from freshdex.operations.changes import MAX_CHANGES, as_change
from freshdex.results import SourceSummary, from_json
from freshdex.runtime import Runtime, collection_of
from freshdex_producers.repositories import Repository
from freshdex_producers.secrets import public
from freshdex_producers.trees import trees_of

_PROBLEMS_SHOWN = 100
_SLOWEST_HOSTS = 5
_APPROVALS = ("sitemaps", "feeds", "crawl", "allow")


def close_run(runtime: Runtime, run_id: int) -> dict[str, Any]:
    """Report on a finished run, and forget it."""
    with runtime.catalog.write() as tx:
        outcomes, totals = runs.outcomes(tx, run_id), runs.totals(tx, run_id)
        report = {
            "pages": {outcome: outcomes.get(outcome, 0) for outcome in Outcome},
            "chunks": {
                "embedded": totals.embedded,
                "reused": max(totals.chunks - totals.embedded, 0),
                "retired": totals.retired,
            },
            "tokens_embedded": totals.tokens,
            "problems": [each._asdict() for each in runs.problems(tx, run_id, _PROBLEMS_SHOWN)],
            "skipped": skips.of_run(tx, run_id),
            "changes": [asdict(as_change(each)) for each in feed.of_run(tx, run_id, MAX_CHANGES)],
        }
        runs.delete(tx, run_id)
    return report


def status(runtime: Runtime) -> dict[str, Any]:
    runtime.access.require_unlimited()
    with runtime.catalog.read() as tx:
        states, reasons = counts.by_state_and_reason(tx)
        names, waiting, holds = sources.names(tx), queues.lengths(tx), losses.holds(tx)
        held: Counter[str] = Counter()
        for hold in holds:
            held[hold.source] += hold.pages
        paused = {names[key]: why for key, why in sources.paused(tx).items() if why != REMOVED}
        report = {
            "pages": {state: states[state] for state in State},
            "pending": sum(waiting.values()),
            "points": 0,
            "backlog": waiting,
            "oldest_due_seconds": round(queues.oldest_due_seconds(tx), 1),
            "reasons": dict(reasons.most_common()),
            "held": held.total(),
            "holds": [hold._asdict() | {"why": hold.ground.explanation} for hold in holds],
            "held_removals": dict(held),
            "restless": [group._asdict() for group in restless.groups(tx, _PROBLEMS_SHOWN)],
            "paused_sources": paused,
            "webhooks": webhooks.report(tx),
            "workers": [_process(tx, process) for process in telemetry.alive(tx)],
            "slowest_hosts": [
                {"host": host.name, "seconds": round(host.latency, 3), "failures": host.failures}
                for host in hosts.slowest(tx, _SLOWEST_HOSTS)
            ],
        }
    existing = runtime.generations()
    report["generations"] = [generation.summary() for generation in existing.values()]
    if serving := existing.get(Role.SERVING):
        try:
            report["points"] = runtime.index(serving).count(collection_of(serving))
        except OutageError as error:
            report |= {"points": None, "index_error": error.detail}
    return report


def _pages(tx: Tx) -> list[Group]:
    return [group for group in counts.groups(tx) if group.kind == Kind.PAGE]


def _by_state(groups: Iterable[Group]) -> dict[State, int]:
    return dict.fromkeys(State, 0) | tally(groups, lambda group: group.state)


def list_sources(runtime: Runtime) -> list[dict[str, Any]]:
    own = defaultdict(list)
    with runtime.catalog.read() as tx:
        for group in _pages(tx):
            own[group.source_id].append(group)
        commits = {url: last.git_commit for url, last in trees.readings(tx).items()}
        return [_source(source, own[source.id], commits) for source in visible_sources(tx)]


def source_summaries(runtime: Runtime) -> list[SourceSummary]:
    return [from_json(SourceSummary, source) for source in list_sources(runtime)]


def _source(
    source: StoredSource, groups: Sequence[Group], commits: Mapping[str, str | None]
) -> dict[str, Any]:
    checked_at = max((group.checked_at for group in groups if group.checked_at), default=None)
    return {
        "name": source.spec.name,
        "from_file": source.from_file,
        "paused": source.paused,
        "pages": _by_state(groups),
        "held_removals": sum(group.count for group in groups if group.held),
        "checked_at": checked_at and rfc3339(checked_at),
        **{key: list(map(public, getattr(source.spec, key))) for key in _APPROVALS},
        "folders": list(source.spec.folders),
        "git": [
            place.model_dump(include={"url", "ref", "path"}) | {"commit": commits.get(tree.url)}
            for tree in trees_of(source.spec)
            if isinstance(place := tree.place, Repository)
        ],
        "base_url": source.spec.base_url,
        "push": source.spec.push,
        "labels": source.spec.labels,
        "permission": source.spec.permission,
    }


def _process(tx: Tx, process: telemetry.Process) -> dict[str, Any]:
    return {
        "machine": process.machine,
        "pid": process.pid,
        "role": process.role,
        "queues": process.queues,
        "busy_seconds": process.busy_since and round(tx.now - process.busy_since, 1),
    }
