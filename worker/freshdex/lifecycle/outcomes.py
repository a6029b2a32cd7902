"""How a page's turn ends: done, put off, failed or condemned."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from freshdex import log
from freshdex.catalog import captures, events, hosts, leases, pages, runs, sources
from freshdex.catalog.database import Tx
from freshdex.catalog.pages import Page
from freshdex.catalog.states import Kind, Outcome, State, Step
from freshdex.errors import OutageError, PageError
from freshdex.lifecycle import schedule
from freshdex.printable import printable
from freshdex.reasons import Reason, Verdict
from freshdex.runtime import Runtime
from freshdex_producers.sources import Source
from freshdex_producers.urls import host_key

MAX_ATTEMPTS = 3
_OUTAGE_PAUSE_SECONDS = 2
_DETAIL_LENGTH = 600


def checked(tx: Tx, page: Page, source: Source, *, changed: bool) -> dict[str, Any]:
    """The columns of a page that has just answered well."""
    history = schedule.History(page.watched, page.changes)
    if page.checked_at is not None:
        history = history.after(tx.now - page.checked_at, changed=changed)
    # Listings and the start of a crawl are how new pages are found, so they never slow down.
    watchful = page.kind != Kind.PAGE or page.depth == 0
    interval = schedule.next_interval(
        schedule.History() if watchful else history, source.min_interval, source.max_interval
    )
    return {
        "checked_at": tx.now,
        "check_at": tx.now + interval,
        "watched": history.watched,
        "changes": history.changes,
        "failures": 0,
        "reason": None,
        "detail": None,
        "missing_since": None,
        "held": False,
    }


def settle(tx: Tx, page: Page, outcome: Outcome, **values: Any) -> None:
    """End a page's turn. It rests until its next check, unless one was asked for meanwhile."""
    reason = values.get("reason", page.reason)
    if outcome in (Outcome.INDEXED, Outcome.REMOVED) or _is_news(tx, page, reason):
        events.record(tx, page.id, outcome, reason, values.get("detail", page.detail))
    runs.conclude(tx, page.id, page.served, outcome)
    values |= homeward(tx, page)
    # Read again, since an earlier page of this very transaction may have asked.
    if pages.requested(tx, page.id) > page.served:
        leases.release(tx, page, Step.FETCH, tx.now, **values)
    else:
        leases.release(tx, page, Step.REST, values.get("check_at", page.check_at), **values)


def homeward(tx: Tx, page: Page) -> dict[str, Any]:
    """The columns that end a chain of redirects."""
    if not page.hops:
        return {}
    home = host_key(page.url)
    return {"hops": None, "host_id": hosts.ensure(tx, [home])[home]}


def fail(tx: Tx, page: Page, error: PageError, **values: Any) -> None:
    """Try again, give up until the next check, or put a removal up for review."""
    reason, verdict = error.reason, error.reason.verdict
    values |= {"reason": reason, "detail": printable(error.detail[:_DETAIL_LENGTH])}
    if page.step == Step.INDEX and page.capture_id is None:
        # A removal keeps its reason, and is never given up: no later check would repeat it.
        leases.release(tx, page, Step.INDEX, tx.now + _OUTAGE_PAUSE_SECONDS)
        return
    if verdict == Verdict.TRANSIENT and page.attempts < MAX_ATTEMPTS:
        retry_at = tx.now + 2 ** (page.attempts - 1) / 2
        leases.release(tx, page, page.step, retry_at, attempts=page.attempts, **values)
        return

    source = sources.get(tx, page.source_id).spec
    failures = page.failures + 1
    wait = schedule.retry_interval(failures, source.min_interval, source.max_interval)
    if verdict in (Verdict.REJECTED, Verdict.REMOVED):
        wait = max(wait, source.min_interval)
    values |= {"failures": failures, "check_at": tx.now + wait}
    if page.step != Step.FETCH:
        values["recipe_hash"] = None  # the next check must not stop at "same bytes as before"
    captures.drop_unused(tx, page.id, keep=[page.capture_id, page.candidate_id])

    if verdict == Verdict.REMOVED and page.capture_id and page.kind == Kind.PAGE:
        values |= homeward(tx, page) | {"missing_since": page.missing_since or tx.now}
        leases.release(tx, page, Step.REVIEW, tx.now, **values)
    elif verdict == Verdict.REMOVED and page.state == State.REMOVED:
        settle(tx, page, Outcome.UNCHANGED, **values)
    else:
        values |= {"missing_since": None, "held": False}  # this is no evidence for a removal
        broken = reason in (Reason.GONE, Reason.NOT_FOUND)
        failed = broken or verdict in (Verdict.FAILED, Verdict.TRANSIENT)
        outcome = Outcome.FAILED if failed else Outcome.REJECTED
        state = page.state if page.state in (State.INDEXED, State.REMOVED) else State(outcome)
        settle(tx, page, outcome, state=state, **values)
        report = log.warning if failed else log.info
        report(str(outcome), url=page.url, reason=reason, detail=values["detail"])


def survivors(tx: Tx, claimed: Sequence[Page]) -> list[Page]:
    """Park the pages whose every attempt ended without a word from its worker."""
    for page in claimed:
        if page.attempts > MAX_ATTEMPTS:
            detail = f"{MAX_ATTEMPTS} workers died or ran out of time at its {page.step} step."
            fail(tx, page, PageError(Reason.WORKER_LOST, detail))
    return [page for page in claimed if page.attempts <= MAX_ATTEMPTS]


@contextmanager
def guarded(runtime: Runtime, claimed: Sequence[Page]) -> Iterator[None]:
    """Turn whatever goes wrong with the pages of one claim into their outcome."""
    step = claimed[0].step
    url = claimed[0].url if len(claimed) == 1 else f"{len(claimed)} pages"
    with log.about(step=step, url=url):
        try:
            yield
        except leases.LeaseLost:
            log.info("another worker has the page now")
        except (PageError, OutageError) as error:
            _record(runtime, claimed, error)
        except Exception as error:
            log.exception("unexpected error", reason=Reason.INTERNAL_ERROR)
            _record(runtime, claimed, PageError(Reason.INTERNAL_ERROR, type(error).__name__))


def _record(runtime: Runtime, claimed: Sequence[Page], error: PageError | OutageError) -> None:
    runtime.keeper.count("problems", reason=error.reason)
    if isinstance(error, OutageError):
        runtime.outage = error
    try:
        with runtime.catalog.write() as tx:
            if isinstance(error, PageError):
                for page in leases.still_held(tx, claimed):
                    fail(tx, page, error)
                return
            log.warning("paused", reason=error.reason, detail=error.detail)
            # A catalog that took this write is back, and the page keeps what it had to say.
            back = error.reason == Reason.CATALOG_UNAVAILABLE
            for page in claimed:
                keep = back or (page.reason and page.reason.verdict == Verdict.REMOVED)
                why = {} if keep else {"reason": error.reason, "detail": printable(error.detail)}
                leases.refund(tx, page, _OUTAGE_PAUSE_SECONDS, **why)
    except OutageError as outage:
        log.warning("paused", reason=outage.reason, detail=outage.detail)
        runtime.keeper.refund_later(claimed)


def _is_news(tx: Tx, page: Page, reason: Reason | None) -> bool:
    """A page that fails the same way for years has one event to show for it."""
    if reason is None and page.reason is None:
        return False
    return reason != next((event.reason for event in events.latest(tx, page.id, 1)), None)
