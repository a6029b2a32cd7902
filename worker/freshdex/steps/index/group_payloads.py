"""Keeping the groups that points carry in step with the catalog.

They only let Qdrant pass over what a caller may not see. The catalog checks every hit, and a search
names the pages that are marked as stale, so no reader waits for this.
"""

from collections.abc import Iterable, Mapping

from freshdex.catalog.admin import groups
from freshdex.catalog.admin.groups import Key
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.publishing import generations, publications, stale_groups
from freshdex.catalog.publishing.generations import Generation
from freshdex.catalog.publishing.stale_groups import StalePage
from freshdex.groups import ALL_GROUPS
from freshdex.reasons import Reason
from freshdex.runtime import Runtime, collection_of
from freshdex.steps.index.intents import closing_intents

_PAGES_PER_WRITE = 1000


def refresh(runtime: Runtime) -> None:
    """Write the groups of all the stale pages."""
    while refresh_some(runtime):
        pass


def refresh_some(runtime: Runtime) -> bool:
    """Write the groups of a batch of stale pages in each generation. Return whether any were."""
    with runtime.catalog.read() as tx:
        batches = {
            generation: stale_groups.of_generation(tx, generation.id, _PAGES_PER_WRITE)
            for generation in generations.by_role(tx).values()
        }
    any_written = False
    for generation, stale in batches.items():
        if stale and not runtime.generation_outages.of(generation, Reason.INDEX_UNAVAILABLE):
            with runtime.generation_outages.tolerated(generation):
                _write(runtime, generation, stale)
                any_written = True
    return any_written


def payloads(tx: Tx, keys: Mapping[int, Key]) -> dict[int, list[str]]:
    """Return the groups for each page's points. An empty set is `*`, since none would mean all."""
    names = groups.names_of(tx, keys.values())
    return {
        page_id: (sorted(names[key]) or [ALL_GROUPS]) if key else []
        for page_id, key in keys.items()
    }


def note_written(tx: Tx, generation: Generation, written: Mapping[int, Key]) -> None:
    """Mark the pages whose groups changed while these were written, and may be overwritten."""
    if groups.any_stated(tx):
        changed = [p.id for p in pages.by_ids(tx, written) if p.groups_key != written[p.id]]
        stale_groups.mark(tx, changed, generation.id)


def expected(tx: Tx, generation: Generation, found: Iterable[Page]) -> dict[int, list[str]]:
    """Return the groups that these pages' points must carry, leaving out the stale pages."""
    keys = {page.id: page.groups_key for page in found}
    stale = stale_groups.among(tx, generation.id, keys)
    return payloads(tx, {page_id: key for page_id, key in keys.items() if page_id not in stale})


def _write(runtime: Runtime, generation: Generation, stale: list[StalePage]) -> None:
    keys = {page.page_id: page.groups_key for page in stale}
    with runtime.catalog.write() as tx:
        names = payloads(tx, keys)
        seconds = runtime.settings.lease_seconds
        intents = publications.record_intents(tx, generation.id, list(keys), seconds)
    with closing_intents(runtime, generation, list(keys), intents):
        by_url = {page.url: names[page.page_id] for page in stale}
        runtime.index(generation).set_groups(collection_of(generation), by_url)
        with runtime.catalog.write(durable=False) as tx:
            stale_groups.clear(tx, stale)
            note_written(tx, generation, keys)
