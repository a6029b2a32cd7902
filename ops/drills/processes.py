"""What Linux says about a process."""

import os
import re
from contextlib import suppress
from pathlib import Path


def children(pid: int) -> list[int]:
    return [other for other in _everybody() if _stat(other)[1:2] == [str(pid)]]


def is_running(pid: int) -> bool:
    return _stat(pid)[:1] not in ([], ["Z"])


def resident_megabytes(pid: int) -> float:
    return int(_stat(pid)[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def peak_megabytes(pid: int) -> float:
    """Zero once the process has ended."""
    peak = re.search(r"VmHWM:\s*(\d+)", _read(pid, "status"))
    return int(peak[1]) * 1024 / 1e6 if peak else 0


def cpu_seconds(pid: int) -> float:
    """Of the process and its descendants, living or not."""
    own = sum(map(int, _stat(pid)[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_seconds, children(pid)))


def written_bytes(pid: int) -> int:
    """Sent on their way to a disk by the process and its descendants, living or not."""
    own = re.search(r"(?m)^write_bytes: (\d+)", _read(pid, "io"))
    return int(own[1] if own else 0) + sum(map(written_bytes, children(pid)))


def _everybody() -> list[int]:
    return [int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit()]


def _stat(pid: int) -> list[str]:
    """The fields after the command's name, or none if the process is gone."""
    return _read(pid, "stat").rpartition(")")[2].split()


def _read(pid: int, name: str) -> str:
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""
