"""A listing of a tree. Paths are relative to its top, and joined by `/`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from freshdex.errors import PageError
from freshdex.reasons import Reason

if TYPE_CHECKING:
    from freshdex.trees.enclosure import Enclosure

# Takes paths and a size limit in bytes, and yields each file's bytes or its error.
Reader = Callable[[Sequence[str], int], Iterator[bytes | PageError]]


@dataclass(slots=True)
class Snapshot:
    url: str  # the prefix of its files' URLs, unless the source has a `base_url`
    read: Reader
    enclosure: Callable[[], "Enclosure"]  # made at the first call
    # Each file's change stamp, which differs whenever its bytes do. None if that is not certain.
    files: dict[str, str | None] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)
    unreadable: dict[str, PageError] = field(default_factory=dict)  # folders, by path
    commit: str | None = None
    # Each folder that was listed on this disk: by its real path, what its files' paths begin with.
    folders: dict[str, str] = field(default_factory=dict)


def is_hidden(name: str) -> bool:
    """Whether to skip a name: a dotfile, an Office lock file, or macOS's archive folder."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def too_large(limit: int) -> PageError:
    return PageError(Reason.TOO_LARGE, f"It is over `fetch.max_bytes`, {limit:,} bytes.")
