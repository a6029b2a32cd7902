"""The Python API: one installation, in this process or behind `freshdex serve`."""

from importlib.util import find_spec
from os import PathLike

from freshdex.errors import UsageError
from freshdex.library.dex import Dex
from freshdex.library.documents import Document
from freshdex.machine import require_posix

__all__ = ["Dex", "Document", "connect", "open"]


def open(
    data: str | PathLike[str] | None = None, *, config: str | PathLike[str] | None = None
) -> Dex:
    """Open an installation in this process, with the settings that a command would have.

    `data` is its folder, in place of FRESHDEX_DATA, and `config` a file in place of freshdex.toml.
    """
    require_posix()  # before the imports that would fail there
    if find_spec("freshdex.library.local") is None:
        raise UsageError(
            "Only freshdex-client is installed, and it cannot open a data folder. Use "
            "`freshdex.connect(url)` with a running `freshdex serve`, or run "
            "`pip uninstall freshdex-client` and install the full freshdex distribution."
        )
    from freshdex.library.local import LocalDex

    return LocalDex(data, config)


def connect(url: str, token: str | None = None, *, timeout: float = 60) -> Dex:
    """Read an installation through its `freshdex serve`. Nothing is sent before the first call.

    A server that you run on this machine needs no `token` until one is set or made.
    """
    from freshdex.library.remote import RemoteDex

    return RemoteDex(url, token, timeout)
