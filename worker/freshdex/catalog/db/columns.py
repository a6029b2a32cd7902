"""Column types, and helpers that build the schema's columns and indexes."""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from freshdex.catalog.states import Hop

# SQLite numbers rows itself only when the key is spelled INTEGER.
Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Time = sa.Double

# Python gives such a byte of a file's name as a lone surrogate, which no database takes.
_STORED_BYTES = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_ESCAPED_BYTES = {stored: escaped for escaped, stored in _STORED_BYTES.items()}


class Hops(sa.TypeDecorator[list[Hop]]):
    impl = sa.JSON
    cache_ok = True

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> list[Hop] | None:
        return [Hop(*hop) for hop in value] if value else None


class FilePath(sa.TypeDecorator[str]):
    """A file's path. A byte that is not UTF-8 is stored as a character for private use."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value if value is None or value.isascii() else value.translate(_STORED_BYTES)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value if value is None or value.isascii() else value.translate(_ESCAPED_BYTES)


def key() -> sa.Column[int]:
    return sa.Column("id", Id, primary_key=True)


def required(name: str, kind: Any, default: Any = None, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, default=default, **options)


def child_of(table: str, name: str, **options: Any) -> sa.Column[int]:
    parent = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, Id, parent, nullable=False, **options)


def enum(members: type[StrEnum]) -> sa.Enum:
    """Return an enum type that is stored as plain text, so a new member needs no migration."""
    return sa.Enum(members, native_enum=False, length=40, values_callable=lambda e: [*map(str, e)])


def partial_index(name: str, where: sa.TextClause, *columns: str) -> sa.Index:
    """Declare a partial index. The migrations make it partial on PostgreSQL too."""
    return sa.Index(name, *columns, sqlite_where=where)  # `postgresql_where` imports its dialect


def sparse_index(table: str, column: str) -> sa.Index:
    """Declare an index of a mostly NULL column that leaves the NULL rows out."""
    return partial_index(f"ix_{table}_{column}", sa.text(f"{column} IS NOT NULL"), column)
