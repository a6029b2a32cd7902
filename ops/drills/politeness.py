"""Eight workers on twenty hosts, judged by the hosts' own logs and the default limits."""

import argparse
import math
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from freshdex.settings.fetch import FetchSettings
from ops.drills.rig import Report, Rig, main
from tests.support.site import Reply, article

WORKERS = 8
LIMITS = FetchSettings()
INTERVAL = 1 / LIMITS.requests_per_second
KINDS = {"fast": 11, "slow": 3, "crawl-delay": 3, "retry-after": 3}
SLOW_SECONDS = 4
CRAWL_DELAY = 2
RETRY_AFTER = 3


def drill(report: Report, seconds: float) -> None:
    pages = math.ceil((seconds + 30) / INTERVAL)
    # The workers only fetch, since these cores could not also process what twenty hosts allow.
    with Rig(FETCH__REQUESTS_PER_SECOND=LIMITS.requests_per_second, MAX_BACKLOG=10**6) as rig:
        hosts = {kind: [_host(rig, kind) for _ in range(count)] for kind, count in KINDS.items()}
        sites = [site for group in hosts.values() for site in group]
        for _ in range(WORKERS):
            rig.start("worker", "--queues", "fetch", "--concurrency", 3)
        rig.start("scheduler")
        rig.wait_for_workers(WORKERS * 3)
        rig.enqueue(site.url(f"/{number}.html") for number in range(pages) for site in sites)
        rig.wait("every host's first pages", lambda: all(len(site.visits) > 3 for site in sites))
        started = time.monotonic()
        time.sleep(seconds)

        report.note("requests", f"{sum(len(site.visits) for site in sites):,}")
        most = max(visit.in_flight for site in sites for visit in site.visits)
        report.check("most in flight at a host", most, met=most <= LIMITS.max_per_host)
        for name, gaps, least in (
            ("between requests", _gaps(sites), INTERVAL),
            ("under a Crawl-delay", _gaps(hosts["crawl-delay"]), CRAWL_DELAY),
            ("after a Retry-After", _gaps(hosts["retry-after"], after=(429, 503)), RETRY_AFTER),
        ):
            found = list(gaps)
            figure = f"{min(found, default=0):.3f} s of {len(found):,}, against {least} s"
            report.check(f"shortest gap {name}", figure, met=min(found, default=0) >= least)
        shares = sorted(
            sum(started <= visit.at < started + seconds for visit in site.visits)
            / (seconds / INTERVAL)
            for site in hosts["fast"]
        )
        figure = f"{shares[0]:.1%} to {shares[-1]:.1%}"
        report.check("allowance that the fast hosts got", figure, met=shares[0] >= 0.9)


def _host(rig: Rig, kind: str) -> Any:
    site = rig.site()

    def answer(visit: Any) -> Any:
        if kind == "retry-after" and len(site.visits) % 8 == 0:
            status = 429 if len(site.visits) % 16 else 503
            return Reply("Later", status, {"Retry-After": RETRY_AFTER})
        return Reply(article(visit.path), delay=SLOW_SECONDS if kind == "slow" else 0)

    site.fallback = answer
    rules = f"Crawl-delay: {CRAWL_DELAY}" if kind == "crawl-delay" else "Allow: /"
    site.pages["/robots.txt"] = f"User-agent: *\n{rules}\n"
    return site


def _gaps(sites: list[Any], after: tuple[int, ...] = ()) -> Iterator[float]:
    for site in sites:
        for first, second in pairwise(site.visits[:]):
            if not after or first.status in after:
                yield second.at - first.at


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    main(partial(drill, seconds=parser.parse_args().seconds))
