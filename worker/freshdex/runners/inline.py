"""Waits for pushed documents. With no workers, it takes them through the steps on this thread.

Other pages, requests to sites, webhooks and housekeeping are left to a runner.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from freshdex.access import OPERATOR
from freshdex.catalog.admin import telemetry
from freshdex.catalog.db.database import batches
from freshdex.catalog.pages import pages, queues
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.states import Step
from freshdex.errors import FreshdexError, OutageError
from freshdex.lifecycle import faults
from freshdex.lifecycle.review import review
from freshdex.operations.ingest import document_sync, documents
from freshdex.operations.upkeep.reconcile import reconcile
from freshdex.pushes import Receipt, Sync
from freshdex.reasons import Reason, Verdict
from freshdex.runtime import Runtime
from freshdex.steps.fetch import fetching
from freshdex.steps.index import indexing
from freshdex.steps.process import processing

WAIT_SECONDS = 20  # no step is begun after this, since a proxy would give up on the request
_POLL_SECONDS = 0.05
_OUTAGES_TOLERATED = 1  # the pages are retried after a pause, which outlasts a brief outage
_CONTROL_PAGES_AT_A_TIME = 256


def start_sync(runtime: Runtime, source: str) -> Sync:
    """Start a sync. If the collection was lost, its documents will then not count as unchanged."""
    sync = document_sync.start(runtime, source)
    if not runtime.settings.redis_url:
        with suppress(OutageError):  # which must delay no narrowing
            reconcile(runtime.limited_to(OPERATOR))
    return sync


def wait(runtime: Runtime, source: str, urls: Sequence[str], since: float = 0) -> list[Receipt]:
    """Return what became of documents, once none is pending or `WAIT_SECONDS` are over.

    Raises `OutageError` if the model, the index or the workers stay away. The pages then stay due.
    """
    deadline = time.monotonic() + WAIT_SECONDS
    if busy := _busy(documents.pages_of(runtime, source, urls)):
        # The steps work for the installation, whatever the caller may see.
        finish = _await_workers if runtime.settings.redis_url else _work_off
        finish(runtime.limited_to(OPERATOR), busy, deadline)
    return documents.receipts(runtime, source, urls, since)


def _busy(found: Sequence[Page]) -> list[Page]:
    return [page for page in found if page.step != Step.REST and page.channel]


def _still_busy(runtime: Runtime, earlier: Sequence[Page]) -> list[Page]:
    if runtime.heartbeat.is_closing:
        raise FreshdexError(
            f"{earlier[0].url} is stored, but the installation was closed meanwhile."
        )
    with runtime.catalog.read() as tx:
        return _busy(pages.by_ids(tx, [page.id for page in earlier]))


def _not_indexed(busy: Sequence[Page], reason: Reason, cause: object) -> OutageError:
    what = f"{busy[0].url} is" if len(busy) == 1 else "The documents are"
    return OutageError(reason, f"{what} stored but not indexed: {cause}")


def _await_workers(runtime: Runtime, before: Sequence[Page], deadline: float) -> None:
    while (busy := _still_busy(runtime, before)) and time.monotonic() < deadline:
        time.sleep(5 * _POLL_SECONDS)
    if len(busy) < len(before):
        return
    with runtime.catalog.read() as tx:
        roles = {process.role for process in telemetry.alive(tx)}
    if not ({"scheduler", "worker"} <= roles or "watcher" in roles):
        remedy = "Start `freshdex scheduler` and `freshdex worker`."
        raise _not_indexed(busy, Reason.INDEX_UNAVAILABLE, f"nothing does the work. {remedy}")
    for page in busy:
        if page.reason and page.reason.verdict == Verdict.OUTAGE:
            raise _not_indexed(busy, page.reason, page.reason.remedy)


def _work_off(runtime: Runtime, busy: Sequence[Page], deadline: float) -> None:
    try:
        reconcile(runtime)  # the collection may be yet to be made
    except OutageError as outage:
        raise _not_indexed(busy, outage.reason, outage) from None
    outages = 0
    while busy:
        runtime.outage, advanced = None, False
        for _ in _advance(runtime, busy):
            advanced = True
            if runtime.outage or time.monotonic() > deadline:
                break
        if last := runtime.outage:
            if (outages := outages + 1) > _OUTAGES_TOLERATED:
                raise _not_indexed(busy, last.reason, last)
            time.sleep(faults.OUTAGE_PAUSE_SECONDS)
        elif time.monotonic() > deadline:
            return
        elif not advanced:  # another process has them, or they wait for another try
            time.sleep(_POLL_SECONDS)
        busy = _still_busy(runtime, busy)


def _advance(runtime: Runtime, busy: Sequence[Page]) -> Iterator[None]:
    """Take the pages' next steps, and yield after each piece of work."""
    for page in busy:
        if page.step == Step.FETCH and fetching.check_delivery(runtime, page):
            yield
    for step, take in ((Step.PROCESS, processing.process), (Step.INDEX, indexing.index)):
        for ids in batches((page.id for page in busy if page.step == step), indexing.BATCH_PAGES):
            while take(runtime, ids[0], among=ids):
                yield
    # The review decides only after the source's other live documents have been checked.
    for host_id in {page.host_id for page in busy if page.step == Step.REVIEW}:
        with runtime.catalog.write() as tx:
            review.review(tx, runtime.settings.removal)
            awaited = queues.live_and_unchecked(tx, host_id, _CONTROL_PAGES_AT_A_TIME)
        yield from _advance(runtime, awaited)
