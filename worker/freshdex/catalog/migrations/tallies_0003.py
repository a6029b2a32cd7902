"""Part of format 0003: the tallies of pages, and the triggers that keep them.

`catalog.pages.tallies` says what the rows mean.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")

_KEY: dict[str, sa.types.TypeEngine[Any]] = {
    "series": sa.Text(),
    "period": sa.BigInteger(),
    "source_id": ID,
    "groups_key": sa.Text(),
    "tree_id": ID,
    "kind": sa.Text(),
    "state": sa.Text(),
    "reason": sa.Text(),
    "held": sa.Boolean(),
    "incomplete": sa.Boolean(),
    "step": sa.Text(),
}
_KEY_NAMES = ", ".join(_KEY)
_READ = (
    "kind, source_id, groups_key, channel, found_by, state, reason, held, unread, step, due_at, "
    "checked_at"
)
_HAS_OWN_CHECK = (
    "kind = 'page' AND (channel IS NULL OR channel <> 'tree' OR state <> 'indexed' "
    "OR reason IS NOT NULL OR found_by IS NULL) AND checked_at IS NOT NULL"
)


def add_tallies() -> None:
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    key = sa.PrimaryKeyConstraint(*_KEY, name="pk_tallies")
    op.create_table("tallies", *_columns(), key, sqlite_with_rowid=False)
    op.create_table("tally_changes", *_columns())
    _add_partial_index("ix_pages_checked", _HAS_OWN_CHECK, "source_id", "checked_at")
    _add_partial_index("ix_pages_incomplete", "unread IS NOT NULL", "id")
    op.execute(_summed("tallies", {"pages": 1}, on_sqlite=on_sqlite))
    if on_sqlite:
        _add_sqlite_triggers()
        _inform_planner()
    else:
        _add_postgresql_triggers()


def _columns() -> list[Column[Any]]:
    kinds = _KEY | {"pages": sa.BigInteger()}
    return [Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _add_partial_index(name: str, condition: str, *columns: str) -> None:
    where = sa.text(condition)
    op.create_index(name, "pages", columns, sqlite_where=where, postgresql_where=where)


def _series(row: str, *, on_sqlite: bool) -> list[tuple[str, str]]:
    """Return each series as SQL: the key under which it counts a page, and whether it does."""
    owner = f"{row}.source_id, coalesce({row}.groups_key, '')"
    is_indexed = f"{row}.state = 'indexed'"
    is_sound_file = f"{row}.channel = 'tree' AND {is_indexed} AND {row}.reason IS NULL"
    tree = f"coalesce(CASE WHEN {is_sound_file} THEN {row}.found_by END, 0)"
    facets = (
        f"{row}.kind, {row}.state, coalesce({row}.reason, ''), {row}.held, "
        f"{is_indexed} AND {row}.unread IS NOT NULL, {row}.step"
    )

    def by_time(series: str, time: str, condition: str) -> tuple[str, str]:
        periods = f"{row}.{time} / 1024"
        period = f"CAST({periods} AS BIGINT)" if on_sqlite else f"CAST(floor({periods}) AS BIGINT)"
        key = f"'{series}', {period}, {owner}, 0, '', '', '', FALSE, FALSE, ''"
        return key, f"{condition} AND {row}.{time} < 1e18"

    return [
        (f"'pages', 0, {owner}, {tree}, {facets}", f"{row}.kind <> 'probe'"),
        by_time("checked", "checked_at", f"{row}.kind = 'page' AND {is_indexed} AND {tree} = 0"),
        by_time("due", "due_at", f"{row}.kind <> 'probe' AND {row}.step = 'rest'"),
    ]


def _summed(into: str, signs: dict[str, int], *, on_sqlite: bool) -> str:
    """Return an INSERT of what the pages in some tables add up to, each table with its sign."""
    counted = " UNION ALL ".join(
        f"SELECT {key}, {sign} FROM {table} WHERE {condition}"
        for table, sign in signs.items()
        for key, condition in _series(table, on_sqlite=on_sqlite)
    )
    return (
        f"WITH counted ({_KEY_NAMES}, n) AS ({counted}) INSERT INTO {into} "
        f"SELECT {_KEY_NAMES}, sum(n) FROM counted GROUP BY {_KEY_NAMES} HAVING sum(n) <> 0"
    )


def _add_sqlite_triggers() -> None:
    """Add triggers that change the tallies in place, since there is only one writer."""

    def add(name: str, event: str, when: str, *statements: str) -> None:
        body = " ".join(f"{statement};" for statement in statements)
        op.execute(f"CREATE TRIGGER tally_{name} AFTER {event} WHEN {when} BEGIN {body} END")

    def count(key: str, condition: str, sign: int) -> str:
        return (
            f"INSERT INTO tallies SELECT {key}, {sign} WHERE {condition} "
            f"ON CONFLICT ({_KEY_NAMES}) DO UPDATE SET pages = pages + excluded.pages"
        )

    old, new = _series("OLD", on_sqlite=True), _series("NEW", on_sqlite=True)
    add("insert", "INSERT ON pages", "TRUE", *(count(*each, 1) for each in new))
    add("delete", "DELETE ON pages", "TRUE", *(count(*each, -1) for each in old))
    for number, (before, after) in enumerate(zip(old, new, strict=True)):
        differs = f"({', '.join(before)}) IS NOT ({', '.join(after)})"
        event = f"UPDATE OF {_READ} ON pages"
        add(f"update_{number}", event, differs, count(*after, 1), count(*before, -1))
    its_key = ", ".join(f"NEW.{name}" for name in _KEY)
    delete = f"DELETE FROM tallies WHERE ({_KEY_NAMES}) = ({its_key})"
    add("empty", "UPDATE ON tallies", "NEW.pages = 0", delete)


def _inform_planner() -> None:
    """Tell SQLite that some tables are small, or it would join them by reading every page."""
    op.execute(
        "INSERT INTO sqlite_stat1 VALUES ('trees', NULL, '1000'), "
        "('restless', 'ix_restless_text', '10000 2'), "
        "('forgotten_files', 'sqlite_autoindex_forgotten_files_1', '1000 1 1 1')"
    )
    op.execute("ANALYZE sqlite_master")  # which reads that again, and analyses nothing


def _add_postgresql_triggers() -> None:
    """Add triggers that only append, so that no writer waits for another."""
    op.execute("ALTER TABLE tally_changes REPLICA IDENTITY FULL")  # it has no key
    for event, signs in {
        "insert": {"new_pages": 1},
        "delete": {"old_pages": -1},
        "update": {"old_pages": -1, "new_pages": 1},
    }.items():
        name, insert = f"freshdex_tally_{event}", _summed("tally_changes", signs, on_sqlite=False)
        tables = " ".join(f"{table[:3].upper()} TABLE AS {table}" for table in signs)
        op.execute(
            f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN {insert}; RETURN NULL; END $$"
        )
        op.execute(
            f"CREATE TRIGGER {name} AFTER {event} ON pages REFERENCING {tables} "
            f"FOR EACH STATEMENT EXECUTE FUNCTION {name}()"
        )
