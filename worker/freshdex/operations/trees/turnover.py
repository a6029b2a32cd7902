"""The files that came and went in one reading. Those that went are handed in last."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from freshdex.catalog import pages
from freshdex.catalog.database import Tx, batches
from freshdex.catalog.deliveries import Known
from freshdex.errors import PageError
from freshdex.lifecycle import delivery
from freshdex.reasons import Reason


class File(NamedTuple):
    url: str
    page_id: int
    body_hash: str | None
    tree_id: int


@dataclass
class Turnover:
    """Over all the trees that one command reads, since a file may move between them."""

    arrived: list[File] = field(default_factory=list)
    vanished: list[File] = field(default_factory=list)


def files_at(known: Mapping[str, Known], urls: Iterable[str], tree_id: int) -> list[File]:
    present = (url for url in urls if known[url].is_present)
    return [File(url, known[url].page_id, known[url].body_hash, tree_id) for url in present]


def hand_in_deletions(turnover: Turnover, run_id: int | None, tx: Tx) -> None:
    """All in one transaction, so that the review sees how many they are."""
    successors = _successors(turnover)
    gone = {file.page_id: file for file in turnover.vanished}
    for some in batches(sorted(gone)):
        # Unless another tree has taken it over meanwhile.
        own = [page for page in pages.lock(tx, some) if page.found_by == gone[page.id].tree_id]
        for page in own:
            why = PageError(Reason.GONE, "The file was deleted, or is no longer included.")
            if successor := successors.get(page.id):
                why = PageError(Reason.MOVED, f"It has moved to {successor.url}")
                pages.update(tx, page.id, alias_of=successor.page_id)
            delivery.hand_in(tx, page, why)
        delivery.announce(tx, [page.id for page in own], run_id)


def _successors(turnover: Turnover) -> dict[int, File]:
    """A file has moved if a new one has its bytes, or is the only one with its name."""

    def name(file: File) -> str:
        return file.url.rstrip("/").rpartition("/")[2]

    by_bytes = {file.body_hash: file for file in turnover.arrived if file.body_hash}
    named = Counter(map(name, [*turnover.arrived, *turnover.vanished]))
    by_name = {name(file): file for file in turnover.arrived if named[name(file)] == 2}
    return {
        file.page_id: successor
        for file in turnover.vanished
        if (successor := by_bytes.get(file.body_hash or "") or by_name.get(name(file)))
    }
