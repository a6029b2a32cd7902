"""The fetch step's loop: request one host's due pages in turn, and leave a host that must wait."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from freshdex.catalog.content import captures
from freshdex.catalog.content.captures import Capture
from freshdex.catalog.crawling import hosts, robots
from freshdex.catalog.crawling.hosts import Host
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import leases
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import Kind, Step
from freshdex.errors import PageError
from freshdex.fetch.exchange import Request, Via
from freshdex.fetch.robots import ROBOTS_MAX_BYTES
from freshdex.lifecycle import approval, delivery, faults, transitions, url_aliases, withdrawal
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.steps.claims import LEAD_SECONDS, backlog_room, claim
from freshdex.steps.fetch import host_gate, redirects
from freshdex.steps.fetch import robots as robots_rules
from freshdex.steps.fetch.host_gate import Closed, Permit
from freshdex.steps.fetch.page_request import visit
from freshdex_producers.entries import MAX_LISTING_BYTES
from freshdex_producers.urls import origin

_SLICE_SECONDS = 1  # then the worker moves on to another host
_FAILURES_UNTIL_DOWN = 9
_DOWN_SECONDS = 60
_ROBOTS_POLL_SECONDS = 1
_ALIAS_POLL_SECONDS = 0.2
_PASSED_OVER_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Turn:
    """A host's next piece of work, to be done once the gate's transaction has committed."""

    work: Callable[[], None]
    permit: Permit | None = None
    page: Page | None = None


def fetch(runtime: Runtime, host_id: int, *, scheduled: bool = True) -> bool:
    """Fetch from one host while its gate stays open, and return whether anything was done.

    Without `scheduled`, only pages that were requested are fetched, and not those merely due.
    """
    started = time.monotonic()
    worked = False
    while time.monotonic() - started < _SLICE_SECONDS:
        turn = claim(runtime, partial(_turn_or_wait, runtime, host_id, scheduled, worked))
        if turn is None:
            break
        if not isinstance(turn, Turn):
            time.sleep(turn)
        elif turn.permit and turn.permit.lapsed:
            runtime.heartbeat.write_now_or_later(partial(_give_back, turn.permit, turn.page))
        else:
            turn.work()
            worked = True
            if turn.permit and time.monotonic() < turn.permit.issued_at + turn.permit.interval:
                break  # the gate is still shut, and the host is offered again when it opens
    return worked


def _turn_or_wait(
    runtime: Runtime, host_id: int, scheduled: bool, worked: bool, tx: Tx
) -> Turn | float | None:
    """Return the host's next turn, the seconds to sleep for it, or None to leave the host."""
    turn = take_turn(runtime, tx, host_id, scheduled)
    if not isinstance(turn, Closed):
        return turn
    wait = turn.until - tx.now
    stays = not worked and 0 < wait <= LEAD_SECONDS * 1.5
    # While this worker sleeps on the host, no other needs to be sent to it.
    hosts.update(tx, host_id, due_at=turn.until + (_SLICE_SECONDS if stays else 0))
    return wait if stays else None


def take_turn(runtime: Runtime, tx: Tx, host_id: int, scheduled: bool) -> Turn | Closed | None:
    """Choose the host's next request and pass the gate for it, in one transaction."""
    if (host := hosts.lock(tx, host_id)) is None:
        return None
    # A busy host is usually between two requests, which its own row shows with no other query.
    if tx.now < (next_at := host.last_request_at + host.interval) <= tx.now + _SLICE_SECONDS:
        return Closed(next_at)
    if not backlog_room(runtime, tx):
        return Closed(tx.now)
    page = leases.first_due_at_host(tx, Step.FETCH, host_id)
    if page is None and scheduled:
        page = leases.first_due_at_host(tx, Step.REST, host_id)
    if page is None:
        hosts.reschedule(tx, host, at_least=0 if scheduled else _PASSED_OVER_SECONDS)
        return None
    source = sources.get(tx, page.source_id)
    if error := _barred(tx, host, page, source):
        return _refuse(runtime, tx, page, error)
    if page.channel:
        return _check_delivered(runtime, tx, page, source)

    if url_aliases.awaits_evidence(tx, page):
        return Closed(tx.now + _ALIAS_POLL_SECONDS)

    file = robots.get(tx, origin(page.next_url))
    if file.expires_at <= tx.now:
        return _turn_for_robots(runtime, tx, host, page, source, file)
    if error := robots_rules.refusal(file, page.next_url):
        return _refuse(runtime, tx, page, error)

    accepted = captures.get(tx, page.capture_id)
    permit = host_gate.enter(tx, host, _request(page, source, accepted), source.fetch)
    if isinstance(permit, Closed):
        return permit
    page = transitions.start_fetch(tx, page, runtime.settings.lease_seconds)
    return Turn(partial(visit, runtime, page, source, accepted, permit), permit, page)


