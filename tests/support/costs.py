"""Measures of what SQLite does that do not depend on time: its steps, and the bytes it writes."""

from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

_STEPS_PER_CALL = 100


@contextmanager
def sqlite_steps():
    """Yield a list whose sum is the steps that SQLite's virtual machine has taken meanwhile."""
    steps = []

    def watch(connection, *_):
        connection.set_progress_handler(lambda: steps.append(_STEPS_PER_CALL), _STEPS_PER_CALL)

    sa.event.listen(sa.Pool, "checkout", watch)
    try:
        yield steps
    finally:
        sa.event.remove(sa.Pool, "checkout", watch)


def changed_bytes(file, work):
    """Do some work, and return the size of the file's disk blocks that then differ."""
    before = Path(file).read_bytes()
    work()
    after, block = Path(file).read_bytes(), 4096
    starts = range(0, len(after), block)
    return block * sum(before[at : at + block] != after[at : at + block] for at in starts)
