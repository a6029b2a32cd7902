"""Turns a search's options into the index's filters, and refuses unknown sources and labels."""

import re
from collections.abc import Sequence
from dataclasses import replace

from freshdex.catalog.admin.visibility import hides_by_group, keys_open_to_caller, visible_sources
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import page_labels
from freshdex.catalog.publishing import publications, stale_groups
from freshdex.catalog.publishing.generations import Generation
from freshdex.document import primary_language
from freshdex.errors import UsageError
from freshdex.index.protocol import Filters, Membership
from freshdex.labels import as_pairs, pairs_of, parse_choices
from freshdex.operations.read.history import address_of
from freshdex.printable import printable
from freshdex.search_options import SearchOptions
from freshdex.suggestions import require_known
from freshdex_producers.sources import Source

# Not every collection can match a prefix, so the catalog also names the pages.
MAX_PAGES_UNDER_PREFIX = 50_000


def filters_for(tx: Tx, generation: Generation, options: SearchOptions) -> Filters | None:
    """Return the index filters for these options, or None if the caller may see no source."""
    sources = options.source or []
    labels = [*options.label, *options.exclude_label, *options.prefer]
    if sources or labels or tx.access.limits_sources:
        visible = [source.spec for source in visible_sources(tx)]
        require_known("source", sources, {source.name for source in visible})
        _require_labels(tx, visible, labels)
        if tx.access.limits_sources and not (sources := sources or [each.name for each in visible]):
            return None
    under = [_resolve_prefix(tx, generation, prefix) for prefix in options.url_prefix or ()]
    filters = Filters(
        sources=sources,
        languages=[_language(tag) for tag in options.language or ()],
        urls=list(dict.fromkeys(url for _, urls in under for url in urls)),
        url_prefixes=[prefix for prefix, _ in under],
        labels=parse_choices(options.label),
        without_labels=parse_choices(options.exclude_label),
    )
    return _within_groups(tx, generation, filters) if hides_by_group(tx) else filters


def _within_groups(tx: Tx, generation: Generation, filters: Filters) -> Filters:
    """Add the caller's groups, and name the pages whose points may not have theirs yet."""
    stale = {page.url: page.groups_key for page in stale_groups.of_generation(tx, generation.id)}
    allowed = keys_open_to_caller(tx, stale.values())
    return replace(
        filters,
        membership=Membership(tx.access.groups, [url for url in stale if stale[url] in allowed]),
        without_urls=[url for url in stale if stale[url] not in allowed],
    )


def _require_labels(tx: Tx, visible: Sequence[Source], labels: Sequence[str]) -> None:
    """Refuse a label that is on none of the sources and documents that the caller may see."""
    of_sources = pairs_of(*(source.labels for source in visible))
    for pair in as_pairs(parse_choices(labels)):
        key, _, value = printable(pair).partition("=")
        if pair not in of_sources and not page_labels.is_in_use(tx, key, value):
            own = (
                each for listed in page_labels.by_source(tx).values() for each in as_pairs(listed)
            )
            require_known("label", [pair], of_sources.union(own))


def _language(tag: str) -> str:
    if not re.fullmatch("[a-z]{2,3}", language := primary_language(tag)):
        raise UsageError(f"{tag[:100]!r} is not a language tag. Write one such as en or pt-BR.")
    return language


def _resolve_prefix(tx: Tx, generation: Generation, written: str) -> tuple[str, list[str]]:
    """Resolve a `url_prefix` option to a prefix that is safe to match, and the live URLs it means.

    `/v1` stands for that page or folder if there is one, and so does not reach into `/v10`.
    """
    prefix = address_of(written)
    urls = publications.live_urls(tx, generation.id, prefix, MAX_PAGES_UNDER_PREFIX + 1)
    if not urls:
        raise UsageError(f"No indexed page is under {prefix}. Check its scheme, host and path.")
    if len(urls) > MAX_PAGES_UNDER_PREFIX:
        raise UsageError(
            f"Over {MAX_PAGES_UNDER_PREFIX:,} pages are under {prefix}. "
            "Give a longer prefix, or filter by source or label."
        )
    inside = [url for url in urls if url[len(prefix) :][:1] in ("", "/", "?")]
    return (f"{prefix}/", inside) if inside and not prefix.endswith("/") else (prefix, urls)
