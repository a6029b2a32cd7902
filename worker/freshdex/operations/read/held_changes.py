"""List the changes that the review holds, each with the live text that it would take away."""

from dataclasses import dataclass, replace

from freshdex.catalog.content import captures
from freshdex.catalog.pages import pages
from freshdex.catalog.review import losses
from freshdex.catalog.review.losses import Loss
from freshdex.errors import NotFound, PageError
from freshdex.operations.read import stored_pages
from freshdex.operations.status import url_lists
from freshdex.operations.status.url_lists import Screenful, Selection
from freshdex.operations.upkeep import releasing
from freshdex.operations.upkeep.releasing import Release
from freshdex.runtime import Runtime


@dataclass(frozen=True, slots=True)
class HeldChange:
    loss: Loss
    plan: Release  # of releasing it alone
    # Only an admin gets the texts, since a replacement was never published.
    last_good: str | None
    replacement: str | None


@dataclass(frozen=True, slots=True)
class Held:
    """A screenful of a source's held pages."""

    screen: Screenful
    changes: dict[int, HeldChange]  # by page id
    plan: Release  # of releasing all that the source holds


def held_changes(
    runtime: Runtime, source: str, limit: int, *, after: int = 0, before: int = 0
) -> Held:
    selection = Selection(source=source, held=True)
    screen = url_lists.list_urls(runtime, selection, limit, after=after, before=before)
    may_read = runtime.access.may_act
    with runtime.catalog.snapshot() as tx:  # so that the plans are of the very texts shown
        whole = releasing.plan(tx, source)
        found = losses.open_of(tx, [row["id"] for row in screen.rows])
        held = pages.by_ids(tx, found)
        alone = {page.id: releasing.plan(tx, source, page.url) for page in held}
        live = {
            p.id: captures.text(tx, p.content_hash) for p in held if p.content_hash and may_read
        }
    changes = {}
    for page in held:
        loss, new = found[page.id], None
        if may_read and loss.capture_id:
            new = _text(runtime, replace(page, capture_id=loss.capture_id))
        changes[page.id] = HeldChange(loss, alone[page.id], live.get(page.id), new)
    return Held(screen, changes, whole)


def _text(runtime: Runtime, page: pages.Page) -> str:
    try:
        return stored_pages.stored_page(runtime, page).document.text
    except (NotFound, PageError):  # the check that was under way has replaced the capture
        return ""
