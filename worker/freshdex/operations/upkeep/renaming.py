"""Rename a source in place: no page gets a new revision, so the change feed has nothing to tell."""

from collections.abc import Callable

from pydantic import ValidationError

from freshdex.catalog.admin import orders, tokens
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.pages import pages, runs, selections
from freshdex.catalog.publishing import generations
from freshdex.catalog.sources import renaming, setting_origins, sources
from freshdex.catalog.sources.sources import MISSING_FROM_FILE, REMOVED, StoredSource
from freshdex.catalog.states import Step
from freshdex.errors import FreshdexError, UsageError
from freshdex.lifecycle import transitions
from freshdex.lifecycle.hashes import recipe_hash
from freshdex.runtime import Runtime
from freshdex.settings.loading import describe
from freshdex.settings.root import Settings
from freshdex_producers.sources import Source


def rename(runtime: Runtime, old: str, new: str, finish: Callable[[int], None]) -> None:
    """Rename a source, and write its points again. `finish` does the work of a run."""
    try:
        Source(name=new)
    except ValidationError as error:
        raise describe(error) from None

    def commit(tx: Tx) -> tuple[int, list[int]]:
        renamed = None if sources.by_name(tx, old) else sources.by_name(tx, new)
        if renamed and renamed.former_names[-1:] == (old,):  # by a run that was cut short
            run_id, page_ids = runs.start(tx), selections.in_progress(tx, renamed.id)
            for batch in batches(page_ids):
                runs.await_pages(tx, run_id, batch, fetched=False)
            return run_id, page_ids
        source = sources.require(tx, old)
        if problem := obstacle(tx, old, new) or _in_file(tx, runtime.settings, source, new):
            raise UsageError(problem)
        run_id, page_ids = runs.start(tx), []
        for batch in batches(sorted(rename_in_catalog(tx, source, new))):
            live = [page.id for page in pages.by_ids(tx, batch) if page.content_hash]
            _rewrite(tx, run_id, live)
            page_ids += live
        orders.record(tx, "rename", old, to=new)
        return run_id, page_ids

    run_id, page_ids = runtime.catalog.write_retrying(commit)
    finish(run_id)
    with runtime.catalog.write() as tx:
        runs.delete(tx, run_id)
        found = (page for batch in batches(page_ids) for page in pages.by_ids(tx, batch))
        left = sum(page.step == Step.INDEX and page.reason is not None for page in found)
    if left:
        raise FreshdexError(
            f"The source is renamed, but the index still has its old name on {left:,} pages. "
            "`freshdex status` says why. Correct that, and run this again."
        )


def obstacle(tx: Tx, old: str, new: str) -> str | None:
    """Return why a source cannot take a name: that would merge two, or widen a token."""
    if namesake := sources.by_name(tx, new):
        if namesake.paused != REMOVED:
            return f"A source is named {new!r} already. Choose another name."
        return (
            f"A removed source keeps its history under the name {new!r}. Rename that one first, "
            "or choose another name."
        )
    for token in tokens.valid(tx):
        if new in token.access.sources and old not in token.access.sources:
            return (
                f"The token {token.name!r} is for a source named {new!r}, so it would gain these "
                "pages. Revoke it first, or choose another name."
            )
    return None


def rename_in_catalog(tx: Tx, source: StoredSource, new: str) -> set[int]:
    """Rename a source, and return the ids of the pages whose versions had its name."""
    before = recipe_hash(tx, source)
    page_ids = renaming.rename(tx, source, new)
    renaming.replace_recipe_hash(tx, source.id, before, recipe_hash(tx, sources.get(tx, source.id)))
    return page_ids


def _rewrite(tx: Tx, run_id: int, page_ids: list[int]) -> None:
    """Queue the pages' points for writing, and keep a rebuild that one of them is waiting for."""
    found = pages.lock(tx, page_ids)
    for generation in generations.by_role(tx).values():
        transitions.rewrite(tx, generation.id, page_ids)
    transitions.rebuild(tx, [p.id for p in found if p.step == Step.PROCESS and not p.candidate_id])
    runs.await_pages(tx, run_id, page_ids, fetched=False)


def _in_file(tx: Tx, settings: Settings, source: StoredSource, new: str) -> str | None:
    """Return what to change in a settings file that would bring the old name back."""
    old, declared = source.spec.name, {spec.name for spec in settings.sources}
    file = setting_origins.declaring_file(tx, source.id)
    is_declared = file is not None and source.paused != MISSING_FROM_FILE
    if old in declared or (is_declared and new not in declared):
        return (
            f"The source {old!r} is defined in {file or 'the settings file'}. Change its name to "
            f"{new!r} there, and run this with that file before any `ingest` or scheduler reads it."
        )
    return None
