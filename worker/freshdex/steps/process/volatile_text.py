"""Detect volatile text, such as a clock, so that it does not create a revision at every check."""

from pydantic import TypeAdapter

from freshdex import log
from freshdex.catalog.content import captures
from freshdex.catalog.content.captures import Capture
from freshdex.catalog.pages import leases
from freshdex.catalog.pages.pages import Changes, Page
from freshdex.catalog.publishing import publications
from freshdex.catalog.review import volatile_text
from freshdex.catalog.review.volatile_text import Finding
from freshdex.lifecycle import schedule, transitions, volatile_words
from freshdex.lifecycle.volatile_words import Action, Watch
from freshdex.printable import printable
from freshdex.runtime import Runtime
from freshdex.steps.process import drafts
from freshdex.steps.process.drafts import Draft
from freshdex_producers.sources import Source

_REFETCH_SECONDS = 1.1  # so that a count of seconds has moved on
_WATCH = TypeAdapter(Watch)


def withholds(runtime: Runtime, page: Page, source: Source, capture: Capture, draft: Draft) -> bool:
    """Rest or refetch a page whose change may be volatile text. Return whether it did either."""
    with runtime.catalog.read() as tx:
        before = _WATCH.validate_python(volatile_text.watch_of(tx, page.id) or {})
        old = captures.text(tx, page.content_hash or "")
        live = publications.wanted(tx, page.id).get(draft.generation.id)
    age = capture.fetched_at - (page.changed_at or 0)
    changed = None
    is_recent = age < source.max_interval  # publish now and then, since the words may be a price
    if is_recent and live and drafts.differ_only_in_text(live.payload, draft.payload):
        changed = volatile_words.changed_words(old, draft.document.text)
    clocks = volatile_words.clocks(old, changed, age) if changed else frozenset()
    action, watch = volatile_words.judge(before, changed, clocks, capture.fetched_at)
    if watch == before == Watch():
        return False
    finding = _finding(runtime, capture, draft, watch) if watch.ignored - before.ignored else None

    with runtime.catalog.write(durable=False) as tx:
        page = leases.confirm(tx, page)
        volatile_text.save_watch(tx, page.id, _WATCH.dump_python(watch, mode="json"))
        if finding or not watch.ignored:
            volatile_text.save_finding(tx, page.id, finding)
        if action == Action.PUBLISH:
            return False
        captures.drop_unused(tx, page.id, keep=[page.capture_id])
        if action == Action.REFETCH:
            transitions.check_again(tx, page, _REFETCH_SECONDS)
        else:
            changes = schedule.after_good_check(page, source, tx.now, changed=False)
            transitions.rest_unchanged(tx, page, changes | Changes(candidate_id=None))
    return True


def _finding(runtime: Runtime, capture: Capture, draft: Draft, watch: Watch) -> Finding:
    from freshdex.clean.html.selectors import selector_for  # rarely needed, and slow to import

    with runtime.catalog.read() as tx:
        body = captures.body(tx, capture)
    words = volatile_words.in_context(draft.document.text, watch.ignored)
    selector = selector_for(body, capture.content_type, capture.base_url, words)
    text = printable(" … ".join(dict.fromkeys(words.values()))[:300])
    log.info("some words change at every request, and make no revision", text=text, drop=selector)
    return Finding(text, selector and printable(selector))
