"""A frame's text is indexed with its page, so it is judged as a redirect's target is."""

from dataclasses import replace

from freshdex.catalog import robots
from freshdex.catalog.pages import Page
from freshdex.catalog.sources import StoredSource
from freshdex.lifecycle import approval
from freshdex.runtime import Runtime
from freshdex.steps.gate import Permit
from freshdex.steps.robots import refusal
from freshdex_producers.urls import InvalidUrl, normalize, origin


def judged(runtime: Runtime, page: Page, source: StoredSource, permit: Permit) -> Permit:
    """Only frames of the page's own origin are loaded, whose robots.txt has just been read."""

    def may_frame(address: str) -> bool:
        try:
            url = normalize(address)
        except InvalidUrl:
            return False
        with runtime.catalog.read() as tx:
            allowed = refusal(robots.get(tx, origin(url)), url) is None
            return allowed and approval.may_follow(tx, page, source.spec, url)

    return replace(permit, request=replace(permit.request, may_frame=may_frame))
