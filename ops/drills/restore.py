"""Put back an older dump of the catalog, under a collection that has moved on since."""

import argparse
import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from freshdex.operations.ingest import intake
from ops.drills.rig import Report, Rig, main
from ops.drills.web import Web


def drill(report: Report, pages: int) -> None:
    dice = random.Random(0)
    with Rig() as rig:
        web = Web(rig, hosts=4, pages=pages)
        urls = list(web.editions)
        dice.shuffle(urls)
        tenth = pages // 10
        added, deleted, edited = urls[:tenth], urls[tenth : 2 * tenth], urls[2 * tenth : 5 * tenth]
        database, dump = rig.freshdex.env["DATABASE_URL"], rig.folder / "catalog.dump"

        with _fleet(rig):
            rig.enqueue(urls[tenth:])
            rig.drain()
            subprocess.run(["pg_dump", "--format=custom", "--file", dump, database], check=True)
            rig.enqueue(added)
            for url in deleted:
                web.delete(url, dice)
            for _ in range(2):
                for url in edited:
                    web.publish(url, web.editions[url] + 1)
                intake.notify(rig.runtime, [*edited, *deleted])
                rig.drain()
        before = rig.freshdex.points()
        report.note("since the dump", f"{tenth} added, {tenth} deleted, {3 * tenth} edited twice")

        empty = rig.freshdex.env["DATABASE_URL"] = rig.postgres.new_database()
        del rig.runtime  # it opens again, on the new database
        subprocess.run(["pg_restore", "--single-transaction", "--dbname", empty, dump], check=True)
        for url in edited[::2]:
            web.publish(url, web.editions[url] + 1)
        with _fleet(rig):
            rig.wait("the scheduler to repair", lambda: "in step again" in rig.log())
            rig.enqueue(added)  # the dump never knew them; every other change must be noticed
            rig.drain()
        web.check(rig, report)
        after = rig.freshdex.points()
        earlier, later = _revisions(before), _revisions(after)
        # A page that the dump never knew was deleted from the collection, and starts anew.
        kept = later.keys() - set(added)
        report.none("revisions that went back", (url for url in kept if later[url] < earlier[url]))
        texts = {point["id"]: point["document"] for point in before}
        reused = (p["id"] for p in after if texts.get(p["id"], p["document"]) != p["document"])
        report.none("ids that came to name another text", reused)


@contextmanager
def _fleet(rig: Rig) -> Iterator[None]:
    running = [rig.start("scheduler"), rig.start("worker", "--concurrency", 2)]
    yield
    for process in running:
        process.terminate()
        process.wait(60)


def _revisions(points: list[Any]) -> dict[str, int]:
    return {point["metadata"]["url"]: point["metadata"]["revision"] for point in points}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=300)
    main(partial(drill, pages=parser.parse_args().pages))
