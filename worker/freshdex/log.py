"""Logs on standard error: readable on a terminal, JSON anywhere else."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

from freshdex.printable import printable
from freshdex_producers.secrets import scrubbed

_CHATTY_LIBRARIES = (
    "alembic",
    "celery",
    "filelock",
    "watchfiles",
    "httpcore",
    "httpx",
    "kombu",
    "mcp",
    "urllib3",
)

_Event = MutableMapping[str, Any]

_logger = logging.getLogger("freshdex")
_context_fields: ContextVar[Mapping[str, object]] = ContextVar("context_fields")


def _writer(level: int, *, traceback: bool = False) -> Callable[..., None]:
    def write(event: str, **fields: object) -> None:
        _logger.log(level, event, exc_info=traceback, extra={"fields": fields})

    return write


debug = _writer(logging.DEBUG)
info = _writer(logging.INFO)
warning = _writer(logging.WARNING)
exception = _writer(logging.ERROR, traceback=True)


@contextmanager
def about(**fields: object) -> Iterator[None]:
    """Add these fields to every line that this thread logs inside the `with` block."""
    token = _context_fields.set({**_context_fields.get({}), **fields})
    try:
        yield
    finally:
        _context_fields.reset(token)


def configure(level: str) -> None:
    logging.basicConfig(handlers=[_Stderr()], level=level.upper(), force=True)
    for library in _CHATTY_LIBRARIES:
        logging.getLogger(library).setLevel(logging.WARNING)


class _Stderr(logging.Handler):
    """A handler that looks `sys.stderr` up for each line, so a progress bar can redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(self._structured.format(record) + "\n")

    @cached_property
    def _structured(self) -> logging.Formatter:
        import structlog  # a tenth of a short command's time, and most commands log nothing

        terminal = sys.stderr.isatty()
        # Tracebacks are plain text, since the richer kinds print local variables, secrets included.
        console = structlog.dev.ConsoleRenderer(
            pad_event_to=0,
            pad_level=False,
            sort_keys=False,
            exception_formatter=structlog.dev.plain_traceback,
        )
        render = (
            (_without_controls, console) if terminal else (structlog.processors.JSONRenderer(),)
        )
        return structlog.stdlib.ProcessorFormatter(
            processors=[
                _with_fields,
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper("%H:%M:%S" if terminal else "iso", not terminal),
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                _without_secrets,
                *render,
            ]
        )


def _with_fields(_logger: object, _method: str, event: _Event) -> _Event:
    return {**event, **_context_fields.get({}), **getattr(event["_record"], "fields", {})}


def _without_secrets(_logger: object, _method: str, event: _Event) -> _Event:
    return {key: scrubbed(v) if isinstance(v, str) else v for key, v in event.items()}


def _without_controls(_logger: object, _method: str, event: _Event) -> _Event:
    return {key: printable(v) if isinstance(v, str) else v for key, v in event.items()}
