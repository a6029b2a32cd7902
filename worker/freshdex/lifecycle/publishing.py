"""Publishing a version of a page in place of another, and recording that in the change feed."""

from freshdex.catalog.content.versions import Version
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import page_labels, runs
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.publishing import feed, publications
from freshdex.catalog.publishing.generations import Generation
from freshdex.catalog.states import Role
from freshdex.labels import labels_of_document
from freshdex.lifecycle import groups
from freshdex.results import ChangeKind

_KEYS_THAT_READERS_SEE = ("content_hash", "title", "labels")


def publish(tx: Tx, generation: Generation, page: Page, new: Version, old: Version | None) -> None:
    """Make a version the one that a generation shows. Only the serving one writes the feed."""
    publications.publish(tx, generation.id, new)
    if generation.role != Role.SERVING or (old and old.id == new.id):
        return
    before, after = page.groups_key, groups.note_published(tx, page)
    for source, kind in _changes_between(old, new):
        feed.record(tx, page.id, source, kind, new.revision, after if kind == "added" else before)
    if new.content_hash and _source(old) == _source(new):
        feed.record_regrouping(tx, new, before, after)
    if (labels := labels_of_document(new.payload)) != labels_of_document(
        old.payload if old else {}
    ):
        page_labels.replace(tx, page.id, labels)
    if old:
        runs.tally(tx, page.id, retired=old.chunk_count)


def _changes_between(old: Version | None, new: Version) -> list[tuple[str, ChangeKind]]:
    """Return the feed's entries for a new version, as pairs of source and kind of change."""
    was, now = _source(old), _source(new)
    if was != now:  # the page leaves one source, joins another, or both
        moves: list[tuple[str | None, ChangeKind]] = [(was, "removed"), (now, "added")]
        return [(source, kind) for source, kind in moves if source]
    return [(now, "edited")] if old and now and not _is_rebuilt(old, new) else []


def _source(version: Version | None) -> str | None:
    return version.payload["source"] if version and version.content_hash else None


def _is_rebuilt(old: Version, new: Version) -> bool:
    """Whether the new version is only the same capture, chunked or embedded again."""
    same = all(old.payload.get(key) == new.payload.get(key) for key in _KEYS_THAT_READERS_SEE)
    return same and old.capture_id == new.capture_id
