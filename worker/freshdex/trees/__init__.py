"""Lists and reads the files of a folder, a git repository or one of rclone's remotes."""

from collections.abc import Collection, Container, Iterator
from contextlib import contextmanager

from freshdex.trees import folder, git, rclone
from freshdex.trees.snapshot import Snapshot
from freshdex_producers.remotes import Remote
from freshdex_producers.trees import Place


@contextmanager
def scan(
    place: Place,
    *,
    without: folder.LeftOut,
    seconds: float,
    secrets: Container[str],
    cited: Collection[str] | None = (),
) -> Iterator[Snapshot]:
    """Yield a tree's snapshot.

    Each call of git or rclone gets `seconds`, and none of the variables in `secrets`. `cited` has
    the present URLs of a repository's files, or is None if its source gives them a `base_url`.
    """
    if isinstance(place, str):
        yield folder.walk(place, without)
    elif isinstance(place, Remote):
        yield rclone.listed(place, seconds, secrets, without.approved)
    else:
        with git.fetched(place, seconds, secrets, cited) as snapshot:
            yield snapshot
