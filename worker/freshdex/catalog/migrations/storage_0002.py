"""A part of the migration to format 0002: revisions share what an edit left alone."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column
from sqlalchemy import ForeignKeyConstraint as ForeignKey
from sqlalchemy import PrimaryKeyConstraint as PrimaryKey

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_SPAN = ("start_char", "end_char", "start_sentence", "end_sentence")
_PASSAGE_ID = "version_id * 10000000 + position"


def store_less() -> None:
    _split_chunks()
    for table in ("bodies", "texts"):
        op.execute(
            f"ALTER TABLE {table} ADD COLUMN base_hash TEXT "
            f"CONSTRAINT fk_{table}_base_hash REFERENCES {table} (hash)"
        )
        _sparse_index(table, "base_hash")
    for column in ("embedding", "alias_of", "expires_at"):
        op.drop_index(f"ix_pages_{column}")
        _sparse_index("pages", column)
    op.drop_table("slots")  # of requests under way, and no worker runs during an upgrade
    op.create_table(
        "slots",
        Column("host_id", ID, nullable=False),
        Column("token", sa.Text, nullable=False),
        Column("expires_at", sa.Double, nullable=False),
        PrimaryKey("host_id", "token", name="pk_slots"),
        ForeignKey(["host_id"], ["hosts.id"], name="fk_slots_host_id", ondelete="CASCADE"),
        sqlite_with_rowid=False,
    )


def _sparse_index(table: str, column: str) -> None:
    where = sa.text(f"{column} IS NOT NULL")
    op.create_index(
        f"ix_{table}_{column}", table, [column], sqlite_where=where, postgresql_where=where
    )


def _split_chunks() -> None:
    """Each chunk gets a passage of its own, with its payload whole."""
    op.create_table(
        "passages",
        Column("id", ID, nullable=False, autoincrement=False),
        Column("document", sa.Text, nullable=False),
        Column("context", sa.Text, nullable=False),
        Column("vector_key", sa.Text, nullable=False),
        Column("payload", sa.JSON, nullable=False),
        PrimaryKey("id", name="pk_passages"),
    )
    op.execute(
        "INSERT INTO passages "
        f"SELECT {_PASSAGE_ID}, document, context, vector_key, payload FROM chunks"
    )
    op.create_index("ix_passages_vector_key", "passages", ["vector_key"])
    payload = sa.column("payload", sa.JSON)
    span = (payload[name].as_integer().label(name) for name in _SPAN)
    places: sa.Select[*tuple[object, ...]] = sa.select(
        *map(sa.column, ("version_id", "position", "id")),
        sa.literal_column(_PASSAGE_ID).label("passage_id"),
        *span,
        payload["parent_id"].as_string().label("parent_id"),
        *map(sa.column, ("parent_start", "parent_end")),
    )
    op.execute(places.select_from(sa.table("chunks")).into("places"))
    op.drop_table("chunks")
    op.create_table(
        "chunks",
        Column("version_id", ID, nullable=False),
        Column("position", sa.Integer, nullable=False),
        Column("id", sa.Text, nullable=False),
        Column("passage_id", ID, nullable=False),
        *(Column(name, sa.Integer, nullable=False) for name in _SPAN),
        Column("parent_id", sa.Text),
        Column("parent_start", sa.Integer),
        Column("parent_end", sa.Integer),
        PrimaryKey("version_id", "position", name="pk_chunks"),
        sa.UniqueConstraint("id", name="uq_chunks_id"),
        ForeignKey(
            ["version_id"], ["versions.id"], name="fk_chunks_version_id", ondelete="CASCADE"
        ),
        ForeignKey(["passage_id"], ["passages.id"], name="fk_chunks_passage_id"),
        sqlite_with_rowid=False,
    )
    op.execute("INSERT INTO chunks SELECT * FROM places")
    op.drop_table("places")
    op.create_index("ix_chunks_passage_id", "chunks", ["passage_id"])
