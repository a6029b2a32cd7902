"""Runs a reader in a process of its own, so that a crash, a hang or a bomb fails one file alone.

It is a plain subprocess, because Celery's daemonic workers may not use `multiprocessing`.
"""

import os
import pickle
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, TypeVar, cast

from freshdex.clean import limits
from freshdex.errors import PageError
from freshdex.reasons import Reason

_T = TypeVar("_T")

# -P keeps the working folder, which may be the one that is being ingested, off the import path.
_COMMAND = (sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()")
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}  # numpy's, and Tesseract's
_OUT_OF_MEMORY = f"reading it takes more than {limits.MAX_READER_BYTES // 10**6} MB of memory"


def isolated(reader: Callable[[], _T], seconds: int) -> _T:
    """What the reader returns within so much CPU time. Any other end is a PageError."""
    with subprocess.Popen(
        _COMMAND,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), **_ONE_THREAD},
        start_new_session=True,  # Ctrl-C is for us, and must not look like a fault of the file
    ) as child:
        try:
            with suppress(BrokenPipeError):  # it has died, and its status will say why
                pickle.dump((reader, seconds), cast(IO[bytes], child.stdin))  # copies no large body
            reply, complaints = child.communicate(timeout=limits.MAX_READER_SECONDS)
        except subprocess.TimeoutExpired:
            detail = f"reading it took more than {limits.MAX_READER_SECONDS} seconds"
            raise PageError(Reason.TOO_COMPLEX, detail) from None
        finally:
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)  # and Tesseract with it
    if child.returncode == -signal.SIGXCPU:
        raise PageError(Reason.TOO_COMPLEX, f"cleaning took more than {seconds} seconds")
    if child.returncode:
        raise _death(child.returncode, complaints.decode(errors="replace"))
    result, refusal = pickle.loads(reply)
    if refusal:
        raise PageError(*refusal)
    return cast(_T, result)


def _death(status: int, complaints: str) -> PageError:
    if "memory allocation of" in complaints:  # Rust's last words
        return PageError(Reason.TOO_COMPLEX, _OUT_OF_MEMORY)
    if status > 0 or -status in (signal.SIGKILL, signal.SIGTERM):  # our fault, or the machine's
        last_words = " ".join(complaints[-500:].split()) or f"status {status}"
        return PageError(Reason.INTERNAL_ERROR, f"its reader stopped: {last_words}")
    cause = signal.strsignal(-status)
    return PageError(Reason.UNREADABLE, f"it crashed its reader, or exhausted its memory: {cause}")


def serve() -> None:
    """The child's side: one request on standard input, and its reply on standard output."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_DATA, limits.MAX_READER_BYTES)
    reply: tuple[object, tuple[Reason, str] | None]
    try:
        reader, seconds = pickle.load(sys.stdin.buffer)
        _limit(resource.RLIMIT_CPU, seconds)
        reply = reader(), None
    except PageError as error:
        reply = None, (error.reason, error.detail)
    except MemoryError:
        reply = None, (Reason.TOO_COMPLEX, _OUT_OF_MEMORY)
    except RecursionError:
        reply = None, (Reason.TOO_COMPLEX, "it is nested too deeply")
    with replies:
        pickle.dump(reply, replies)
    os._exit(0)  # freeing a large document object by object would take long


def _limit(kind: int, most: int) -> None:
    with suppress(ValueError):  # the operator's own limit is lower, or the system has none such
        resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))
