"""How pages are acquired."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from freshdex.settings.section import Section

Method = Literal["http", "auto", "browser", "scrapeless", "nstdata"]


class FetchSettings(Section):
    method: Method = "http"
    """How to acquire a page. `auto` renders only what plain HTTP shows to be an empty shell."""
    max_per_host: PositiveInt = 3
    """Requests in flight to a host, over all workers."""
    requests_per_second: PositiveFloat = 2
    """Per host, over all workers. A stricter Crawl-delay wins."""
    timeout_seconds: PositiveFloat = 30
    """The deadline for one whole request, from resolving the name to the last byte."""
    max_bytes: PositiveInt = 20_000_000
    """The largest page, counted after decompression."""
    vendor_concurrency: PositiveInt = 5
    """Requests in flight to a vendor's account, over all workers."""
