"""Choose the entries of a tree that become pages, one for each URL, and count those that do not."""

from collections import defaultdict
from collections.abc import Mapping

from freshdex.catalog.crawling.skips import Skipped
from freshdex.catalog.sources.deliveries import KnownFile
from freshdex.generators.edition import Entry
from freshdex.operations.trees.layout import Layout
from freshdex.reasons import Reason
from freshdex.trees.snapshot import Snapshot
from freshdex_producers import scope
from freshdex_producers.file_links import url_under
from freshdex_producers.sources import Source
from freshdex_producers.urls import MAX_URL_LENGTH


def approved(
    layout: Layout, spec: Source, snapshot: Snapshot, known: Mapping[str, KnownFile]
) -> tuple[dict[str, Entry], Skipped]:
    """Return the approved entries by URL. Under `max_pages`, known files come first."""
    listed, skipped = layout.entries(), Skipped()
    spec = spec.model_copy(update={"base_url": layout.base_url})
    chosen: dict[str, Entry] = {}
    textless = []
    for entry in sorted(listed, key=lambda entry: entry.url not in known):
        if scope.excludes_file(spec, entry.path, entry.url):
            skipped.note(Reason.EXCLUDED, entry.path)
        elif entry.reason and not entry.detail:  # it is no document at all
            skipped.note(entry.reason, entry.path)
        elif len(entry.url) > MAX_URL_LENGTH:
            skipped.note(Reason.INVALID_URL, entry.path)
        elif entry.reason:
            textless.append(entry)
        elif entry.url in chosen:
            skipped.note(Reason.DUPLICATE, entry.path)
        elif len(chosen) == spec.max_pages:
            skipped.note(Reason.PAGE_LIMIT, entry.path)
        else:
            chosen[entry.url] = entry

    # The reason why a file has no text goes to the pages that it had. A draft's are then removed,
    # and those of a file whose address cannot be read just now keep their text.
    placed, had = {entry.path for entry in chosen.values()}, defaultdict(list)
    for url, last in known.items():
        if last.is_present and last.path not in placed and url not in chosen:
            had[last.path].append(url)
    for entry in sorted(textless, key=lambda entry: entry.path not in had):
        urls = had.get(entry.path, [])
        if entry.reason == Reason.OUTSIDE_SITE:
            skipped.note(entry.reason, entry.path)
            urls = [url for url in urls if known[url].is_live and not layout.is_on_trial]
        elif not urls:
            is_taken = entry.url in chosen or (entry.url in known and known[entry.url].is_live)
            urls = [url_under(snapshot.url, entry.path) if is_taken else entry.url]
        chosen.update({url: entry._replace(url=url) for url in urls if url not in chosen})
    return chosen, skipped
