"""The first format."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column
from sqlalchemy import ForeignKeyConstraint as ForeignKey
from sqlalchemy import PrimaryKeyConstraint as PrimaryKey
from sqlalchemy import UniqueConstraint as Unique

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
WORD = sa.String(40)


def upgrade() -> None:
    op.create_table(
        "bodies",
        Column("hash", sa.Text, nullable=False),
        Column("compressed", sa.LargeBinary, nullable=False),
        PrimaryKey("hash", name="pk_bodies"),
    )
    op.create_table(
        "counters",
        Column("name", sa.Text, nullable=False),
        Column("labels", sa.Text, nullable=False),
        Column("value", sa.Double, nullable=False),
        PrimaryKey("name", "labels", name="pk_counters"),
    )
    op.create_table(
        "generations",
        Column("id", ID, nullable=False),
        Column("role", WORD, nullable=False),
        Column("alias", sa.Text, nullable=False),
        Column("collection", sa.Text, nullable=False),
        Column("on_server", sa.Boolean, nullable=False),
        Column("embed_settings", sa.Text, nullable=False),
        Column("fingerprint", sa.Text, nullable=False),
        Column("vector_name", sa.Text, nullable=False),
        Column("dimension", sa.Integer, nullable=False),
        PrimaryKey("id", name="pk_generations"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "hosts",
        Column("id", ID, nullable=False),
        Column("name", sa.Text, nullable=False),
        Column("due_at", sa.Double),
        Column("last_request_at", sa.Double, nullable=False),
        Column("interval", sa.Double, nullable=False),
        Column("crawl_delay", sa.Double, nullable=False),
        Column("paused_until", sa.Double, nullable=False),
        Column("failures", sa.Integer, nullable=False),
        Column("latency", sa.Double, nullable=False),
        PrimaryKey("id", name="pk_hosts"),
        Unique("name", name="uq_hosts_name"),
    )
    op.create_index("ix_hosts_due_at", "hosts", ["due_at"])
    op.create_table(
        "installation",
        Column("uuid", sa.Text, nullable=False),
        PrimaryKey("uuid", name="pk_installation"),
    )
    op.create_table(
        "processes",
        Column("machine", sa.Text, nullable=False),
        Column("pid", sa.Integer, autoincrement=False, nullable=False),
        Column("role", sa.Text, nullable=False),
        Column("queues", sa.JSON, nullable=False),
        Column("seen_at", sa.Double, nullable=False),
        Column("active_at", sa.Double, nullable=False),
        Column("busy_since", sa.Double),
        PrimaryKey("machine", "pid", name="pk_processes"),
    )
    op.create_table(
        "robots",
        Column("origin", sa.Text, nullable=False),
        Column("body", sa.LargeBinary, nullable=False),
        Column("reason", WORD),
        Column("detail", sa.Text),
        Column("expires_at", sa.Double, nullable=False),
        Column("busy_until", sa.Double, nullable=False),
        Column("next_url", sa.Text),
        Column("tries", sa.Integer, nullable=False),
        PrimaryKey("origin", name="pk_robots"),
    )
    op.create_table(
        "runs",
        Column("id", ID, nullable=False),
        Column("started_at", sa.Double, nullable=False),
        PrimaryKey("id", name="pk_runs"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sources",
        Column("id", ID, nullable=False),
        Column("name", sa.Text, nullable=False),
        Column("definition", sa.Text, nullable=False),
        Column("fetch_settings", sa.Text, nullable=False),
        Column("from_file", sa.Boolean, nullable=False),
        Column("scoped", sa.Boolean, nullable=False),
        Column("paused", sa.Text),
        PrimaryKey("id", name="pk_sources"),
        Unique("name", name="uq_sources_name"),
    )
    op.create_index("ix_sources_scoped", "sources", ["scoped"])
    op.create_table(
        "texts",
        Column("hash", sa.Text, nullable=False),
        Column("compressed", sa.LargeBinary, nullable=False),
        PrimaryKey("hash", name="pk_texts"),
    )
    op.create_table(
        "vectors",
        Column("key", sa.Text, nullable=False),
        Column("floats", sa.LargeBinary, nullable=False),
        Column("created_at", sa.Double, nullable=False),
        PrimaryKey("key", name="pk_vectors"),
    )
    op.create_table(
        "pages",
        Column("id", ID, nullable=False),
        Column("url", sa.Text, nullable=False),
        Column("kind", WORD, nullable=False),
        Column("source_id", ID, nullable=False),
        Column("host_id", ID, nullable=False),
        Column("created_at", sa.Double, nullable=False),
        Column("named", sa.Boolean, nullable=False),
        Column("found_by", ID),
        Column("listed", sa.Boolean, nullable=False),
        Column("listed_at", sa.Double),
        Column("depth", sa.Integer),
        Column("chain", sa.Integer, nullable=False),
        Column("state", WORD, nullable=False),
        Column("reason", WORD),
        Column("detail", sa.Text),
        Column("step", WORD, nullable=False),
        Column("due_at", sa.Double),
        Column("lease", sa.Text),
        Column("attempts", sa.Integer, nullable=False),
        Column("requested", sa.BigInteger, nullable=False),
        Column("served", sa.BigInteger, nullable=False),
        Column("hops", sa.JSON(none_as_null=True)),
        Column("render", sa.Boolean, nullable=False),
        Column("candidate_id", ID),
        Column("capture_id", ID),
        Column("recipe_hash", sa.Text),
        Column("embedding", sa.Text),
        Column("content_hash", sa.Text),
        Column("alias_key", sa.Text),
        Column("alias_of", ID),
        Column("revision", sa.BigInteger, nullable=False),
        Column("checked_at", sa.Double),
        Column("changed_at", sa.Double),
        Column("check_at", sa.Double),
        Column("watched", sa.Double, nullable=False),
        Column("changes", sa.Double, nullable=False),
        Column("failures", sa.Integer, nullable=False),
        Column("missing_since", sa.Double),
        Column("held", sa.Boolean, nullable=False),
        Column("expires_at", sa.Double),
        ForeignKey(["host_id"], ["hosts.id"], name="fk_pages_host_id"),
        ForeignKey(["source_id"], ["sources.id"], name="fk_pages_source_id"),
        PrimaryKey("id", name="pk_pages"),
        Unique("url", name="uq_pages_url"),
    )
    op.create_index("ix_pages_alias_key", "pages", ["alias_key"])
    op.create_index("ix_pages_alias_of", "pages", ["alias_of"])
    op.create_index("ix_pages_embedding", "pages", ["embedding"])
    op.create_index("ix_pages_expires_at", "pages", ["expires_at"])
    op.create_index("ix_pages_found_by", "pages", ["found_by"])
    op.create_index("ix_pages_host_id_step_due_at", "pages", ["host_id", "step", "due_at"])
    op.create_index("ix_pages_source_id_state_reason", "pages", ["source_id", "state", "reason"])
    op.create_index("ix_pages_step_due_at", "pages", ["step", "due_at"])
    op.create_table(
        "recipes",
        Column("source_id", ID, nullable=False),
        Column("generation_id", ID, nullable=False),
        Column("clean_settings", sa.Text, nullable=False),
        Column("chunk_settings", sa.Text, nullable=False),
        ForeignKey(
            ["generation_id"],
            ["generations.id"],
            name="fk_recipes_generation_id",
            ondelete="CASCADE",
        ),
        ForeignKey(["source_id"], ["sources.id"], name="fk_recipes_source_id", ondelete="CASCADE"),
        PrimaryKey("source_id", "generation_id", name="pk_recipes"),
    )
    op.create_table(
        "slots",
        Column("host_id", ID, nullable=False),
        Column("token", sa.Text, nullable=False),
        Column("expires_at", sa.Double, nullable=False),
        ForeignKey(["host_id"], ["hosts.id"], name="fk_slots_host_id", ondelete="CASCADE"),
        PrimaryKey("host_id", "token", name="pk_slots"),
    )
    op.create_table(
        "captures",
        Column("id", ID, nullable=False),
        Column("page_id", ID, nullable=False),
        Column("body_hash", sa.Text, nullable=False),
        Column("final_url", sa.Text, nullable=False),
        Column("content_type", sa.Text, nullable=False),
        Column("etag", sa.Text),
        Column("last_modified", sa.Text),
        Column("fetched_at", sa.Double, nullable=False),
        ForeignKey(["body_hash"], ["bodies.hash"], name="fk_captures_body_hash"),
        ForeignKey(["page_id"], ["pages.id"], name="fk_captures_page_id", ondelete="CASCADE"),
        PrimaryKey("id", name="pk_captures"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_captures_body_hash", "captures", ["body_hash"])
    op.create_index("ix_captures_page_id", "captures", ["page_id"])
    op.create_table(
        "events",
        Column("id", ID, nullable=False),
        Column("page_id", ID, nullable=False),
        Column("at", sa.Double, nullable=False),
        Column("outcome", WORD, nullable=False),
        Column("reason", WORD),
        Column("detail", sa.Text),
        ForeignKey(["page_id"], ["pages.id"], name="fk_events_page_id", ondelete="CASCADE"),
        PrimaryKey("id", name="pk_events"),
    )
    op.create_index("ix_events_page_id", "events", ["page_id"])
    op.create_table(
        "intents",
        Column("id", ID, nullable=False),
        Column("page_id", ID, nullable=False),
        Column("generation_id", ID, nullable=False),
        Column("created_at", sa.Double, nullable=False),
        Column("due_at", sa.Double, nullable=False),
        ForeignKey(
            ["generation_id"],
            ["generations.id"],
            name="fk_intents_generation_id",
            ondelete="CASCADE",
        ),
        ForeignKey(["page_id"], ["pages.id"], name="fk_intents_page_id", ondelete="CASCADE"),
        PrimaryKey("id", name="pk_intents"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_intents_due_at", "intents", ["due_at"])
    op.create_index("ix_intents_page_id", "intents", ["page_id"])
    op.create_table(
        "run_pages",
        Column("run_id", ID, nullable=False),
        Column("page_id", ID, nullable=False),
        Column("ticket", sa.BigInteger, nullable=False),
        Column("follows", sa.Boolean, nullable=False),
        Column("done", sa.Boolean, nullable=False),
        Column("outcome", WORD),
        Column("chunks", sa.BigInteger, nullable=False),
        Column("embedded", sa.BigInteger, nullable=False),
        Column("retired", sa.BigInteger, nullable=False),
        Column("tokens", sa.BigInteger, nullable=False),
        ForeignKey(["page_id"], ["pages.id"], name="fk_run_pages_page_id", ondelete="CASCADE"),
        ForeignKey(["run_id"], ["runs.id"], name="fk_run_pages_run_id", ondelete="CASCADE"),
        PrimaryKey("run_id", "page_id", name="pk_run_pages"),
    )
    op.create_index("ix_run_pages_page_id", "run_pages", ["page_id"])
    op.create_index("ix_run_pages_run_id_done", "run_pages", ["run_id", "done"])
    op.create_table(
        "skips",
        Column("page_id", ID, nullable=False),
        Column("reason", WORD, nullable=False),
        Column("total", sa.Integer, nullable=False),
        Column("example", sa.Text, nullable=False),
        ForeignKey(["page_id"], ["pages.id"], name="fk_skips_page_id", ondelete="CASCADE"),
        PrimaryKey("page_id", "reason", name="pk_skips"),
    )
    op.create_table(
        "versions",
        Column("id", ID, nullable=False),
        Column("page_id", ID, nullable=False),
        Column("revision", sa.BigInteger, nullable=False),
        Column("version", sa.Text, nullable=False),
        Column("content_hash", sa.Text),
        Column("capture_id", ID),
        Column("fingerprint", sa.Text, nullable=False),
        Column("payload", sa.JSON, nullable=False),
        Column("chunk_count", sa.Integer, nullable=False),
        Column("created_at", sa.Double, nullable=False),
        ForeignKey(
            ["capture_id"], ["captures.id"], name="fk_versions_capture_id", ondelete="SET NULL"
        ),
        ForeignKey(["content_hash"], ["texts.hash"], name="fk_versions_content_hash"),
        ForeignKey(["page_id"], ["pages.id"], name="fk_versions_page_id", ondelete="CASCADE"),
        PrimaryKey("id", name="pk_versions"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_versions_capture_id", "versions", ["capture_id"])
    op.create_index("ix_versions_content_hash", "versions", ["content_hash"])
    op.create_index("ix_versions_page_id", "versions", ["page_id"])
    op.create_table(
        "chunks",
        Column("id", sa.Text, nullable=False),
        Column("version_id", ID, nullable=False),
        Column("position", sa.Integer, nullable=False),
        Column("document", sa.Text, nullable=False),
        Column("context", sa.Text, nullable=False),
        Column("vector_key", sa.Text, nullable=False),
        Column("payload", sa.JSON, nullable=False),
        Column("parent_start", sa.Integer),
        Column("parent_end", sa.Integer),
        ForeignKey(
            ["version_id"], ["versions.id"], name="fk_chunks_version_id", ondelete="CASCADE"
        ),
        PrimaryKey("id", name="pk_chunks"),
    )
    op.create_index("ix_chunks_vector_key", "chunks", ["vector_key"])
    op.create_index("ix_chunks_version_id", "chunks", ["version_id"])
    op.create_table(
        "publications",
        Column("page_id", ID, nullable=False),
        Column("generation_id", ID, nullable=False),
        Column("wanted_id", ID),
        Column("published_id", ID),
        Column("published_revision", sa.BigInteger, nullable=False),
        Column("unwritten", sa.Boolean, nullable=False),
        ForeignKey(
            ["generation_id"],
            ["generations.id"],
            name="fk_publications_generation_id",
            ondelete="CASCADE",
        ),
        ForeignKey(["page_id"], ["pages.id"], name="fk_publications_page_id", ondelete="CASCADE"),
        ForeignKey(
            ["published_id"],
            ["versions.id"],
            name="fk_publications_published_id",
            ondelete="SET NULL",
        ),
        ForeignKey(
            ["wanted_id"], ["versions.id"], name="fk_publications_wanted_id", ondelete="SET NULL"
        ),
        PrimaryKey("page_id", "generation_id", name="pk_publications"),
    )
    op.create_index("ix_publications_published_id", "publications", ["published_id"])
    op.create_index("ix_publications_wanted_id", "publications", ["wanted_id"])
