"""Puts the copy from a site's current version first among the hits that have the same text."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from freshdex.results import Hit


def is_other_version(hit: Hit) -> bool:
    return bool(hit.metadata.get("other_version"))


def current_first(hits: Sequence[Hit], current: Sequence[Hit] = ()) -> list[Hit]:
    """Reorder each passage's copies among their own places, which keep their scores.

    `current` is the same search without other versions, whose many copies may have crowded the
    current one out of `hits`.
    """
    copies: dict[tuple[str, str], list[Hit]] = defaultdict(list)
    for hit in hits:
        copies[_passage(hit)].append(hit)
    for hit in current:
        if (found := copies.get(_passage(hit))) and all(map(is_other_version, found)):
            found.append(hit)
    waiting = {key: deque(sorted(found, key=is_other_version)) for key, found in copies.items()}
    ordered = [replace(waiting[_passage(hit)].popleft(), score=hit.score) for hit in hits]
    # A copy that was added has pushed another out, which `prefer` or `also_at` may still want.
    last = min((hit.score for hit in hits), default=0)
    return ordered + [replace(hit, score=last) for rest in waiting.values() for hit in rest]


def _passage(hit: Hit) -> tuple[str, str]:
    return hit.metadata.get("source", ""), hit.text
