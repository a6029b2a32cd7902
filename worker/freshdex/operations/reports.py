"""What a run did, and how the installation stands."""

from collections import Counter
from typing import Any

import sqlalchemy as sa

from freshdex.catalog import hosts, pages, runs, schema, sources, telemetry
from freshdex.catalog.database import Tx
from freshdex.catalog.states import Kind, Outcome, Role, State, Step
from freshdex.errors import OutageError
from freshdex.lifecycle.identity import rfc3339
from freshdex.runtime import Runtime, collection_of

column = schema.pages.c

_PROBLEMS_SHOWN = 100
_SLOWEST_HOSTS = 5


def close_run(runtime: Runtime, run_id: int) -> dict[str, Any]:
    """Report on a finished run, and forget it. A listing counts only if it went wrong."""
    member, skips = schema.run_pages.c, schema.skips.c
    own = member.run_id == run_id
    members = schema.run_pages.join(schema.pages)
    went_wrong = member.outcome.in_([Outcome.REJECTED, Outcome.FAILED])
    with runtime.catalog.write() as tx:
        by_outcome = sa.select(member.outcome, sa.func.count()).select_from(members)
        counted = by_outcome.where(own, (column.kind == Kind.PAGE) | went_wrong)
        outcomes = tx.pairs(counted.group_by(member.outcome))
        sums = (sa.func.sum(member[name]) for name in ("chunks", "embedded", "retired", "tokens"))
        chunks, embedded, retired, tokens = (
            int(n or 0) for n in tx.run(sa.select(*sums).where(own)).one()
        )
        problems = (
            sa.select(column.url, member.outcome, column.reason, column.detail, column.held)
            .select_from(members)
            .where(own, went_wrong)
            .order_by(member.outcome, column.id)
        )
        skipped = (
            sa.select(skips.reason, sa.func.sum(skips.total), sa.func.min(skips.example))
            .join(schema.run_pages, member.page_id == skips.page_id)
            .where(own, member.follows)
            .group_by(skips.reason)
        )
        report = {
            "pages": {outcome: outcomes.get(outcome, 0) for outcome in Outcome},
            "chunks": {
                "embedded": embedded,
                "reused": max(chunks - embedded, 0),
                "retired": retired,
            },
            "tokens_embedded": tokens,
            "problems": [row._asdict() for row in tx.run(problems.limit(_PROBLEMS_SHOWN))],
            "skipped": [
                {"reason": reason, "count": int(total), "example": example}
                for reason, total, example in tx.run(skipped)
            ],
        }
        runs.delete(tx, run_id)
    return report


def status(runtime: Runtime) -> dict[str, Any]:
    with runtime.catalog.read() as tx:
        states: Counter[State] = Counter()
        reasons: Counter[str] = Counter()
        for state, reason, count in page_counts(tx):
            states[state] += count
            if reason:
                reasons[reason] += count
        waiting = backlog(tx)
        paused = sources.find(tx, schema.sources.c.paused != sources.REMOVED)
        report = {
            "pages": {state: states[state] for state in State},
            "pending": sum(waiting.values()),
            "points": 0,
            "backlog": waiting,
            "oldest_due_seconds": round(oldest_due_seconds(tx), 1),
            "reasons": dict(reasons.most_common()),
            "held_removals": held_removals(tx),
            "paused_sources": {source.spec.name: source.paused for source in paused},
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


def page_counts(tx: Tx, *where: pages.Where) -> list[Any]:
    """Rows of state, reason and count."""
    query = sa.select(column.state, column.reason, sa.func.count())
    return list(
        tx.run(query.where(column.kind == Kind.PAGE, *where).group_by(column.state, column.reason))
    )


def backlog(tx: Tx) -> dict[str, int]:
    """Pages that are due or under way, by step."""
    steps = (Step.FETCH, Step.PROCESS, Step.INDEX, Step.REVIEW)
    counts = {str(step): pages.count(tx, column.step == step) for step in steps}
    counts[Step.FETCH] += pages.count(tx, column.step == Step.REST, column.due_at <= tx.now)
    return counts


def oldest_due_seconds(tx: Tx) -> float:
    firsts = (
        tx.value(sa.select(sa.func.min(column.due_at)).where(column.step == step)) for step in Step
    )
    return max([0.0, *(tx.now - first for first in firsts if first is not None)])


def held_removals(tx: Tx) -> dict[str, int]:
    """By source."""
    name = schema.sources.c.name
    query = sa.select(name, sa.func.count()).join(schema.pages).where(column.held).group_by(name)
    return tx.pairs(query)


def list_sources(runtime: Runtime) -> list[dict[str, Any]]:
    with runtime.catalog.read() as tx:
        held = held_removals(tx)
        query = sa.select(
            column.source_id, column.state, sa.func.count(), sa.func.max(column.checked_at)
        )
        rows = tx.run(
            query.where(column.kind == Kind.PAGE).group_by(column.source_id, column.state)
        ).all()
        found = sources.find(tx)
    counts = {(source_id, state): count for source_id, state, count, _ in rows}
    checked: dict[int, float] = {}
    for source_id, _, _, at in rows:
        checked[source_id] = max(at or 0, checked.get(source_id, 0))
    return [
        {
            "name": source.spec.name,
            "from_file": source.from_file,
            "paused": source.paused,
            "pages": {state: counts.get((source.id, state), 0) for state in State},
            "held_removals": held.get(source.spec.name, 0),
            "checked_at": rfc3339(checked[source.id]) if checked.get(source.id) else None,
            **source.spec.model_dump(
                include={"sitemaps", "feeds", "crawl", "allow", "labels", "permission"}
            ),
        }
        for source in found
    ]


def _process(tx: Tx, process: telemetry.Process) -> dict[str, Any]:
    return {
        "machine": process.machine,
        "pid": process.pid,
        "role": process.role,
        "queues": process.queues,
        "busy_seconds": process.busy_since and round(tx.now - process.busy_since, 1),
    }
