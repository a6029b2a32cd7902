"""Alembic's entry point. It runs inside the transaction that `Catalog` opened."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    version_table="freshdex_format",
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
