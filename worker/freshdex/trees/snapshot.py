"""What a folder or a repository holds now. Paths count from its top, and are joined by `/`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from freshdex.errors import PageError
from freshdex.reasons import Reason

# From paths and the most bytes that a file may have, to each one's bytes or fault in turn.
Reader = Callable[[Sequence[str], int], Iterator[bytes | PageError]]


@dataclass(slots=True)
class Snapshot:
    url: str  # under which its files open, if its source names no published site
    read: Reader
    # Each file's stamp, which stays the same only while its bytes do. None if that is not sure.
    files: dict[str, str | None] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)
    closed: dict[str, PageError] = field(default_factory=dict)  # folders that could not be listed
    commit: str | None = None


def is_hidden(name: str) -> bool:
    """Office keeps a `~$` file beside each one that is open, and macOS's archives a folder."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def too_large(limit: int) -> PageError:
    return PageError(Reason.TOO_LARGE, f"It is over `fetch.max_bytes`, {limit:,} bytes.")
