"""Decide which URLs a source approves, and which are crawl traps. All URLs must be normalized."""

import re
from collections import Counter
from datetime import date
from fnmatch import fnmatchcase
from typing import Literal
from urllib.parse import unquote

from freshdex_producers.sources import Source
from freshdex_producers.urls import file_url, literal_host, origin, path_and_query

_MAX_SEGMENTS = 20
_MAX_PARAMETERS = 15
_YEARS_AHEAD = 5

# Some servers decode or trim a path before they resolve it, so `/docs/..%2Fadmin` leaves `/docs/`.
_HIDDEN_PARENT = re.compile(r"(/|%2F|%5C)\.\.(/|%2F|%5C|;|$)")
# A year counts only beside a month or under its own name: alone, 2077 is any number.
_YEAR = re.compile(
    r"(?<=[/=])(20\d\d)[-/](?:0[1-9]|1[0-2])(?![0-9a-z])|[?&]year=(\d{4})(?!\d)", re.IGNORECASE
)
_VARYING = re.compile(
    r"(%[0-9A-F]{2})|[0-9a-f]{8}(?:-?[0-9a-f]{4}){2,}[0-9a-f]*|\d+"
    r"|(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)(?![a-z])",
    re.IGNORECASE,
)


def prefixes(source: Source) -> tuple[str, ...]:
    """Return the URL prefixes that a source approves: `allow`, else its `crawl` pages' folders."""
    folders = (start.partition("?")[0].rpartition("/")[0] + "/" for start in source.crawl)
    return source.allow or tuple(dict.fromkeys(folders))


def claim(source: Source, url: str) -> int:
    """Return the length of the longest prefix that approves `url`, or 0.

    Of several sources, the one with the largest claim owns the page.
    """
    return 0 if _is_excluded(source, url) else _longest_prefix(source, url)


def refusal(
    source: Source, url: str, *, listed_by: str | None = None
) -> Literal["out_of_scope", "excluded"] | None:
    """Return why a discovered page may not be fetched. `listed_by` is its sitemap or feed."""
    listed = listed_by is not None and not source.allow and origin(listed_by) == origin(url)
    if not listed and not _longest_prefix(source, url):
        return "out_of_scope"
    return "excluded" if _is_excluded(source, url) else None


def listing_refusal(source: Source, url: str, *, listed_by: str) -> Literal["out_of_scope"] | None:
    """Return why a sitemap that another sitemap names may not be fetched.

    `allow`, `include` and `exclude` describe pages. Applied to `/sitemap-2.xml` they would hide
    the very pages that they ask for, so here they can only approve.
    """
    approved = origin(listed_by) == origin(url) or _longest_prefix(source, url)
    return None if approved else "out_of_scope"


def excludes_file(source: Source, path: str, url: str) -> bool:
    """Return whether `include` or `exclude` leaves a file out, by its path or its published URL."""
    return _is_excluded(source, file_url(f"/{path}"), *([url] if source.base_url else []))


def names_in_exclude(source: Source, path: str) -> bool:
    """Return whether `exclude` names a file. `include` chooses pages, and not what they include."""
    return any(_matches(glob, file_url(f"/{path}")) for glob in source.exclude)


def trusted_hosts(source: Source) -> frozenset[str]:
    """Return the hosts that the operator wrote as `localhost` or as an IP address."""
    written = (*source.urls, *source.sitemaps, *source.feeds, *source.crawl, *source.allow)
    return frozenset(filter(None, map(literal_host, set(map(origin, written)))))


def is_trap(url: str) -> bool:
    """Return whether `url` looks made by a loop: a broken relative link, a facet or a calendar."""
    path, query = path_and_query(url)
    segments = path.strip("/").split("/")
    parameters = query.split("&")
    years = (int(dated or named) for dated, named in _YEAR.findall(f"{path}?{query}"))
    return (
        len(segments) > _MAX_SEGMENTS
        or len(parameters) > _MAX_PARAMETERS
        or max(Counter(parameters).values()) >= 3
        or _repeats(segments)
        or any(year > date.today().year + _YEARS_AHEAD for year in years)
    )


def url_shape(url: str) -> str:
    """Mask the numbers, months and random ids in `url`, so that a calendar's pages are equal."""
    site = origin(url)
    return site + _VARYING.sub(lambda found: found[1] or "#", url[len(site) :])


def _longest_prefix(source: Source, url: str) -> int:
    if _HIDDEN_PARENT.search(path_and_query(url)[0]):
        return 0
    # A normalized prefix has a slash after its host, so it cannot match a longer host name.
    return max((len(prefix) for prefix in prefixes(source) if url.startswith(prefix)), default=0)


def _is_excluded(source: Source, *urls: str) -> bool:
    def any_matches(globs: tuple[str, ...]) -> bool:
        return any(_matches(glob, url) for glob in globs for url in urls)

    return bool(source.include and not any_matches(source.include)) or any_matches(source.exclude)


def _matches(glob: str, url: str) -> bool:
    """Match a glob against the whole URL if it has a scheme, else from the path on.

    The URL is tried with and without its query.
    """
    target = url if "://" in glob else url[len(origin(url)) :]
    glob = unquote(glob).replace("?", "[?]")  # in a URL, a question mark means itself
    return any(fnmatchcase(unquote(text), glob) for text in {target, target.partition("?")[0]})


def _repeats(segments: list[str]) -> bool:
    """Return whether a run of path segments comes three times in a row, unless it is numbers."""
    return any(
        segments[start : start + 3 * size] == run * 3 and not "".join(run).isdigit()
        for size in range(1, len(segments) // 3 + 1)
        for start in range(len(segments) - 3 * size + 1)
        for run in [segments[start : start + size]]
    )
