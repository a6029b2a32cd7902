"""Takes one pushed document through the steps on the caller's thread, for the Python API.

Requests to sites, webhooks and housekeeping are left to a runner.
"""

import time

from freshdex.catalog.pages import pages, queues
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.states import Step
from freshdex.errors import FreshdexError, OutageError
from freshdex.lifecycle.review import review
from freshdex.runtime import Runtime
from freshdex.steps.fetch import fetching
from freshdex.steps.index import indexing
from freshdex.steps.process import processing

_POLL_SECONDS = 0.05
_OUTAGES_TOLERATED = 1  # the page is retried after a pause, which outlasts a brief outage
_CONTROL_PAGES_AT_A_TIME = 16


def finish(runtime: Runtime, url: str) -> None:
    """Work on a page until it rests, or wait while another process does.

    Raises `OutageError` if the model or the index stays away. The page then stays due.
    """
    last, outages = runtime.outage, 0
    while True:
        with runtime.catalog.read() as tx:
            page = pages.by_url(tx, url)
        if page is None or page.step == Step.REST or not page.channel:
            return
        if runtime.heartbeat.is_closing:
            raise FreshdexError(f"{url} is stored, but the installation was closed meanwhile.")
        if not _advance(runtime, page):
            time.sleep(_POLL_SECONDS)
        elif (outage := runtime.outage) and outage is not last:
            last, outages = outage, outages + 1
            if outages > _OUTAGES_TOLERATED:
                raise OutageError(outage.reason, f"{url} is stored but not indexed: {outage}")


def _advance(runtime: Runtime, page: Page) -> bool:
    """Take a page's next step. Returns whether there was anything to do."""
    if page.step == Step.FETCH:
        return fetching.check_delivery(runtime, page)
    if page.step == Step.PROCESS:
        return processing.process(runtime, page.id, among=[page.id])
    if page.step == Step.INDEX:
        return indexing.index(runtime, page.id, among=[page.id])
    # The review decides only after the source's other live documents have been checked.
    with runtime.catalog.write() as tx:
        review.review(tx, runtime.settings.removal)
        awaited = queues.live_and_unchecked(tx, page.host_id, _CONTROL_PAGES_AT_A_TIME)
    advanced = [_advance(runtime, other) for other in awaited if other.id != page.id]
    return any(advanced)
