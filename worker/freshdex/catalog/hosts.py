"""The host gate: limits that hold across all workers, because they live in one row a host."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from freshdex.catalog.database import Tx, batches
from freshdex.catalog.schema import hosts, pages, slots
from freshdex.catalog.states import Step

# Requests reach a server a little unevenly; this keeps its log on the right side of the rate.
_MARGIN = 1.02
_LATENCY_WEIGHT = 0.2


@dataclass(frozen=True, slots=True)
class Host:
    id: int
    name: str
    due_at: float | None
    last_request_at: float
    interval: float
    crawl_delay: float
    paused_until: float
    failures: int
    latency: float


@dataclass(frozen=True, slots=True)
class Limits:
    in_flight: int
    interval: float = 0


def ensure(tx: Tx, names: Iterable[str]) -> dict[str, int]:
    wanted = set(names)
    lookup = sa.select(hosts.c.name, hosts.c.id).where(hosts.c.name.in_(wanted))
    known = {row.name: row.id for row in tx.run(lookup)}
    if missing := sorted(wanted - known.keys()):
        tx.run(tx.insert(hosts).on_conflict_do_nothing(), [{"name": name} for name in missing])
        known = {row.name: row.id for row in tx.run(lookup)}
    return known


def lock(tx: Tx, host_id: int) -> Host | None:
    """None for an id from a message that is newer than a restored catalog."""
    query = sa.select(hosts).where(hosts.c.id == host_id).with_for_update(key_share=True)
    row = tx.run(query).first()
    return Host(*row) if row else None


def named(tx: Tx, name: str) -> Host:
    ensure(tx, [name])
    query = sa.select(hosts).where(hosts.c.name == name).with_for_update(key_share=True)
    return Host(*tx.run(query).one())


def update(tx: Tx, host_id: int, **values: float | None) -> None:
    tx.connection.execute(_UPDATE_ONE, {"host": host_id, **values})


_UPDATE_ONE = sa.update(hosts).where(hosts.c.id == sa.bindparam("host"))


def opens_at(tx: Tx, host: Host, limits: Limits) -> float:
    """When the next request may start, as far as is known now."""
    interval = max(limits.interval, host.crawl_delay) * _MARGIN
    taken = sa.select(slots.c.expires_at).where(
        slots.c.host_id == host.id, slots.c.expires_at > tx.now
    )
    expiries = tx.values(taken)
    slot_free_at = min(expiries) if len(expiries) >= limits.in_flight else 0
    return max(host.last_request_at + interval, host.paused_until, slot_free_at)


def enter(tx: Tx, host: Host, limits: Limits, token: str, seconds: float) -> float:
    """Take a slot, which expires by itself should the worker die. Returns the host's interval."""
    interval = max(limits.interval, host.crawl_delay) * _MARGIN
    tx.run(sa.insert(slots), [{"host_id": host.id, "token": token, "expires_at": tx.now + seconds}])
    update(tx, host.id, last_request_at=tx.now, interval=interval)
    return interval


def note_sent(tx: Tx, host_id: int) -> None:
    """Count the interval from when the request really left, which can be well after `enter`."""
    update(tx, host_id, last_request_at=tx.now)


def leave(tx: Tx, host_id: int, token: str, seconds: float, *, failed: bool, pause: float) -> None:
    if (host := lock(tx, host_id)) is None:
        return
    spent = (slots.c.token == token) | (slots.c.expires_at <= tx.now)
    tx.run(sa.delete(slots).where(slots.c.host_id == host_id, spent))
    paused_until = max(host.paused_until, tx.now + pause) if pause else host.paused_until
    weight = _LATENCY_WEIGHT if host.latency else 1
    update(
        tx,
        host_id,
        due_at=max(host.last_request_at + host.interval, tx.now),
        paused_until=paused_until,
        failures=host.failures + 1 if failed else 0,
        latency=host.latency + weight * (seconds - host.latency),
    )


def vacate(tx: Tx, tokens: Iterable[str]) -> None:
    """Free the slots of a process that is about to exit."""
    freed = sa.delete(slots).where(slots.c.token.in_(list(tokens))).returning(slots.c.host_id)
    wake(tx, tx.values(freed), tx.now)


def forgive(tx: Tx, names: Iterable[str]) -> None:
    failing = sa.update(hosts).where(hosts.c.name.in_(list(names)), hosts.c.failures > 0)
    tx.run(failing.values(failures=0))


def wake(tx: Tx, host_ids: Iterable[int], at: float) -> None:
    """See that these hosts are offered to a worker no later than `at`.

    The row is written even when nothing changes: its lock orders this against `rest`.
    """
    sooner = sa.case((hosts.c.due_at < at, hosts.c.due_at), else_=at)
    for some in batches(sorted(set(host_ids))):
        tx.run(sa.update(hosts).where(hosts.c.id.in_(some)).values(due_at=sooner))


def rest(tx: Tx, host: Host, *, at_least: float) -> None:
    """Leave a host until its first page is due; for a scheduled check, `at_least` that long."""

    def first(step: Step, earliest: float) -> float:
        own = (pages.c.host_id == host.id) & (pages.c.step == step)
        at = tx.value(sa.select(sa.func.min(pages.c.due_at)).where(own))
        return math.inf if at is None else max(float(at), earliest)

    due_at = min(first(Step.FETCH, tx.now), first(Step.REST, tx.now + at_least))
    update(tx, host.id, due_at=None if due_at == math.inf else due_at)


def any_due(tx: Tx, lead: float) -> bool:
    query = sa.select(hosts.c.id).where(hosts.c.due_at <= tx.now + lead).limit(1)
    return tx.value(query) is not None


def offer(tx: Tx, limit: int, *, lead: float, again_after: float) -> list[int]:
    """The hosts that have waited longest. Each is offered again if no worker takes it up."""
    waiting = sa.select(hosts.c.id).where(hosts.c.due_at <= tx.now + lead).order_by(hosts.c.due_at)
    host_ids = tx.values(waiting.limit(limit).with_for_update(key_share=True, skip_locked=True))
    tx.run(sa.update(hosts).where(hosts.c.id.in_(host_ids)).values(due_at=tx.now + again_after))
    return host_ids


def slowest(tx: Tx, limit: int) -> list[Host]:
    query = sa.select(hosts).where(hosts.c.latency > 0).order_by(hosts.c.latency.desc())
    return [Host(*row) for row in tx.run(query.limit(limit))]
