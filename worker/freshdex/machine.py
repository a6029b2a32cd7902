"""Facts about the machine that a process runs on: its operating system and its processor."""

import math
import os
import sys
from pathlib import Path

from freshdex.errors import UsageError


def require_posix() -> None:
    """Refuse Windows, which lacks the signals, locks and process limits that Freshdex needs."""
    if sys.platform == "win32":
        raise UsageError(
            "Freshdex does not run on Windows itself. Run it in WSL (`wsl --install`) or in a "
            "container. A Windows program can then reach `freshdex serve` with `freshdex.connect`."
        )


def has_vnni() -> bool:
    """Return whether the CPU has x86's integer dot products, as far as Linux tells."""
    try:
        flags = Path("/proc/cpuinfo").read_bytes().split()
    except OSError:
        return False
    return b"avx512_vnni" in flags or b"avx_vnni" in flags


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        # A container sees all of its host's cores, whatever its quota.
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):
        return cores or 1
    return min(cores or 1, math.ceil(quota / period))
