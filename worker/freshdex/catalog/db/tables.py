"""Copy the rows of every table in the schema between two databases, SQLite or PostgreSQL."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from freshdex.catalog.db import tally_folding
from freshdex.catalog.db.schema import metadata, tallies, tally_changes

Progress = Callable[[int, int], None]  # the rows that are done, and all of them

_ROWS_AT_A_TIME = 1000
_BINARY_ROWS_AT_A_TIME = 16  # one may hold a whole file


def replace_rows(old: sa.Connection, new: sa.Connection, progress: Progress) -> dict[str, int]:
    """Give `new` exactly the rows and id counters of `old`. Return each table's row count."""
    # The triggers of `new` make its tallies, as its pages arrive.
    tables = [table for table in metadata.sorted_tables if table not in (tallies, tally_changes)]
    counts = {t.name: old.scalar(sa.select(sa.func.count()).select_from(t)) or 0 for t in tables}
    for table in reversed(tables):
        new.execute(sa.delete(table))
    done, total = 0, sum(counts.values())
    for table in tables:
        stored = sa.table(table.name, *map(_as_stored, table.c))
        for batch in _batches(old, table, stored):
            new.execute(sa.insert(stored), batch)
            progress(done := done + len(batch), total)
        _copy_counter(old, new, table)
        if new.dialect.name != "sqlite":  # or the first queries would be planned for no rows
            new.exec_driver_sql(f'ANALYZE "{table.name}"')
    if new.dialect.name != "sqlite":
        tally_folding.fold(new)
    return counts


def _as_stored(column: sa.Column[Any]) -> sa.ColumnClause[Any]:
    """Return the column with a type that writes back what it has read, and with no default."""
    kind = column.type.impl_instance if isinstance(column.type, sa.TypeDecorator) else column.type
    if isinstance(kind, sa.JSON):
        return sa.column(column.name, sa.JSON(none_as_null=bool(column.nullable)))
    return sa.column(column.name, sa.Text if isinstance(kind, sa.Enum) else kind)


def _batches(
    old: sa.Connection, table: sa.Table, stored: sa.TableClause
) -> Iterator[Sequence[Any]]:
    """Yield a table's rows. Those that refer to another of its rows come last."""
    is_binary = any(isinstance(column.type, sa.LargeBinary) for column in table.c)
    size = _BINARY_ROWS_AT_A_TIME if is_binary else _ROWS_AT_A_TIME
    inward = (stored.c[key.parent.name] for key in table.foreign_keys if key.references(table))
    is_root = sa.and_(sa.true(), *(column.is_(None) for column in inward))
    for part in (is_root, ~is_root):
        query = sa.select(stored).where(part).execution_options(yield_per=size)
        with old.execute(query) as rows:
            yield from rows.mappings().partitions()


def _copy_counter(old: sa.Connection, new: sa.Connection, table: sa.Table) -> None:
    """Have `new` give out no id that `old` has given, even if that row has been deleted since."""
    if (key := table.autoincrement_column) is None:
        return
    marks = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
    sequence = sa.func.pg_get_serial_sequence(table.name, key.name)
    if old.dialect.name == "sqlite":
        given = old.scalar(sa.select(marks.c.seq).where(marks.c.name == table.name))
    else:
        given = old.scalar(sa.select(sa.func.pg_sequence_last_value(sequence)))
    if not (last := max(given or 0, old.scalar(sa.select(sa.func.max(key))) or 0)):
        return
    if new.dialect.name != "sqlite":
        new.execute(sa.select(sa.func.setval(sequence, last)))
    elif table.dialect_options["sqlite"]["autoincrement"]:
        new.execute(sa.delete(marks).where(marks.c.name == table.name))
        new.execute(sa.insert(marks).values(name=table.name, seq=last))
