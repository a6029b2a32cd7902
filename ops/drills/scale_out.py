"""Pages indexed a second by one fetching worker and by four, when hosts are slow to answer."""

import argparse
import time
from functools import partial

from ops.drills.rig import Report, Rig, main
from ops.drills.web import Web

PROCESSES = 2  # of each worker
ANSWER_SECONDS = 1
WARM_SECONDS = 8  # longer than the index step waits to fill a batch


def drill(report: Report, seconds: float) -> None:
    with Rig() as rig:
        pages = round(5 * PROCESSES * (seconds + 30) / ANSWER_SECONDS)
        web = Web(rig, hosts=20, pages=pages, delay=ANSWER_SECONDS)
        rig.enqueue(list(web.editions))
        rig.start("scheduler")
        rig.start("worker", "--queues", "process,index", "--concurrency", 2)
        rates, running = [], 0
        for workers in (1, 4):
            for _ in range(workers - running):
                rig.start("worker", "--queues", "fetch", "--concurrency", PROCESSES)
            running = workers
            rig.wait_for_workers(2 + workers * PROCESSES)
            rig.wait("the first pages", rig.indexed)
            time.sleep(WARM_SECONDS)
            before, started = rig.indexed(), time.monotonic()
            time.sleep(seconds)
            rates.append((rig.indexed() - before) / (time.monotonic() - started))
            report.note(f"pages a second with {workers}", f"{rates[-1]:.2f}")
        gain = rates[1] / rates[0]
        report.check("four workers against one", f"{gain:.2f} times", met=gain >= 3.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    main(partial(drill, seconds=parser.parse_args().seconds))
