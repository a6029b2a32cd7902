"""Part of format 0003: the queries that found nothing, and each token's use of the chat model."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column


def add_questions() -> None:
    op.create_table(
        "queries",
        Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        Column("key", sa.Text, nullable=False),
        Column("text", sa.Text, nullable=False),
        Column("reason", sa.Text, nullable=False),
        Column("source_ids", sa.JSON),
        Column("groups", sa.JSON, nullable=False),
        Column("at", sa.Double, nullable=False),
        Column("expires_at", sa.Double, nullable=False),
        Column("origin", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_queries"),
    )
    op.create_index("ix_queries_key", "queries", ["key"])
    op.create_table(
        "chat_usage",
        Column("token", sa.Text, nullable=False),
        Column("hour", sa.BigInteger, nullable=False),
        Column("requests", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("token", "hour", name="pk_chat_usage"),
    )
