"""Losses under review, restless pages, and what is learned about a site's addresses."""

import json
import re

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column
from sqlalchemy import ForeignKeyConstraint as ForeignKey
from sqlalchemy import PrimaryKeyConstraint as PrimaryKey

from freshdex.catalog.migrations.actions_0002 import add_table_of_actions
from freshdex.catalog.migrations.readers_0002 import add_tables_for_readers
from freshdex.catalog.migrations.secrets_0002 import hide_secrets
from freshdex.catalog.migrations.statistics_0002 import inform_planner
from freshdex.catalog.migrations.storage_0002 import store_less

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
WORD = sa.String(40)


def upgrade() -> None:
    _add_tables()
    _add_columns()
    _add_deliveries()
    _add_enrichments()
    op.execute(
        "INSERT INTO losses "
        "(page_id, reason, standing, seen_at, serious, vouched, confirmed, ground) "
        "SELECT id, coalesce(reason, 'not_found'), 'open', coalesce(missing_since, created_at), "
        "TRUE, 0, FALSE, CASE WHEN held THEN 'too_many' END "
        "FROM pages WHERE held OR step = 'review'"
    )
    op.execute(
        "UPDATE publications SET published_at = "
        "(SELECT created_at FROM versions WHERE versions.id = published_id)"
    )
    op.execute(
        "UPDATE pages SET assigned = TRUE WHERE named AND kind = 'page' "
        "AND source_id IN (SELECT id FROM sources WHERE NOT scoped)"
    )
    _keep_scopes()
    op.drop_index("ix_sources_scoped")
    op.execute("ALTER TABLE sources DROP COLUMN scoped")
    _keep_prompts()
    add_tables_for_readers()
    add_table_of_actions()
    store_less()
    inform_planner()
    hide_secrets(op.get_bind())
    # Each page is downloaded at its next check, since what was stored may be a meta refresh.
    op.execute("UPDATE captures SET etag = NULL, last_modified = NULL")


def _keep_scopes() -> None:
    """No start of a crawl that is stored may turn out to be a folder, and narrow its scope."""
    sources = sa.table("sources", sa.column("id"), sa.column("folders", sa.JSON))
    scopes = sa.table("scopes", sa.column("folder"), sa.column("source_id"))
    for key, definition in (
        op.get_bind().execute(sa.text("SELECT id, definition FROM sources")).all()
    ):
        spec = json.loads(definition)
        starts = dict.fromkeys(spec.get("crawl", ()), False)
        for folder in {
            url.partition("?")[0].rpartition("/")[0] for url in spec.get("allow") or starts
        }:
            op.execute(scopes.insert().values(folder=f"{folder}/", source_id=key))
        op.execute(sources.update().where(sources.c.id == key).values(folders=starts))


def _keep_prompts() -> None:
    """These families had no prompts on a server, and a collection must go on as it was built."""
    generations = sa.table("generations", sa.column("id"), sa.column("embed_settings"))
    for key, stored in op.get_bind().execute(sa.select(generations)).all():
        embed = json.loads(stored)
        name = embed["model"].rpartition("/")[2].lower()
        if embed.get("url") and re.match(
            "qwen3-embedding|embeddinggemma|(snowflake-)?arctic-embed", name
        ):
            embed |= {
                prompt: embed.get(prompt) or "" for prompt in ("query_prompt", "passage_prompt")
            }
            own = generations.update().where(generations.c.id == key)
            op.execute(own.values(embed_settings=json.dumps(embed)))


