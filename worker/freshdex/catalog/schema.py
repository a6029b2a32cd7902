"""The tables. Times are seconds since 1970 on the database's clock.

A change here needs a migration; a test compares the two.
"""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from freshdex.catalog.states import Ground, Hop, Kind, Outcome, Role, Standing, State, Step
from freshdex.reasons import Reason

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite numbers rows itself only when the key is spelled INTEGER.
Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Time = sa.Double


class _Hops(sa.TypeDecorator[list[Hop]]):
    impl = sa.JSON
    cache_ok = True

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> list[Hop] | None:
        return [Hop(*hop) for hop in value] if value else None


def _id() -> sa.Column[int]:
    return sa.Column("id", Id, primary_key=True)


def _required(name: str, kind: Any, default: Any = None, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, default=default, **options)


def _child_of(table: str, name: str, **options: Any) -> sa.Column[int]:
    parent = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, Id, parent, nullable=False, **options)


def _word(words: type[StrEnum]) -> sa.Enum:
    """Plain text in the database, so that a new word needs no migration."""
    return sa.Enum(words, native_enum=False, length=40, values_callable=lambda e: list(map(str, e)))


def _partial_index(name: str, where: sa.TextClause, *columns: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=where, postgresql_where=where)


installation = sa.Table("installation", metadata, sa.Column("uuid", sa.Text, primary_key=True))

sources = sa.Table(
    "sources",
    metadata,
    _id(),
    _required("name", sa.Text, unique=True),
    _required("definition", sa.Text),
    _required("fetch_settings", sa.Text),
    _required("from_file", sa.Boolean),
    sa.Column("paused", sa.Text),  # why
    sa.Column("declared_in", sa.Text),  # the settings file that last had it
    sa.Column("folders", sa.JSON(none_as_null=True)),  # whether each crawl's start proved one
)

# The folders in which a source has a prefix, so that a URL's owner is found among few.
scopes = sa.Table(
    "scopes",
    metadata,
    sa.Column("folder", sa.Text, primary_key=True),
    _child_of("sources", "source_id", primary_key=True, index=True),
)

generations = sa.Table(
    "generations",
    metadata,
    _id(),
    _required("role", _word(Role)),
    _required("alias", sa.Text),
    _required("collection", sa.Text),
    _required("on_server", sa.Boolean),
    _required("embed_settings", sa.Text),
    _required("fingerprint", sa.Text),
    _required("vector_name", sa.Text),
    _required("dimension", sa.Integer),
    sa.Column("compared_at", Time),  # what was published before this has been seen in Qdrant
    sqlite_autoincrement=True,
)

recipes = sa.Table(
    "recipes",
    metadata,
    _child_of("sources", "source_id", primary_key=True),
    _child_of("generations", "generation_id", primary_key=True),
    _required("clean_settings", sa.Text),
    _required("chunk_settings", sa.Text),
)

hosts = sa.Table(
    "hosts",
    metadata,
    _id(),
    _required("name", sa.Text, unique=True),
    sa.Column("due_at", Time, index=True),  # never later than the host can next be worked on
    _required("last_request_at", Time, 0),
    _required("interval", sa.Double, 0),
    _required("crawl_delay", sa.Double, 0),
    _required("paused_until", Time, 0),
    _required("failures", sa.Integer, 0),  # in a row
    _required("latency", sa.Double, 0),
)

slots = sa.Table(
    "slots",
    metadata,
    _child_of("hosts", "host_id", primary_key=True),
    sa.Column("token", sa.Text, primary_key=True),
    _required("expires_at", Time),
)

robots = sa.Table(
    "robots",
    metadata,
    sa.Column("origin", sa.Text, primary_key=True),
    _required("body", sa.LargeBinary, b""),
    sa.Column("reason", _word(Reason)),
    sa.Column("detail", sa.Text),
    _required("expires_at", Time, 0),
    _required("busy_until", Time, 0),
    sa.Column("next_url", sa.Text),
    _required("tries", sa.Integer, 0),
)

# As text, since a planner uses a partial index only for a query with the very same condition.
LIVE = sa.text("content_hash IS NOT NULL")
NOT_A_PAGE = sa.text("kind <> 'page'")
LIVE_AND_BUSY = sa.text("content_hash IS NOT NULL AND step <> 'rest'")

