"""Reading a folder or a git repository, on the machine that was told to."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from freshdex.trees import folder, git
from freshdex.trees.snapshot import Snapshot
from freshdex_producers.trees import Place

__all__ = ["look_at"]


@contextmanager
def look_at(place: Place, *, without: Collection[str], seconds: float) -> Iterator[Snapshot]:
    """`without` has absolute paths that a folder leaves out. `seconds` limits each call of git."""
    if isinstance(place, str):
        yield folder.walk(place, without)
    else:
        with git.fetched(place, seconds) as snapshot:
            yield snapshot
