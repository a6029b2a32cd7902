"""Starting the run of `ingest` or `enqueue`: everything that it names is made due."""

from freshdex.catalog import runs, selections, sources
from freshdex.catalog.database import batches
from freshdex.operations import intake, trees
from freshdex.operations.intake import Seeds
from freshdex.runtime import Runtime


def start(runtime: Runtime, seeds: Seeds | None, source: str | None) -> int:
    """With no seeds, all sources are synced, or the one that is named. Returns the run's id."""
    with runtime.catalog.write() as tx:
        labels = {each.id: each.spec.labels for each in sources.find(tx)}
        run_id = runs.start(tx)
    intake.sync_file(runtime)
    if seeds:
        intake.submit(runtime, run_id, seeds)
        trees.submit(runtime, run_id, seeds)
    else:
        trees.submit_all(runtime, run_id, source)
        intake.submit_all(runtime, run_id, source)
    # The command is not to end while a page still has labels that it took away.
    with runtime.catalog.write() as tx:
        for each in sources.find(tx):
            if labels.get(each.id, each.spec.labels) != each.spec.labels:
                for some in batches(selections.in_hand(tx, each.id)):
                    runs.await_pages(tx, run_id, runs.strangers(tx, run_id, some), fetched=False)
    return run_id
