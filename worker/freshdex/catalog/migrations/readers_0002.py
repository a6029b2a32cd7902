"""Tokens, webhooks and the change feed, which begins with every page that is live."""

import secrets

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column, PrimaryKeyConstraint, UniqueConstraint

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")

_LIVE_PAGES = sa.text(
    "SELECT publications.page_id, sources.name AS source, versions.revision, "
    "versions.created_at AS at FROM publications "
    "JOIN generations ON generations.id = generation_id AND role = 'serving' "
    "JOIN versions ON versions.id = published_id AND versions.content_hash IS NOT NULL "
    "JOIN pages ON pages.id = publications.page_id JOIN sources ON sources.id = source_id "
    "ORDER BY versions.created_at, versions.id"
)


def add_tables_for_readers() -> None:
    changes = op.create_table(
        "changes",
        Column("id", ID, nullable=False),
        Column("cursor", sa.Text, nullable=False),
        Column("page_id", ID, nullable=False),
        Column("source", sa.Text, nullable=False),
        Column("kind", sa.Text, nullable=False),
        Column("revision", sa.BigInteger, nullable=False),
        Column("at", sa.Double, nullable=False),
        PrimaryKeyConstraint("id", name="pk_changes"),
        UniqueConstraint("cursor", name="uq_changes_cursor"),
        sa.ForeignKeyConstraint(
            ["page_id"], ["pages.id"], name="fk_changes_page_id", ondelete="CASCADE"
        ),
        sqlite_autoincrement=True,
    )
    for columns in (["page_id"], ["at"], ["source", "id"]):
        op.create_index(f"ix_changes_{'_'.join(columns)}", "changes", columns)
    for some in op.get_bind().execute(_LIVE_PAGES).mappings().partitions(1000):
        rows = [{**page, "kind": "added", "cursor": secrets.token_hex(12)} for page in some]
        op.get_bind().execute(changes.insert(), rows)
    op.create_table(
        "webhooks",
        Column("key", sa.Text, nullable=False),
        Column("url", sa.Text, nullable=False),
        Column("declared_in", sa.Text, nullable=False),
        Column("sources", sa.JSON, nullable=False),
        Column("delivered", sa.BigInteger, nullable=False),
        Column("sending", sa.BigInteger),
        Column("leased_until", sa.Double, nullable=False),
        Column("retry_at", sa.Double, nullable=False),
        Column("failures", sa.Integer, nullable=False),
        Column("error", sa.Text),
        PrimaryKeyConstraint("key", name="pk_webhooks"),
    )
    op.create_table(
        "tokens",
        Column("name", sa.Text, nullable=False),
        Column("hash", sa.Text),
        Column("role", sa.String(40), nullable=False),
        Column("sources", sa.JSON, nullable=False),
        Column("labels", sa.JSON, nullable=False),
        Column("created_at", sa.Double, nullable=False),
        PrimaryKeyConstraint("name", name="pk_tokens"),
        UniqueConstraint("hash", name="uq_tokens_hash"),
    )
