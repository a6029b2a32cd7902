"""A part of the migration to format 0002: what SQLite's planner is to assume of the indexes.

Left alone it expects ten rows for any value, and would look for one page among all that rest.
`ANALYZE` would describe a young catalog, and mislead it later. These figures describe a large one.
"""

import sqlalchemy as sa
from alembic import op

# An index's rows, and then how many share a value of its first column, of its first two, and so on.
_STATISTICS = {
    "pages": {
        "ix_pages_step_due_at": "1000000 10000 2",
        "ix_pages_host_id_step_due_at": "1000000 50000 5000 2",
        "ix_pages_source_id_state_reason": "1000000 50000 20000 10000",
        "ix_pages_live": "900000 50000 20000 2",
        "ix_pages_live_and_busy": "1000 100 100",
        "ix_pages_not_pages": "1000 200",
        "ix_pages_expires_at": "1000 2",
    },
    "publications": {"ix_publications_generation_id_published_at": "1000000 500000 2"},
    "run_pages": {
        "sqlite_autoindex_run_pages_1": "1000000 100000 1",
        "ix_run_pages_run_id_done": "1000000 100000 50000",
    },
}


def inform_planner() -> None:
    if op.get_bind().dialect.name != "sqlite":
        return
    op.execute("ANALYZE sqlite_master")  # makes the table below, and analyses nothing
    op.execute("DELETE FROM sqlite_stat1")
    rows = [
        {"tbl": table, "idx": index, "stat": figures}
        for table, indexes in _STATISTICS.items()
        for index, figures in indexes.items()
    ]
    op.bulk_insert(sa.table("sqlite_stat1", *map(sa.column, rows[0])), rows)
    op.execute("ANALYZE sqlite_master")  # reads it again
