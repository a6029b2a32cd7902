"""A folder of real pages through two workers and through the embedded runner, and what they cost.

The model is all-MiniLM-L6-v2, and the limits are the defaults.
"""

import argparse
import json
import statistics
from functools import partial
from itertools import pairwise
from pathlib import Path

from freshdex.settings.fetch import FetchSettings
from ops.drills.costs import Meter
from ops.drills.rig import Report, Rig, main
from tests.support.models import MINILM
from tests.support.product import Freshdex

LIMITS = FetchSettings()


def drill(report: Report, folder: Path) -> None:
    with Rig(EMBED__MODEL=MINILM) as rig:
        del rig.freshdex.env["FETCH__REQUESTS_PER_SECOND"]
        site = rig.site()
        for file in sorted(folder.rglob("*.html")):
            site.pages[f"/{file.relative_to(folder)}"] = file.read_bytes()
        urls = [site.url(path) for path in site.pages]
        workers = [rig.start("worker", "--concurrency", 1) for _ in range(2)]
        scheduler = rig.start("scheduler")
        rig.wait_for_workers(2)
        meter = Meter(rig, workers, scheduler)
        rig.enqueue(urls)
        rig.drain(20 * len(urls))
        indexed = rig.indexed()
        report.check("pages indexed", f"{indexed} of {len(urls)}", met=indexed == len(urls))
        meter.note(report, len(urls))

        most = max(visit.in_flight for visit in site.visits)
        report.check("most in flight", most, met=most <= LIMITS.max_per_host)
        gap = min(second - first for first, second in pairwise(site.arrivals()))
        report.check("shortest gap", f"{gap:.3f} s", met=gap >= 1 / LIMITS.requests_per_second)

        points = rig.freshdex.points()
        report.note("points a page", f"{len(points) / len(urls):.1f}")
        payload = statistics.mean(len(json.dumps(p, ensure_ascii=False).encode()) for p in points)
        report.note("payload a point", f"{payload:,.0f} bytes")
        alone = Freshdex(rig.folder / "alone", EMBED__MODEL=MINILM)
        tokens = alone.ingest(*urls).json["tokens_embedded"]
        report.note("tokens a page", f"{tokens / len(urls):,.0f}")
        ids = {point["id"] for point in points}
        report.none(f"of {len(ids):,} ids, those that only one runner gave", ids ^ alone.ids())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(partial(drill, folder=parser.parse_args().folder))
