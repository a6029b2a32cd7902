"""Moving a page to another source, or changing a source's labels, and reporting either."""

from collections import defaultdict

from freshdex import log
from freshdex.catalog.admin import tokens
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.pages import events, pages, selections
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.publishing import feed, publications
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import Outcome
from freshdex.lifecycle import transitions


def transfer(tx: Tx, page: Page, source_id: int) -> None:
    if source_id == page.source_id:
        return
    pages.update(tx, page.id, source_id=source_id)
    if page.content_hash:
        was, now = (sources.get(tx, key) for key in (page.source_id, source_id))
        if was.first_name == now.first_name:  # so the version's hash would not show the change
            publications.want_nothing(tx, page.id)
        transitions.rebuild(tx, [page.id])  # its points must not wait for its next check
        old, new = was.spec.name, now.spec.name
        detail = f"It passed from the source {old} to {new}."
        events.record(tx, page.id, Outcome.UNCHANGED, page.reason, detail)
        tx.gather(_report, [(old, new, page.url)])


def _report(_: Tx, transfers: list[tuple[str, str, str]]) -> None:
    urls = defaultdict(list)
    for old, new, url in transfers:
        urls[old, new].append(url)
    for (old, new), moved in urls.items():
        log.warning("pages changed source", was=old, now=new, pages=len(moved), such_as=moved[0])


def apply_new_labels(tx: Tx, before: StoredSource) -> None:
    """Rebuild the pages of a source just saved, and tell the tokens that lose or gain it."""
    name, labels = before.spec.name, sources.get(tx, before.id).spec.labels
    for batch in batches(selections.live_ids(tx, before.id)):
        transitions.rebuild(tx, batch)
    for token in tokens.valid(tx):
        visible = token.access.sees(name, labels)
        if visible != token.access.sees(name, before.spec.labels):
            feed.record_visibility_change(tx, name, token.access, visible=visible)
