"""The inspector's actions: each is recorded, done once, and leaves its work to the runners.

`once` is a random value in the form that asked, so that a double click is one action. `plan` is
the fingerprint of the plan that the form showed.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from freshdex.catalog.admin import actions
from freshdex.catalog.admin.actions import Action, ActionKind
from freshdex.catalog.admin.visibility import visible_sources
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import page_lists, pages, runs, selections
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import Kind
from freshdex.errors import UsageError
from freshdex.lifecycle import transitions
from freshdex.lifecycle.hashes import hash_of
from freshdex.operations.admin.sources import BY_OPERATOR, require_approved, resume_with_runs
from freshdex.operations.ingest import intake
from freshdex.operations.plans import PlanChanged, confirmed
from freshdex.operations.read import history
from freshdex.operations.upkeep import forgetting, releasing, rollback
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.times import rfc3339
from freshdex_producers.urls import origin

# Going back to one of these forms and pressing its button again asks for another check.
_REPEATABLE = ("check", "recheck", "retry")
_DOUBLE_CLICK_SECONDS = 5


class Work(NamedTuple):
    """What an action is about, and the function that gives its run the pages."""

    source: str | None
    subject: str | None
    start: Callable[[int], object]


def perform(runtime: Runtime, kind: ActionKind, once: str, decide: Callable[[Tx], Work]) -> Action:
    """Record an action and start its work, or return the one that the same form has started."""
    actor = runtime.access.require_actor()
    form_key = hash_of(actor, kind, once) if once else None
    with runtime.catalog.write() as tx:
        earlier = actions.last_from_form(tx, form_key) if form_key else None
        if earlier and not _is_meant_again(tx, earlier):
            return earlier
        work, run_id = decide(tx), runs.start(tx)
        action = actions.record(
            tx, kind, work.source, work.subject, run_id=run_id, form_key=form_key
        )
    try:
        work.start(run_id)
    finally:
        with runtime.catalog.write() as tx:
            actions.note_handed_over(tx, action.id)
    return action


def _is_meant_again(tx: Tx, earlier: Action) -> bool:
    is_over = not (earlier.run_id and runs.unfinished(tx, earlier.run_id))
    return earlier.deed in _REPEATABLE and is_over and tx.now - earlier.at > _DOUBLE_CLICK_SECONDS


def check(runtime: Runtime, once: str, url: str) -> Action:
    """Request a check of a known page, or of a new URL that a source approves."""
    runtime.access.require_actor()
    with runtime.catalog.read() as tx:
        known = page_lists.by_urls_or_aliases(tx, [url := history.address_of(url)], [])
    if not known:
        intake.notify(runtime, [url])

    def start(page_id: int, run_id: int) -> None:
        with runtime.catalog.write() as tx:
            transitions.request_in_run(tx, run_id, [page_id], follows=False)
            pages.reset_hosts(tx, [origin(url)])

    def decide(tx: Tx) -> Work:
        page = history.page_at(tx, url)
        source = _not_paused(sources.get(tx, page.source_id))
        if page.reason in transitions.FINAL:
            raise UsageError(f"It is {page.reason}, and is not checked. {page.reason.remedy}")
        if page.kind == Kind.TREE:
            raise UsageError("A folder or a repository is read by `freshdex ingest`, not checked.")
        return Work(source.spec.name, page.url, partial(start, page.id))

    return perform(runtime, "check", once, decide)


def check_held(runtime: Runtime, once: str, name: str) -> Action:
    def decide(tx: Tx) -> Work:
        source = _not_paused(sources.require(tx, name))
        return Work(name, None, partial(intake.check_held, runtime, source=source))

    return perform(runtime, "recheck", once, decide)


def retry(runtime: Runtime, once: str, name: str | None, reason: Reason | None) -> Action:
    """Request a check of the problem pages of one source, or of all that are not paused."""

    def decide(tx: Tx) -> Work:
        chosen = [_not_paused(sources.require(tx, name))] if name else active_sources(tx)
        if not selections.any_to_retry(tx, [source.id for source in chosen], reason):
            raise UsageError("Nothing is left to retry. The pages of a paused source wait for it.")
        return Work(name, reason, partial(intake.retry, runtime, chosen=chosen, reason=reason))

    return perform(runtime, "retry", once, decide)


def pause(runtime: Runtime, name: str) -> None:
    runtime.access.require_actor()
    with runtime.catalog.write() as tx:
        tx.exclusive(f"pause {name}")
        if not (source := require_approved(tx, name)).paused:
            sources.pause(tx, source.id, BY_OPERATOR)
            actions.record(tx, "pause", name)


def resume(runtime: Runtime, name: str) -> None:
    runtime.access.require_actor()
    with runtime.catalog.write() as tx:
        tx.exclusive(f"pause {name}")
        if (source := require_approved(tx, name)).paused:
            resume_with_runs(tx, source.id)
            actions.record(tx, "resume", name)


def forget(runtime: Runtime, once: str, plan: str, url: str) -> Action:
    def decide(tx: Tx) -> Work:
        planned = confirmed(forgetting.plan_for_page(tx, url), plan)
        name = sources.get(tx, history.page_at(tx, url).source_id).spec.name
        start = partial(forgetting.forget_planned, runtime, plan=planned)
        return Work(name, planned.subject, start)

    return perform(runtime, "forget", once, decide)


def release(runtime: Runtime, once: str, plan: str, name: str, url: str | None) -> Action:
    """Release a source's held changes, or the one of `url`."""

    def decide(tx: Tx) -> Work:
        planned = confirmed(releasing.plan(tx, name, url), plan)
        if not planned.marks:
            raise PlanChanged
        subject = url and history.address_of(url)
        return Work(name, subject, partial(releasing.carry_out, runtime, planned=planned))

    return perform(runtime, "release", once, decide)


def roll_back(runtime: Runtime, once: str, plan: str, name: str, to: str) -> Action:
    runtime.access.require_actor()
    then = rollback.past_moment(runtime, to)

    def decide(tx: Tx) -> Work:
        planned = confirmed(rollback.plan(tx, name, then), plan)
        return Work(name, rfc3339(then), partial(rollback.carry_out, runtime, planned=planned))

    return perform(runtime, "rollback", once, decide)


def active_sources(tx: Tx) -> list[StoredSource]:
    return [source for source in visible_sources(tx) if not source.paused]


def _not_paused(source: StoredSource) -> StoredSource:
    if source.paused:
        why = source.paused.rstrip(".")
        raise UsageError(f"The source {source.spec.name!r} is not being checked: {why}.")
    return source
