"""Start the run of `ingest`, `enqueue` or `retry`, by making everything that it names due."""

from collections.abc import Sequence

from freshdex.catalog.db.database import batches
from freshdex.catalog.pages import runs, selections
from freshdex.catalog.sources import sources, trees
from freshdex.catalog.sources.sources import StoredSource
from freshdex.operations.ingest import installation, intake
from freshdex.operations.ingest.intake import Seeds
from freshdex.operations.upkeep import reconcile
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex_producers.trees import trees_of


def get_ready(runtime: Runtime) -> bool:
    """Check the model and the collection before working here. Return whether repairs are due."""
    installation.check_model(runtime, installation.prepare(runtime))
    return reconcile.reconcile(runtime)  # a restored catalog must be noticed first


def start(runtime: Runtime, seeds: Seeds | None, source: str | None) -> int:
    """Start a run of the seeds, or else of the named source, or else of all. Return its id."""
    with runtime.catalog.write() as tx:
        labels = {each.id: each.spec.labels for each in sources.find(tx)}
        run_id = runs.start(tx)
    intake.sync_file(runtime)
    if seeds:
        intake.submit(runtime, run_id, seeds)
        if seeds.places:
            from freshdex.operations.trees import submission

            submission.submit(runtime, run_id, seeds)
    else:
        chosen = intake.active_sources(runtime, source)
        _read_trees(runtime, run_id, chosen)
        intake.submit_all(runtime, run_id, chosen)
    # The command is not to end while a page still has labels that it took away.
    with runtime.catalog.write() as tx:
        for each in sources.find(tx):
            if labels.get(each.id, each.spec.labels) != each.spec.labels:
                for batch in batches(selections.in_progress(tx, each.id)):
                    runs.await_pages(tx, run_id, runs.not_in_run(tx, run_id, batch), fetched=False)
    return run_id


def retry(runtime: Runtime, source: str | None, reason: Reason | None) -> int:
    """Start a run of the problem pages, and return its id. Their sources' trees are read again."""
    intake.sync_file(runtime)
    chosen = intake.active_sources(runtime, source)
    with runtime.catalog.write() as tx:
        run_id = runs.start(tx)
        troubled = [each for each in chosen if selections.any_with_problem(tx, each.id, reason)]
    _read_trees(runtime, run_id, troubled)
    intake.retry(runtime, run_id, chosen, reason)
    return run_id


def _read_trees(runtime: Runtime, run_id: int, chosen: Sequence[StoredSource]) -> None:
    """Read the sources' trees. Without any, the code for that is not even imported."""
    with runtime.catalog.read() as tx:
        had_trees = bool(trees.readings(tx))  # one that is no longer approved loses its files
    if had_trees or any(tree for source in chosen for tree in trees_of(source.spec)):
        from freshdex.operations.trees import submission

        submission.submit_all(runtime, run_id, chosen)