def check_delivery(runtime: Runtime, page: Page) -> bool:
    """Run the fetch step of one file or pushed document, and return whether it was due."""
    with runtime.catalog.write(durable=False) as tx:
        if (host := hosts.lock(tx, page.host_id)) is None:
            return False
        due = [each for each in leases.lock_if_due(tx, Step.FETCH, page.id) if each.channel]
        for each in due:
            source = sources.get(tx, each.source_id)
            if error := _barred(tx, host, each, source):
                _refuse(runtime, tx, each, error)
            else:
                _check_delivered(runtime, tx, each, source)
    return bool(due)


def _check_delivered(runtime: Runtime, tx: Tx, page: Page, source: StoredSource) -> Turn:
    page = transitions.start_fetch(tx, page, runtime.settings.lease_seconds)
    if reason := delivery.check(tx, page, source):
        runtime.heartbeat.count("problems", reason=reason)
    hosts.update(tx, page.host_id, due_at=tx.now)
    return Turn(lambda: None)


def _give_back(permit: Permit, page: Page | None, tx: Tx) -> None:
    if page:
        leases.refund(tx, page)
    hosts.free_slots(tx, [permit.token])


def _turn_for_robots(
    runtime: Runtime, tx: Tx, host: Host, page: Page, source: StoredSource, file: robots.RobotsFile
) -> Turn | Closed:
    if file.busy_until > tx.now:
        return Closed(min(file.busy_until, tx.now + _ROBOTS_POLL_SECONDS))
    request = host_gate.request_for(page, source, file.url, "http")
    request = replace(request, max_bytes=ROBOTS_MAX_BYTES, truncate=True)
    permit = host_gate.enter(tx, host, request, source.fetch)
    if isinstance(permit, Closed):
        return permit
    robots.save(tx, file.origin, busy_until=tx.now + source.fetch.timeout_seconds + 1)
    return Turn(partial(robots_rules.refresh, runtime, file, permit, host.id), permit)


def _barred(tx: Tx, host: Host, page: Page, source: StoredSource) -> PageError | None:
    """Return why no request at all may be made for this page, or None."""
    if source.paused:
        return PageError(Reason.SOURCE_PAUSED, f"{source.spec.name} is paused: {source.paused}")
    if reason := approval.withdrawn(page, source.spec):
        return PageError(reason, f"The source {source.spec.name} no longer approves it.")
    if page.lease and source.fetch.method in host_gate.VENDORS and page.kind == Kind.PAGE:
        detail = "Its worker was lost while the vendor had the request, which may have been billed."
        return PageError(Reason.WORKER_LOST, detail, billed=True)
    if page.attempts >= faults.MAX_ATTEMPTS:
        return PageError(Reason.WORKER_LOST, "Every worker that fetched it died or hung.")
    if host.failures >= _FAILURES_UNTIL_DOWN and tx.now < host.last_request_at + _DOWN_SECONDS:
        return PageError(Reason.HOST_DOWN, f"{host.name} missed {host.failures} requests in a row.")
    return None


def _refuse(runtime: Runtime, tx: Tx, page: Page, error: PageError) -> Turn:
    page = transitions.start_fetch(tx, page, runtime.settings.lease_seconds)
    if error.reason == Reason.SOURCE_PAUSED and page.kind != Kind.PROBE:
        transitions.park(tx, page, error)
    elif error.reason in approval.WITHDRAWN and page.kind != Kind.PROBE:
        withdrawal.record(tx, page, error)
    else:
        faults.record(tx, page, error)
    runtime.heartbeat.count("problems", reason=error.reason)
    return Turn(lambda: None)


def _request(page: Page, source: StoredSource, capture: Capture | None) -> Request:
    request = host_gate.request_for(page, source, page.next_url, _via(page, source))
    most_bytes = MAX_LISTING_BYTES if page.kind.is_listing else None
    request = replace(request, cookie=redirects.cookie_for(page), max_bytes=most_bytes)
    if capture and capture.final_url == page.final_url and request.via == "http":
        return replace(request, etag=capture.etag, last_modified=capture.last_modified)
    return request


def _via(page: Page, source: StoredSource) -> Via:
    method = source.fetch.method
    if page.kind.is_listing:
        return "http"
    if method == "auto":
        return "browser" if page.render else "http"
    return method
