"""Lists and reads the files of a folder or a git repository."""

from collections.abc import Container, Iterator
from contextlib import contextmanager

from freshdex.trees import folder, git
from freshdex.trees.snapshot import Snapshot
from freshdex_producers.trees import Place


@contextmanager
def scan(
    place: Place, *, without: folder.LeftOut, seconds: float, secrets: Container[str]
) -> Iterator[Snapshot]:
    """Yield a tree's snapshot. Each call of git gets `seconds`, and no variable in `secrets`."""
    if isinstance(place, str):
        yield folder.walk(place, without)
    else:
        with git.fetched(place, seconds, secrets) as snapshot:
            yield snapshot
