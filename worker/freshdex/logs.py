"""Logs on standard error: readable on a terminal, JSON anywhere else."""

import logging
import sys
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from freshdex.printable import printable

_CHATTY_LIBRARIES = ("alembic", "celery", "filelock", "httpcore", "httpx", "kombu", "urllib3")


class _Stderr(logging.Handler):
    """Looks the stream up for each line, so that a progress bar can redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(self.format(record) + "\n")


def configure_logs(level: str) -> None:
    terminal = sys.stderr.isatty()
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if terminal else "iso", utc=not terminal),
    ]
    # Tracebacks are plain text, since the richer kinds print local variables, secrets included.
    render: list[Processor] = [
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.processors.format_exc_info,
    ]
    if terminal:
        console = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        render += [_defused, console]
    else:
        render.append(structlog.processors.JSONRenderer())

    handler = _Stderr()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processors=render, foreign_pre_chain=shared)
    )
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    for library in _CHATTY_LIBRARIES:
        logging.getLogger(library).setLevel(logging.WARNING)
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            *shared,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )


def _defused(_logger: Any, _method: str, event: EventDict) -> EventDict:
    return {key: printable(v) if isinstance(v, str) else v for key, v in event.items()}
