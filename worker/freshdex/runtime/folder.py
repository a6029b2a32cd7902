"""The data folder holds pages that were fetched with credentials, so it is its owner's alone."""

import stat
from contextlib import suppress
from pathlib import Path

from freshdex.errors import UsageError

_OWN_NAMES = ("catalog.sqlite", "index", "eval")


def make_private(folder: Path) -> None:
    """One that is shared with a group only, or holds other things too, is left as it is."""
    try:
        folder.mkdir(mode=stat.S_IRWXU, parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot make the data folder {folder}: {error.strerror}. "
            "Set FRESHDEX_DATA to a folder that you can write to."
        ) from None
    with suppress(PermissionError):  # another user's
        if is_open_to_all(folder) and all(e.name.startswith(_OWN_NAMES) for e in folder.iterdir()):
            folder.chmod(stat.S_IRWXU)


def is_open_to_all(folder: Path) -> bool:
    return bool(folder.stat().st_mode & stat.S_IXOTH)
