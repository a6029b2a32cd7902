"""Run a reader in a process of its own, so that a crash, a hang or a bomb fails one file.

It is a plain subprocess, because Celery's daemonic workers may not use `multiprocessing`. A file
may take its parser over, so the process gets none of our secrets, and its reply is checked JSON.
"""

import json
import os
import pickle
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from freshdex.clean import limits, unread
from freshdex.clean.markup import Markup
from freshdex.document import Document
from freshdex.errors import PageError
from freshdex.reasons import Reason

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_Reply = Document | Markup | tuple[Reason, str]  # the last is a refusal

# -P keeps the working folder, which may be the one that is being ingested, off the import path.
_COMMAND = (sys.executable, "-P", "-c", f"import {__name__} as child; child.serve()")
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}  # numpy's, and Tesseract's
# What Python, the parsers and Tesseract need to start. Tesseract inherits no more than the reader.
_INHERITED = (
    *("PATH", "HOME", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "TESSDATA_PREFIX"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"),
    *("PYTHONHOME", "PYTHONUTF8", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"),
)
_ORPHAN_CHECK_SECONDS = 0.2
_OUT_OF_MEMORY = f"reading it takes more than {limits.MAX_READER_BYTES // 10**6} MB of memory"


def isolated(reader: Callable[[], Document | Markup], seconds: int) -> Document | Markup:
    """Return the result of a reader that gets `seconds` of CPU time, or raise PageError."""
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    inherited[unread.KEY_VARIABLE] = unread.KEY
    with subprocess.Popen(
        [*_COMMAND, str(os.getpid())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=inherited | {"PYTHONPATH": os.pathsep.join(sys.path), **_ONE_THREAD},
        start_new_session=True,  # Ctrl-C is for us, and must not look like a fault of the file
    ) as child:
        try:
            with suppress(BrokenPipeError):  # it has died, and its status will say why
                pickle.dump((reader, seconds), cast(IO[bytes], child.stdin))  # copies no large body
            reply, stderr_text = child.communicate(timeout=limits.MAX_READER_SECONDS)
        except subprocess.TimeoutExpired:
            detail = f"reading it took more than {limits.MAX_READER_SECONDS} seconds"
            raise PageError(Reason.TOO_COMPLEX, detail) from None
        finally:
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)  # and Tesseract or LibreOffice with it
                child.wait()
                _remove_scratch(child.pid)
    if child.returncode == -signal.SIGXCPU:
        raise PageError(Reason.TOO_COMPLEX, f"cleaning took more than {seconds} seconds")
    if child.returncode:
        raise _exit_error(child.returncode, stderr_text.decode(errors="replace"))
    try:
        # pydantic's own parser refuses the lone surrogates that a damaged file can give.
        result = _reply_type().validate_python(json.loads(reply))
    except (ValueError, RecursionError):
        raise PageError(Reason.UNREADABLE, "its reader's reply was not a document") from None
    if isinstance(result, tuple):
        raise PageError(*result)
    return result


def scratch_prefix(reader_id: int) -> str:
    """Return the start of the names of a reader's temporary folders, which go if it is killed."""
    return f"freshdex-reader-{reader_id}-"


def _remove_scratch(reader_id: int) -> None:
    for left in Path(tempfile.gettempdir()).glob(f"{scratch_prefix(reader_id)}*"):
        shutil.rmtree(left, ignore_errors=True)


def end_with_parent(parent_id: int) -> None:
    """Kill this process's group, which it must lead, once its parent has gone in whatever way."""

    def watch() -> None:
        while os.getppid() == parent_id:
            time.sleep(_ORPHAN_CHECK_SECONDS)
        _remove_scratch(os.getpid())
        os.killpg(os.getpid(), signal.SIGKILL)

    usual = threading.stack_size(256 * 1024)  # a stack counts against a reader's memory
    with suppress(RuntimeError):  # the limit on threads is reached
        threading.Thread(target=watch, daemon=True).start()
    threading.stack_size(usual)


@cache
def _reply_type() -> "TypeAdapter[_Reply]":
    from pydantic import TypeAdapter  # which the child starts faster without

    return TypeAdapter(_Reply)


def _exit_error(status: int, stderr_text: str) -> PageError:
    if "memory allocation of" in stderr_text:  # what Rust prints as it aborts
        return PageError(Reason.TOO_COMPLEX, _OUT_OF_MEMORY)
    if status > 0 or -status in (signal.SIGKILL, signal.SIGTERM):  # our fault, or the machine's
        message = " ".join(stderr_text[-500:].split()) or f"status {status}"
        return PageError(Reason.INTERNAL_ERROR, f"its reader stopped: {message}")
    cause = signal.strsignal(-status)
    return PageError(Reason.UNREADABLE, f"it crashed its reader, or exhausted its memory: {cause}")


def serve() -> None:
    """Run one request from standard input, and reply on standard output, as the child."""
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="surrogatepass")
    os.dup2(2, 1)  # whatever a library prints
    end_with_parent(int(sys.argv[1]))
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_DATA, limits.MAX_READER_BYTES)
    reply: _Reply
    try:
        reader, seconds = pickle.load(sys.stdin.buffer)
        _limit(resource.RLIMIT_CPU, seconds)
        reply = reader()
    except PageError as error:
        reply = error.reason, error.detail
    except MemoryError:
        reply = Reason.TOO_COMPLEX, _OUT_OF_MEMORY
    except RecursionError:
        reply = Reason.TOO_COMPLEX, "it is nested too deeply"
    with replies:
        json.dump(reply, replies, ensure_ascii=False, default=_fields_of)
    os._exit(0)  # freeing a large document object by object would take long


def _fields_of(value: Any) -> dict[str, object]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _limit(kind: int, most: int) -> None:
    with suppress(ValueError):  # the operator's own limit is lower, or the system has none such
        resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))
