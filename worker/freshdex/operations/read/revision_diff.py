"""Compare two revisions of a page: their text, links and metadata."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from itertools import zip_longest
from typing import Any, TypedDict

from freshdex.catalog.content import chunks, versions
from freshdex.catalog.content.versions import Version
from freshdex.catalog.db.database import Tx
from freshdex.operations.read import history
from freshdex.operations.read.line_diff import unified
from freshdex.runtime import Runtime

_COMPARED = ("title", "language", "source", "labels", "chunker", "embedding_model")
# Some sites change these at every request, so they are named only beside an unchanged text.
_MINOR = ("final_url", "canonical_url", "publisher", "published_at", "other_version", "ocr")

# A link that was added has no `from`, and one that was taken out no `to`.
LinkChange = TypedDict("LinkChange", {"text": str, "from": str | None, "to": str | None})
Diff = TypedDict(
    "Diff",
    {
        "url": str,
        "from": int,
        "to": int,
        "diff": str,  # a unified diff
        "metadata": dict[str, dict[str, Any]],  # the `from` and `to` of each key that changed
        "links": list[LinkChange],
        "note": str | None,  # what happened, where the lines of `diff` do not tell
    },
)


def diff(runtime: Runtime, url: str, old: int | None = None, new: int | None = None) -> Diff:
    """Compare two revisions: by default the newest, and the last that said something else."""
    with runtime.catalog.read() as tx:
        page = history.page_at(tx, url)
        known = history.revisions(tx, page.id)
        after = history.version_at(tx, page, new) if new or not known else known[-1]
        before = history.version_at(tx, page, old) if old else _before_change(tx, known, after)
        before, after = _alike_pair(versions.of_page(tx, page.id), before, after)
        texts = history.text_of(tx, before), history.text_of(tx, after)
        both = before.content_hash and after.content_hash
        return {
            "url": page.url,
            "from": before.revision,
            "to": after.revision,
            "diff": unified(*texts, f"revision {before.revision}", f"revision {after.revision}"),
            "metadata": _metadata_changes(tx, before, after) if both else {},
            "links": link_changes(tx, before, after) if both else [],
            "note": _note(tx, known, before, after),
        }


def _before_change(tx: Tx, known: Sequence[Version], after: Version) -> Version:
    """Return the last earlier revision with another text, title or link, or else the one before."""
    earlier = [version for version in reversed(known) if version.revision < after.revision]
    links = cache(partial(_links, tx))
    differing = (
        version
        for version in earlier
        if _wording(version) != _wording(after) or links(version.id) != links(after.id)
    )
    return next(differing, earlier[0] if earlier else after)


def _wording(version: Version) -> tuple[str | None, str | None]:
    return version.content_hash, version.payload.get("title")


def _alike_pair(every: Sequence[Version], before: Version, after: Version) -> tuple[Version, ...]:
    """Return two revisions as one generation has them, if one has both.

    An edit makes a version for each generation, and their differences are no part of it.
    """

    def twins(version: Version) -> list[Version]:
        return [version, *(each for each in every if each.revision == version.revision)]

    def recipe(version: Version) -> tuple[str, str | None]:
        return version.fingerprint, version.payload.get("chunker")

    alike = ((a, b) for b in twins(after) for a in twins(before) if recipe(a) == recipe(b))
    return next(alike, (before, after))


def _metadata_changes(tx: Tx, before: Version, after: Version) -> dict[str, dict[str, Any]]:
    same_text = before.content_hash == after.content_hash
    keys = _COMPARED + _MINOR if same_text else _COMPARED
    values = {key: (before.payload.get(key), after.payload.get(key)) for key in keys}
    if same_text:
        old, new = _anchors(tx, before), _anchors(tx, after)
        moved = [start for start in old if start in new and old[start] != new[start]]
        was, now = ([*dict.fromkeys(filter(None, map(each.get, moved)))] for each in (old, new))
        values["anchors"] = was, now
    return {key: {"from": a, "to": b} for key, (a, b) in values.items() if a != b}


def _anchors(tx: Tx, version: Version) -> dict[int, str | None]:
    places = (chunk.payload for chunk in chunks.of_version(tx, version.id))
    return {place["start_char"]: place.get("anchor") for place in places}


def _links(tx: Tx, version_id: int) -> dict[str, list[str]]:
    """Return a version's link targets by their words, whichever chunks they stand in."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for chunk in chunks.of_version(tx, version_id):
        for link in chunk.payload.get("links", ()):
            found[link["text"]][link["url"]] = None
    return {text: list(urls) for text, urls in found.items()}


def link_changes(tx: Tx, before: Version, after: Version) -> list[LinkChange]:
    old, new = _links(tx, before.id), _links(tx, after.id)
    changes: list[LinkChange] = []
    for text in old | new:
        was, now = old.get(text, []), new.get(text, [])
        kept = set(was) & set(now)
        lost, gained = ([url for url in side if url not in kept] for side in (was, now))
        changes += [{"text": text, "from": a, "to": b} for a, b in zip_longest(lost, gained)]
    return changes


def _note(tx: Tx, known: Sequence[Version], before: Version, after: Version) -> str | None:
    name = f"Revision {after.revision}"
    if before.revision == after.revision:
        if after.revision > known[0].revision:
            return f"{name} is compared with itself."
        if after.revision == 1 and after.content_hash:
            return f"{name} added the page: all of its text was new."
        what = "is the earliest" if after.content_hash else "removed the page"
        return f"{name} {what}. What came before {history.why_missing(tx)}."
    if not after.content_hash:
        return f"{name} removed the page."
    if not before.content_hash:
        return f"The page was out of the collection at revision {before.revision}."
    if before.content_hash != after.content_hash:
        return None
    if _anchors(tx, before).keys() != _anchors(tx, after).keys():
        counts = f"from {before.chunk_count:,} to {after.chunk_count:,}"
        return f"The same text was cut anew: its chunks went {counts}."
    if link_changes(tx, before, after) or _metadata_changes(tx, before, after):
        return "The rest is the same."
    return "The same text was indexed again, as after a reindex, an upgrade or an undone edit."
