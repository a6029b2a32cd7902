"""Claiming and scheduling in a large catalog against a small one, and the memory of `enqueue`.

No worker runs and no request is made. The two catalogs are timed in turn, again and again, and
their medians compared, so that whatever else the machine does falls on both alike.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import sqlalchemy as sa

from freshdex.catalog.crawling import hosts, robots
from freshdex.catalog.db import schema
from freshdex.catalog.pages import leases, pages
from freshdex.catalog.review import losses
from freshdex.catalog.review.losses import Observation
from freshdex.catalog.states import State, Step
from freshdex.lifecycle import transitions
from freshdex.reasons import Reason
from freshdex.runners import due_work, housekeeping
from freshdex.runtime import Runtime
from freshdex.steps.fetch import fetching
from ops.drills.processes import peak_megabytes
from ops.drills.rig import Report, Rig, column, main

SMALL = 10_000
PAGES_PER_HOST = 500
ROUNDS = 150
CROWDED, ORDINARY = "crowded.invalid", "host-0.invalid"


def drill(report: Report, large: int) -> None:
    with Rig(FETCH__REQUESTS_PER_SECOND=1e6, LEASE_SECONDS=3600) as rig:
        runtimes: list[Runtime] = []
        peaks: list[float] = []
        for size in (SMALL, large):
            own = {
                "DATABASE_URL": rig.postgres.new_database(),
                "COLLECTION": f"{rig.collection}-{len(peaks)}",
            }
            peaks.append(_enqueue(rig, report, size, own))
            runtimes.append(rig.enter_context(rig.freshdex.runtime(**own)))
            _put_under_way(runtimes[-1])
        growth = peaks[1] / peaks[0]
        report.check("peak memory of enqueue, large to small", f"{growth:.2f}", met=growth <= 1.25)

        _compare(report, "claim on the crowded host", runtimes, partial(_claim_fetch, CROWDED))
        _compare(report, "claim on an ordinary host", runtimes, partial(_claim_fetch, ORDINARY))
        _compare(report, "claim for processing", runtimes, _claim_process)
        _compare(report, "scheduler tick", runtimes, _tick)
        _compare(report, "sweep", runtimes, _sweep)
        _compare(report, "sweep with a removal to judge", runtimes, _sweep_with_removal, rounds=20)


def _urls(size: int) -> Iterator[str]:
    for number in range(size):
        host = CROWDED if number % 2 else f"host-{number // 2 // PAGES_PER_HOST}.invalid"
        yield f"https://{host}/pages/{number}.html"


def _enqueue(rig: Rig, report: Report, size: int, env: dict[str, str]) -> float:
    """Returns the command's peak memory."""
    arguments = "enqueue", "--source", "all", "--from-file", rig.url_list(_urls(size))
    process = rig.start(*arguments, **env)
    started, peak = time.monotonic(), 0.0

    def ended() -> bool:
        nonlocal peak
        # The kernel's own figure for a child would include this process's memory at the fork.
        peak = max(peak, peak_megabytes(process.pid))
        return process.poll() is not None

    rig.wait("enqueue", ended, 120 + size / 500)
    figure = f"{time.monotonic() - started:.0f} s, peak {peak:.0f} MB"
    report.check(f"enqueue {size:,} pages", figure, met=process.returncode == 0)
    return peak


def _put_under_way(runtime: Runtime) -> None:
    """As a fleet would have it: some pages live, some waiting to be processed, robots.txt read."""
    with runtime.catalog.write() as tx:
        later = tx.now + 86400
        newest = tx.value(sa.select(sa.func.max(column.id)))
        change = sa.update(schema.pages)
        live = change.where(column.id.between(newest - 2100, newest - 101))
        values = {"state": State.INDEXED, "capture_id": 1, "checked_at": later, "served": 1}
        values["content_hash"] = sa.func.md5(column.url)
        tx.run(live.values(step=Step.REST, due_at=later, **values))
        tx.run(change.where(column.id > newest - 100).values(step=Step.PROCESS))
        for host in (CROWDED, ORDINARY):
            robots.save(tx, f"https://{host}", expires_at=later)
        tx.run(sa.text("ANALYZE"))  # autovacuum would, within a minute


def _compare(
    report: Report,
    name: str,
    runtimes: list[Runtime],
    measure: Callable[[Runtime], float],
    rounds: int = ROUNDS,
) -> None:
    timings = [[measure(runtime) for runtime in runtimes] for _ in range(rounds)]
    small, large = (statistics.median(each) * 1000 for each in zip(*timings, strict=True))
    figure = f"{small:.1f} ms, then {large:.1f} ms: {large / small:.2f} times"
    report.check(name, figure, met=large <= 2 * small)


def _claim_fetch(host: str, runtime: Runtime) -> float:
    with runtime.catalog.write() as tx:
        tx.run(sa.delete(schema.slots))
        host_id = hosts.lock_by_name(tx, f"{host}:443").id
    started = time.perf_counter()
    with runtime.catalog.write() as tx:
        turn = fetching.take_turn(runtime, tx, host_id, scheduled=True)
    seconds = time.perf_counter() - started
    assert isinstance(turn, fetching.Turn) and turn.page, f"no page was claimed: {turn}"
    return seconds


def _claim_process(runtime: Runtime) -> float:
    started = time.perf_counter()
    with runtime.catalog.write() as tx:
        (page,) = leases.claim_batch(tx, Step.PROCESS, 0, 1, 60)
    seconds = time.perf_counter() - started
    with runtime.catalog.write() as tx:
        leases.refund(tx, page)
    return seconds


def _tick(runtime: Runtime) -> float:
    started = time.perf_counter()
    work = due_work.due_work(runtime, dict.fromkeys(due_work.STEPS, 8))
    seconds = time.perf_counter() - started
    offered = [target for step, target in work if step == Step.FETCH]
    assert len(offered) == 8, "too few hosts were offered"
    with runtime.catalog.write() as tx:
        hosts.wake(tx, offered, tx.now)
    return seconds


def _sweep(runtime: Runtime) -> float:
    started = time.perf_counter()
    housekeeping.sweep(runtime)
    return time.perf_counter() - started


def _sweep_with_removal(runtime: Runtime) -> float:
    """The review counts the site's losses and live pages, and picks its control pages."""
    healthy = schema.LIVE, column.step == Step.REST, column.url.contains(CROWDED)
    with runtime.catalog.write() as tx:
        (page,) = pages.find(tx, *healthy, limit=1)
        transitions.send_to_review(tx, page, Observation(Reason.GONE), {"reason": Reason.GONE})
    seconds = _sweep(runtime)
    with runtime.catalog.write() as tx:
        control_pages = losses.open_of(tx, [page.id])[page.id].control_pages
        assert control_pages, "no control page was requested"
        losses.withdraw(tx, page.id)
        at_rest = sa.update(schema.pages).where(column.id.in_([page.id, *control_pages]))
        healed = {"reason": None, "missing_since": None, "served": column.requested}
        tx.run(at_rest.values(step=Step.REST, due_at=tx.now + 86400, **healed))
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1_000_000)
    main(partial(drill, large=parser.parse_args().pages))