# `catalog.pages.Page` says what each column means.
pages = sa.Table(
    "pages",
    metadata,
    _id(),
    _required("url", sa.Text, unique=True),
    _required("kind", _word(Kind), Kind.PAGE),
    sa.Column("source_id", Id, sa.ForeignKey("sources.id"), nullable=False),
    sa.Column("host_id", Id, sa.ForeignKey("hosts.id"), nullable=False),
    _required("created_at", Time),
    _required("named", sa.Boolean, False),
    sa.Column("found_by", Id, index=True),
    _required("listed", sa.Boolean, True),
    sa.Column("listed_at", Time),
    sa.Column("depth", sa.Integer),
    _required("chain", sa.Integer, 0),
    _required("state", _word(State), State.NEW),
    sa.Column("reason", _word(Reason)),
    sa.Column("detail", sa.Text),
    _required("step", _word(Step), Step.FETCH),
    sa.Column("due_at", Time),
    sa.Column("lease", sa.Text),
    _required("attempts", sa.Integer, 0),
    _required("requested", sa.BigInteger, 1),
    _required("served", sa.BigInteger, 0),
    sa.Column("hops", _Hops(none_as_null=True)),
    _required("render", sa.Boolean, False),
    sa.Column("candidate_id", Id),
    sa.Column("capture_id", Id),
    sa.Column("recipe_hash", sa.Text),
    sa.Column("embedding", sa.Text, index=True),
    sa.Column("content_hash", sa.Text),
    sa.Column("alias_key", sa.Text, index=True),
    sa.Column("alias_of", Id, index=True),
    _required("revision", sa.BigInteger, 0),
    sa.Column("checked_at", Time),
    sa.Column("changed_at", Time),
    sa.Column("check_at", Time),
    _required("watched", sa.Double, 0),
    _required("changes", sa.Double, 0),
    _required("failures", sa.Integer, 0),
    sa.Column("missing_since", Time),
    _required("held", sa.Boolean, False),
    sa.Column("expires_at", Time, index=True),
    sa.Column("gist", sa.Text, index=True),
    sa.Column("assigned", sa.Boolean),
    sa.Column("secret_url", sa.Text),
    _partial_index("ix_pages_not_pages", NOT_A_PAGE, "kind"),
    _partial_index("ix_pages_live", LIVE, "source_id", "host_id", "content_hash"),
    _partial_index("ix_pages_live_and_busy", LIVE_AND_BUSY, "source_id", "host_id"),
    sa.Index(None, "step", "due_at"),
    sa.Index(None, "host_id", "step", "due_at"),
    sa.Index(None, "source_id", "state", "reason"),
)

# `catalog.losses.Loss` says what each column means.
losses = sa.Table(
    "losses",
    metadata,
    _id(),
    _child_of("pages", "page_id", index=True),
    _required("reason", _word(Reason)),
    _required("standing", _word(Standing), Standing.OPEN),
    _required("seen_at", Time),
    sa.Column("serious", sa.Boolean),
    sa.Column("was", sa.Text),
    sa.Column("became", sa.Text, index=True),
    sa.Column("lost_hash", sa.Text),
    sa.Column("capture_id", Id, index=True),
    sa.Column("witnesses", sa.JSON(none_as_null=True)),
    sa.Column("called_at", Time),
    _required("vouched", sa.Integer, 0),
    _required("confirmed", sa.Boolean, False),
    sa.Column("ground", _word(Ground)),
    sa.Index(None, "standing", "seen_at"),
)

restless = sa.Table(
    "restless",
    metadata,
    _child_of("pages", "page_id", primary_key=True),
    _required("watch", sa.JSON),
    sa.Column("text", sa.Text, index=True),  # unset until the page is proved to be restless
    sa.Column("selector", sa.Text),
)

session_parameters = sa.Table(
    "session_parameters",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
)

skips = sa.Table(
    "skips",
    metadata,
    _child_of("pages", "page_id", primary_key=True),
    sa.Column("reason", _word(Reason), primary_key=True),
    _required("total", sa.Integer),
    _required("example", sa.Text),
)