def _add_tables() -> None:
    op.create_table(
        "losses",
        Column("id", ID, nullable=False),
        Column("page_id", ID, nullable=False),
        Column("reason", WORD, nullable=False),
        Column("standing", WORD, nullable=False),
        Column("seen_at", sa.Double, nullable=False),
        Column("serious", sa.Boolean),
        Column("was", sa.Text),
        Column("became", sa.Text),
        Column("lost_hash", sa.Text),
        Column("capture_id", ID),
        Column("witnesses", sa.JSON),
        Column("called_at", sa.Double),
        Column("vouched", sa.Integer, nullable=False),
        Column("confirmed", sa.Boolean, nullable=False),
        Column("ground", WORD),
        PrimaryKey("id", name="pk_losses"),
        ForeignKey(["page_id"], ["pages.id"], name="fk_losses_page_id", ondelete="CASCADE"),
    )
    for columns in (["page_id"], ["became"], ["capture_id"], ["standing", "seen_at"]):
        op.create_index(f"ix_losses_{'_'.join(columns)}", "losses", columns)
    op.create_table(
        "restless",
        Column("page_id", ID, nullable=False),
        Column("watch", sa.JSON, nullable=False),
        Column("text", sa.Text),
        Column("selector", sa.Text),
        PrimaryKey("page_id", name="pk_restless"),
        ForeignKey(["page_id"], ["pages.id"], name="fk_restless_page_id", ondelete="CASCADE"),
    )
    op.create_index("ix_restless_text", "restless", ["text"])
    op.create_table(
        "scopes",
        Column("folder", sa.Text, nullable=False),
        Column("source_id", ID, nullable=False),
        PrimaryKey("folder", "source_id", name="pk_scopes"),
        ForeignKey(["source_id"], ["sources.id"], name="fk_scopes_source_id", ondelete="CASCADE"),
    )
    op.create_index("ix_scopes_source_id", "scopes", ["source_id"])
    op.create_table(
        "session_parameters",
        Column("host", sa.Text, nullable=False),
        Column("name", sa.Text, nullable=False),
        PrimaryKey("host", "name", name="pk_session_parameters"),
    )


def _add_deliveries() -> None:
    op.add_column("pages", Column("channel", WORD))
    op.add_column("captures", Column("git_commit", sa.Text))
    op.add_column("captures", Column("file_url", sa.Text))
    op.create_table(
        "deliveries",
        Column("page_id", ID, nullable=False),
        Column("capture_id", ID),
        Column("stamp", sa.Text),
        Column("reason", WORD),
        Column("detail", sa.Text),
        PrimaryKey("page_id", name="pk_deliveries"),
        ForeignKey(["page_id"], ["pages.id"], name="fk_deliveries_page_id", ondelete="CASCADE"),
        ForeignKey(
            ["capture_id"], ["captures.id"], name="fk_deliveries_capture_id", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_deliveries_capture_id", "deliveries", ["capture_id"])
    op.create_table(
        "trees",
        Column("page_id", ID, nullable=False),
        Column("machine", sa.Text, nullable=False),
        Column("read_at", sa.Double, nullable=False),
        Column("git_commit", sa.Text),
        PrimaryKey("page_id", name="pk_trees"),
        ForeignKey(["page_id"], ["pages.id"], name="fk_trees_page_id", ondelete="CASCADE"),
    )


def _add_enrichments() -> None:
    op.create_table(
        "enrichments",
        Column("key", sa.Text, nullable=False),
        Column("page_id", ID, nullable=False),
        Column("text", sa.Text, nullable=False),
        PrimaryKey("key", "page_id", name="pk_enrichments"),
        ForeignKey(["page_id"], ["pages.id"], name="fk_enrichments_page_id", ondelete="CASCADE"),
    )
    op.create_index("ix_enrichments_page_id", "enrichments", ["page_id"])


def _add_columns() -> None:
    op.add_column("sources", Column("declared_in", sa.Text))
    op.add_column("sources", Column("folders", sa.JSON))
    op.add_column("generations", Column("compared_at", sa.Double))
    op.add_column("captures", Column("temporary", sa.Boolean))
    op.add_column("publications", Column("published_at", sa.Double))
    op.create_index(
        "ix_publications_generation_id_published_at",
        "publications",
        ["generation_id", "published_at"],
    )
    op.add_column("pages", Column("gist", sa.Text))
    op.add_column("pages", Column("assigned", sa.Boolean))
    op.add_column("pages", Column("secret_url", sa.Text))
    op.create_index("ix_pages_gist", "pages", ["gist"])
    site = ["source_id", "host_id"]
    for name, columns, where in (
        ("ix_pages_not_pages", ["kind"], sa.text("kind <> 'page'")),
        ("ix_pages_live", [*site, "content_hash"], sa.text("content_hash IS NOT NULL")),
        ("ix_pages_live_and_busy", site, sa.text("content_hash <> '' AND step <> 'rest'")),
    ):
        op.create_index(name, "pages", columns, sqlite_where=where, postgresql_where=where)
