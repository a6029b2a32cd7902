"""Record the actions that an operator takes in the inspector, and leave the work to the runners."""

from freshdex.catalog.admin import actions
from freshdex.catalog.admin.actions import Action, ActionKind
from freshdex.catalog.admin.visibility import sees_all_of, visible_sources
from freshdex.catalog.content import versions
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.pages import page_lists, pages, runs, selections
from freshdex.catalog.review import losses
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import REMOVED, StoredSource
from freshdex.catalog.states import Kind, LossStatus
from freshdex.errors import Forbidden, UsageError
from freshdex.lifecycle import transitions
from freshdex.operations.admin.sources import BY_OPERATOR
from freshdex.operations.ingest import intake
from freshdex.operations.read import history
from freshdex.operations.upkeep import forgetting, rollback
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.times import rfc3339
from freshdex_producers.urls import origin


def check(runtime: Runtime, url: str) -> Action:
    """Request a check of a known page, or of a new URL that a source approves."""
    runtime.access.require_actor()
    with runtime.catalog.read() as tx:
        known = page_lists.by_urls_or_aliases(tx, [url := history.address_of(url)], [])
    if not known:
        intake.notify(runtime, [url])
    with runtime.catalog.write() as tx:
        page = history.page_at(tx, url)
        source = _not_paused(sources.get(tx, page.source_id))
        if page.reason in transitions.FINAL:
            raise UsageError(f"It is {page.reason}, and is not checked. {page.reason.remedy}")
        if page.kind == Kind.TREE:
            raise UsageError("A folder or a repository is read by `freshdex ingest`, not checked.")
        action, run_id = begin(tx, "check", source.spec.name, page.url)
        transitions.request_in_run(tx, run_id, [page.id], follows=False)
        pages.reset_hosts(tx, [origin(page.url)])
    return action


def retry(runtime: Runtime, name: str | None, reason: Reason | None) -> Action:
    """Request a check of the problem pages of one source, or of all that are not paused."""
    runtime.access.require_actor()
    with runtime.catalog.write() as tx:
        named = [_not_paused(sources.require(tx, name))] if name else None
        chosen = named or [source for source in visible_sources(tx) if not source.paused]
        action, run_id = begin(tx, "retry", name, reason)
    intake.retry(runtime, run_id, chosen, reason)
    return action


def pause(runtime: Runtime, name: str) -> Action:
    actor = runtime.access.require_actor()
    with runtime.catalog.write() as tx:
        sources.pause(tx, _not_removed(tx, name).id, BY_OPERATOR)
        return actions.record(tx, actor, "pause", name, None, None)


def resume(runtime: Runtime, name: str) -> Action:
    actor = runtime.access.require_actor()
    with runtime.catalog.write() as tx:
        sources.resume(tx, _not_removed(tx, name).id)
        return actions.record(tx, actor, "resume", name, None, None)


def forget(runtime: Runtime, url: str) -> Action:
    runtime.access.require_actor()
    with runtime.catalog.write() as tx:
        page = history.page_at(tx, url)
        action, run_id = begin(tx, "forget", sources.get(tx, page.source_id).spec.name, page.url)
    forgetting.forget(runtime, run_id, [page.url])
    return action


def release(runtime: Runtime, name: str, agreed: int) -> Action:
    """Release all of a source's held changes, unless there are more than the `agreed` number."""
    runtime.access.require_actor()
    with runtime.catalog.write() as tx:
        facets = {"source_id": _wholly_visible(tx, name).id, "held": True}
        if not 0 < (held := page_lists.total(tx, page_lists.PageFilter(facets))) <= agreed:
            raise UsageError(f"It now holds {held:,}, not {agreed:,}. Look through them again.")
        action, run_id = begin(tx, "release", name, None)
    forgetting.release_held(runtime, run_id, name)
    return action


def release_page(runtime: Runtime, url: str) -> Action:
    runtime.access.require_actor()
    with runtime.catalog.write() as tx:
        (page,) = pages.lock(tx, [history.page_at(tx, url).id])
        if not (page.held and (loss := losses.open_of(tx, [page.id]).get(page.id))):
            raise UsageError(f"No change of {page.url} is held any more.")
        action, run_id = begin(tx, "release", sources.get(tx, page.source_id).spec.name, page.url)
        transitions.carry_out(tx, page, loss, LossStatus.RELEASED)
        runs.await_pages(tx, run_id, [page.id], fetched=False)
    return action


def plan_rollback(
    runtime: Runtime, name: str, to: str
) -> tuple[float, dict[rollback.Change, list[str]]]:
    """Return the time that `to` means, and the URLs that a rollback to it would change."""
    then = _allowed_moment(runtime, name, to)
    return then, rollback.preview(runtime, name, then)


def roll_back(runtime: Runtime, name: str, to: str) -> Action:
    then = _allowed_moment(runtime, name, to)
    with runtime.catalog.write() as tx:
        action, run_id = begin(tx, "rollback", name, rfc3339(then))
    rollback.roll_back(runtime, run_id, name, then)
    return action


def begin(tx: Tx, kind: ActionKind, source: str | None, subject: str | None) -> tuple[Action, int]:
    """Record an action, and start the run of its work."""
    run_id = runs.start(tx)
    return actions.record(tx, tx.access.require_actor(), kind, source, subject, run_id), run_id


def _allowed_moment(runtime: Runtime, name: str, to: str) -> float:
    """Return the time that `to` means, unless it would bring back text hidden from the caller."""
    runtime.access.require_actor()
    then = rollback.past_moment(runtime, to)
    with runtime.catalog.read() as tx:
        source = _wholly_visible(tx, name)
        for batch in batches(selections.of_source(tx, source.id) if tx.access.limited else ()):
            past = versions.last_of(tx, batch, by=then).values()
            if any(v.content_hash and not versions.is_visible(tx, v) for v in past):
                raise Forbidden("Going back so far takes a token that is not limited.")
    return then


def _not_removed(tx: Tx, name: str) -> StoredSource:
    if (source := sources.require(tx, name)).paused == REMOVED:
        raise UsageError(f"The source {name!r} was removed. Add it again to bring it back.")
    return source


def _wholly_visible(tx: Tx, name: str) -> StoredSource:
    if not sees_all_of(tx, source := _not_removed(tx, name)):
        raise Forbidden("This covers a whole source, so it takes a token that sees all of it.")
    return source


def _not_paused(source: StoredSource) -> StoredSource:
    if source.paused:
        why = source.paused.rstrip(".")
        raise UsageError(f"The source {source.spec.name!r} is not being checked: {why}.")
    return source