events = sa.Table(
    "events",
    metadata,
    _id(),
    _child_of("pages", "page_id", index=True),
    _required("at", Time),
    _required("outcome", _word(Outcome)),
    sa.Column("reason", _word(Reason)),
    sa.Column("detail", sa.Text),
)


def _blobs(name: str) -> sa.Table:
    key = sa.Column("hash", sa.Text, primary_key=True)
    return sa.Table(name, metadata, key, _required("compressed", sa.LargeBinary))


bodies = _blobs("bodies")
texts = _blobs("texts")

captures = sa.Table(
    "captures",
    metadata,
    _id(),
    _child_of("pages", "page_id", index=True),
    sa.Column("body_hash", sa.Text, sa.ForeignKey("bodies.hash"), nullable=False, index=True),
    _required("final_url", sa.Text),
    _required("content_type", sa.Text),
    sa.Column("etag", sa.Text),
    sa.Column("last_modified", sa.Text),
    _required("fetched_at", Time),
    sa.Column("temporary", sa.Boolean),  # whether a temporary redirect led to `final_url`
    sqlite_autoincrement=True,
)

versions = sa.Table(
    "versions",
    metadata,
    _id(),
    _child_of("pages", "page_id", index=True),
    _required("revision", sa.BigInteger),
    _required("version", sa.Text),
    # Unset in the empty version that removes a page.
    sa.Column("content_hash", sa.Text, sa.ForeignKey("texts.hash"), index=True),
    sa.Column("capture_id", Id, sa.ForeignKey("captures.id", ondelete="SET NULL"), index=True),
    _required("fingerprint", sa.Text),
    _required("payload", sa.JSON),  # the metadata that all of its points share
    _required("chunk_count", sa.Integer),
    _required("created_at", Time),
    sqlite_autoincrement=True,
)

chunks = sa.Table(
    "chunks",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _child_of("versions", "version_id", index=True),
    _required("position", sa.Integer),
    _required("document", sa.Text),
    _required("context", sa.Text),
    _required("vector_key", sa.Text, index=True),
    _required("payload", sa.JSON),
    sa.Column("parent_start", sa.Integer),
    sa.Column("parent_end", sa.Integer),
)

vectors = sa.Table(
    "vectors",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),  # of the model's fingerprint and the string
    _required("floats", sa.LargeBinary),
    _required("created_at", Time),
)

publications = sa.Table(
    "publications",
    metadata,
    _child_of("pages", "page_id", primary_key=True),
    _child_of("generations", "generation_id", primary_key=True),
    sa.Column("wanted_id", Id, sa.ForeignKey("versions.id", ondelete="SET NULL"), index=True),
    sa.Column("published_id", Id, sa.ForeignKey("versions.id", ondelete="SET NULL"), index=True),
    _required("published_revision", sa.BigInteger, 0),
    _required("unwritten", sa.Boolean),  # the wanted version's points may be missing
    sa.Column("published_at", Time),
    sa.Index(None, "generation_id", "published_at"),
)

intents = sa.Table(
    "intents",
    metadata,
    _id(),
    _child_of("pages", "page_id", index=True),
    _child_of("generations", "generation_id"),
    _required("created_at", Time),
    _required("due_at", Time, index=True),
    sqlite_autoincrement=True,
)

runs = sa.Table("runs", metadata, _id(), _required("started_at", Time), sqlite_autoincrement=True)

run_pages = sa.Table(
    "run_pages",
    metadata,
    _child_of("runs", "run_id", primary_key=True),
    _child_of("pages", "page_id", primary_key=True, index=True),
    _required("ticket", sa.BigInteger),  # the page's request that the run is waiting for
    _required("follows", sa.Boolean),  # whether what the page lists joins the run too
    _required("done", sa.Boolean, False),
    sa.Column("outcome", _word(Outcome)),
    *(_required(name, sa.BigInteger, 0) for name in ("chunks", "embedded", "retired", "tokens")),
    sa.Index(None, "run_id", "done"),
)

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("labels", sa.Text, primary_key=True),
    _required("value", sa.Double),
)

processes = sa.Table(
    "processes",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("pid", sa.Integer, primary_key=True, autoincrement=False),
    _required("role", sa.Text),
    _required("queues", sa.JSON),
    _required("seen_at", Time),
    _required("active_at", Time),
    sa.Column("busy_since", Time),
)
