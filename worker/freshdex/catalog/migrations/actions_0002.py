"""The record of what was done from the inspector."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def add_table_of_actions() -> None:
    op.create_table(
        "actions",
        Column("id", ID, nullable=False),
        Column("at", sa.Double, nullable=False),
        Column("actor", sa.Text, nullable=False),
        Column("deed", sa.Text, nullable=False),
        Column("source", sa.Text),
        Column("subject", sa.Text),
        Column("run_id", ID),
        sa.PrimaryKeyConstraint("id", name="pk_actions"),
    )
