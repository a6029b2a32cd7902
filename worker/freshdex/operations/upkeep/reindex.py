"""Build a new generation from the stored captures while the old one serves, and switch to it."""

from collections.abc import Callable, Sequence

from freshdex.catalog.db.database import batches
from freshdex.catalog.pages import pages, runs, selections
from freshdex.catalog.publishing import generations
from freshdex.catalog.publishing.generations import Generation
from freshdex.catalog.sources import setting_origins, sources
from freshdex.catalog.states import Role, Step
from freshdex.embed import load_model
from freshdex.errors import FreshdexError, UsageError
from freshdex.lifecycle import transitions
from freshdex.operations.ingest import installation, stored_settings
from freshdex.operations.upkeep import reconcile
from freshdex.runtime import Runtime, collection_of

_PAGES_AT_A_TIME = 256  # so that an edit never waits behind all of them
_PASSES = 3  # a page that a worker held during one is caught by the next


def rebuild(
    runtime: Runtime, run_id: int, finish: Callable[[], None], *, then_promote: bool
) -> None:
    build(runtime, run_id, finish)
    reconcile.mark_progress(runtime)
    if then_promote:
        promote(runtime, Role.BUILDING)


def roll_back(runtime: Runtime, run_id: int, finish: Callable[[], None]) -> None:
    """Bring the collection from before the last reindex up to date, and serve it again."""
    if standby := runtime.generations().get(Role.STANDBY):
        fill(runtime, run_id, standby, finish)
    promote(runtime, Role.STANDBY)


def drop_all_but_serving(runtime: Runtime) -> None:
    drop(runtime, Role.BUILDING)
    drop(runtime, Role.STANDBY)


def build(runtime: Runtime, run_id: int, finish: Callable[[], None]) -> Generation:
    """Start a generation with the current settings, or resume one. `finish` drains the run."""
    _reach_index(runtime, runtime.serving())  # each rebuilt page waits for it too
    building = runtime.generations().get(Role.BUILDING)
    if building and not _matches_settings(runtime, building):
        drop(runtime, Role.BUILDING)
    building = installation.add_generation(runtime, Role.BUILDING)
    reconcile.check_alias(runtime, building)
    stale = _save_recipes(runtime, building)
    fill(runtime, run_id, building, finish, stale)
    return building


def fill(
    runtime: Runtime,
    run_id: int,
    generation: Generation,
    finish: Callable[[], None],
    stale: Sequence[int] = (),
) -> None:
    """Give a generation the pages that it lacks, and rebuild all those of the `stale` sources."""
    reconcile.reconcile_generation(runtime, generation)
    for _ in range(_PASSES):
        with runtime.catalog.write() as tx:
            for batch in batches(selections.left_unwritten(tx, generation.id)):
                transitions.rewrite(tx, generation.id, batch)
                runs.await_pages(tx, run_id, batch, fetched=False)
        after = 0
        while after := _send_to_process(runtime, run_id, generation, stale, after):
            finish()
            if runtime.generation_outages.of(generation):
                return
        finish()
        stale = []
        if not _missing_urls(runtime, generation):
            return


def promote(runtime: Runtime, role: Role) -> Generation:
    """Make the building or the standby generation serve. The one that served stands by."""
    existing = runtime.generations()
    if role not in existing:
        raise UsageError(f"There is no {role} generation. `freshdex status` lists those there are.")
    new, old = existing[role], existing[Role.SERVING]
    if left_out := _missing_urls(runtime, new):
        why = (
            runtime.generation_outages.of(new)
            or "`freshdex explain URL` says why, and `forget` drops one."
        )
        raise FreshdexError(
            f"The {role} generation lacks pages, so the old one still serves: {', '.join(left_out)}"
            f". {why} Correct that, and run this again."
        )
    if role == Role.BUILDING:
        drop(runtime, Role.STANDBY)
    # Both generations are whole and follow edits, so dying between these two harms no reader.
    runtime.index(new).point_alias(new.alias, collection_of(new))
    stated = installation.wanted_settings(runtime, new).origins
    with runtime.catalog.write() as tx:
        serving = generations.swap(tx, serving=new, standby=old)
        if role == Role.BUILDING:
            stored_settings.remember(tx, runtime.settings)
            setting_origins.save_of_model(tx, stated)
        else:
            stored_settings.roll_back(tx)
        return serving


def drop(runtime: Runtime, role: Role) -> Generation | None:
    """Delete the standby or the building generation. Its old citations still resolve."""
    if generation := runtime.generations().get(role):
        # No purge reaches a collection that the catalog has forgotten, so an outage stops it here.
        _reach_index(runtime, generation)
        with runtime.catalog.write() as tx:
            generations.delete(tx, generation)
        runtime.index(generation).drop(collection_of(generation))
    return generation


def _reach_index(runtime: Runtime, generation: Generation) -> None:
    """Raise `OutageError` unless the index that holds the generation answers."""
    runtime.index(generation).metadata(collection_of(generation))


def _matches_settings(runtime: Runtime, building: Generation) -> bool:
    if installation.mismatch(runtime, building):
        return False
    wanted = installation.wanted_settings(runtime, building).embed.with_model_of(building.embed)
    return load_model(wanted).info.fingerprint == building.fingerprint


def _save_recipes(runtime: Runtime, building: Generation) -> list[int]:
    """Save each source's recipe, and return the ids of those changed since an earlier try."""
    changed = []
    with runtime.catalog.write() as tx:
        for source in sources.find(tx):
            before = generations.recipes_of(tx, source.id)
            stored_settings.save_rebuilding_recipe(tx, runtime.settings, source, building)
            if generations.recipes_of(tx, source.id) != before:
                changed.append(source.id)
    return changed


def _missing_urls(runtime: Runtime, generation: Generation) -> list[str]:
    with runtime.catalog.read() as tx:
        found = selections.missing_from(tx, generation.id, limit=5)
        found = found or pages.by_ids(tx, selections.left_unwritten(tx, generation.id)[:5])
    return [page.url for page in found]


def _send_to_process(
    runtime: Runtime, run_id: int, generation: Generation, stale: Sequence[int], after: int
) -> int:
    """Queue the next batch of pages to be rebuilt. Return the id of its last page, or 0."""
    with runtime.catalog.write() as tx:
        batch = selections.to_rebuild(tx, generation.id, stale, after, _PAGES_AT_A_TIME)
        # A page on its way through the process step is built for every generation anyway.
        transitions.rebuild(tx, [page.id for page in batch if page.step != Step.PROCESS])
        runs.await_pages(tx, run_id, [page.id for page in batch], fetched=False)
    return max((page.id for page in batch), default=0)
