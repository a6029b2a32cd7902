"""What a robots.txt file says to Freshdex (RFC 9309)."""

from dataclasses import dataclass
from functools import lru_cache

from protego import Protego
from w3lib.encoding import html_to_unicode

from freshdex.fetch.headers import PRODUCT

ROBOTS_MAX_BYTES = 512 * 1024  # the RFC asks for 500 KiB at least
MAX_CRAWL_DELAY_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class Robots:
    _rules: Protego
    crawl_delay: float  # seconds between requests; 0 if the file asks for none

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, PRODUCT)


@lru_cache(maxsize=256)
def parse_robots(body: bytes) -> Robots:
    """Read the body of a 2xx reply. An empty one allows everything."""
    if len(body) >= ROBOTS_MAX_BYTES:
        # Half a rule is a wider rule: "Allow: /docs/open" must not become "Allow: /docs".
        whole_lines = max(body.rfind(end, 0, ROBOTS_MAX_BYTES) for end in b"\r\n") + 1
        body = body[:whole_lines]
    rules = Protego.parse(html_to_unicode("text/plain; charset=utf-8", body)[1])
    delay = rules.crawl_delay(PRODUCT) or 0.0
    if rate := rules.request_rate(PRODUCT):
        # Capped before dividing: the file's integers may be too large for a float.
        delay = max(
            delay, min(rate.seconds, int(MAX_CRAWL_DELAY_SECONDS) * rate.requests) / rate.requests
        )
    return Robots(rules, min(delay, MAX_CRAWL_DELAY_SECONDS))
