"""Part of format 0003: documents' groups and their own labels."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column, PrimaryKeyConstraint

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def add_groups() -> None:
    for table in ("pages", "captures", "versions", "changes"):
        op.add_column(table, Column("groups_key", sa.Text))
    op.add_column("changes", Column("except_key", sa.Text))
    for table in ("tokens", "webhooks"):
        op.add_column(table, Column("groups", sa.JSON))
    where = sa.text("groups_key IS NOT NULL")
    op.create_index(
        "ix_pages_groups_key", "pages", ["groups_key"], sqlite_where=where, postgresql_where=where
    )
    _add_tables()


def _add_tables() -> None:
    op.create_table(
        "group_sets",
        Column("name", sa.Text, nullable=False),
        Column("key", sa.Text, nullable=False),
        PrimaryKeyConstraint("name", "key", name="pk_group_sets"),
    )
    op.create_index("ix_group_sets_key", "group_sets", ["key"])
    op.create_table(
        "stated_groups",
        Column("page_id", ID, nullable=False),
        Column("groups_key", sa.Text),
        Column("at", sa.Double, nullable=False),
        PrimaryKeyConstraint("page_id", name="pk_stated_groups"),
        _child("stated_groups", "page"),
    )
    op.create_table(
        "stale_groups",
        Column("id", ID, nullable=False),
        Column("page_id", ID, nullable=False),
        Column("generation_id", ID, nullable=False),
        PrimaryKeyConstraint("id", name="pk_stale_groups"),
        _child("stale_groups", "page"),
        _child("stale_groups", "generation"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_stale_groups_page_id", "stale_groups", ["page_id"])
    op.create_table(
        "page_labels",
        Column("page_id", ID, nullable=False),
        Column("key", sa.Text, nullable=False),
        Column("value", sa.Text, nullable=False),
        PrimaryKeyConstraint("page_id", "key", name="pk_page_labels"),
        _child("page_labels", "page"),
    )
    op.create_index("ix_page_labels_key_value", "page_labels", ["key", "value"])


def _child(table: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [f"{parent}_id"], [f"{parent}s.id"], name=f"fk_{table}_{parent}_id", ondelete="CASCADE"
    )
