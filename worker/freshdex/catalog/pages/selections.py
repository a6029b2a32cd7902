"""The pages that a command is to work through, a batch at a time."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import visible_pages
from freshdex.catalog.db import schema
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import pages
from freshdex.catalog.pages.counts import IS_PROBLEM
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.states import Kind, State, Step
from freshdex.reasons import Reason

Where = sa.ColumnElement[bool]
column, publication = schema.pages.c, schema.publications.c

_LIVE = (column.kind == Kind.PAGE) & column.capture_id.is_not(None)
_WANTED = column.reason.is_(None) | column.reason.not_in([Reason.FORGOTTEN, Reason.EXPIRED])


def of_source(tx: Tx, source_id: int) -> list[int]:
    return pages.ids(tx, column.source_id == source_id, column.kind != Kind.PROBE, limit=None)


def live(tx: Tx, source_id: int | None) -> list[Page]:
    in_source = [] if source_id is None else [column.source_id == source_id]
    return pages.find(tx, _LIVE, visible_pages(tx), *in_source)


def live_ids(tx: Tx, source_id: int) -> list[int]:
    return pages.ids(tx, _LIVE, column.source_id == source_id, limit=None)


def in_progress(tx: Tx, source_id: int) -> list[int]:
    """Return the ids of a source's pages that are being processed or indexed."""
    working = column.step.in_([Step.PROCESS, Step.INDEX])
    return pages.ids(tx, working, column.source_id == source_id, limit=None)


def to_sync(tx: Tx, source_id: int, after: int) -> dict[int, str]:
    """Return the next URLs to sync: the named, live and new. Dead links keep their schedule."""
    named = column.named & column.channel.is_(None)
    worth_checking = named | column.capture_id.is_not(None) | (column.state == State.NEW)
    return _urls(tx, source_id, after, worth_checking)


def to_retry(tx: Tx, source_id: int, after: int, reason: Reason | None) -> dict[int, str]:
    return _urls(tx, source_id, after, _has_problem(reason))


def held(tx: Tx, source_id: int, after: int) -> dict[int, str]:
    return _urls(tx, source_id, after, column.held)


def any_to_retry(tx: Tx, source_ids: Collection[int], reason: Reason | None) -> bool:
    in_sources = column.source_id.in_(source_ids)
    return bool(pages.count(tx, in_sources, _checkable(tx), _has_problem(reason), up_to=1))


def forgotten_listings(tx: Tx, source_id: int) -> list[Page]:
    forgotten = column.source_id == source_id, column.reason == Reason.FORGOTTEN
    return [page for page in pages.find(tx, schema.NOT_A_PAGE, *forgotten) if page.kind.is_listing]


def any_with_problem(tx: Tx, source_id: int, reason: Reason | None) -> bool:
    return bool(pages.count(tx, column.source_id == source_id, _has_problem(reason), up_to=1))


def to_rebuild(
    tx: Tx, generation_id: int, source_ids: Collection[int], after: int, limit: int
) -> list[Page]:
    """Return a batch of the live pages that a generation lacks, or that these sources own."""
    needed = _lacking(generation_id) | column.source_id.in_(source_ids)
    return pages.by_ids(tx, pages.ids(tx, _LIVE, needed, after=after, limit=limit))


def missing_from(tx: Tx, generation_id: int, limit: int) -> list[Page]:
    """Return the pages that readers have now, and would lose with this generation."""
    served = column.state == State.INDEXED
    return pages.find(tx, _LIVE, served, _lacking(generation_id), limit=limit)


def count_built(tx: Tx, generation_id: int) -> tuple[int, int]:
    """Count the pages that readers have now: those that a generation has too, and all."""
    served = _LIVE, column.state == State.INDEXED
    return pages.count(tx, *served, ~_lacking(generation_id)), pages.count(tx, *served)


def left_unwritten(tx: Tx, generation_id: int, *, among: Sequence[int] | None = None) -> list[int]:
    """Return the pages that left the index step unwritten during a generation's outage."""
    query = sa.select(column.id).join(schema.publications).where(column.step != Step.INDEX)
    query = query.where(publication.generation_id == generation_id, publication.unwritten)
    return tx.values(query if among is None else query.where(column.id.in_(among)))


def any_not_removed(tx: Tx, page_ids: Sequence[int]) -> bool:
    unwritten = sa.exists().where(publication.page_id == column.id, publication.unwritten)
    present = (column.state != State.REMOVED) | (column.step == Step.INDEX) | unwritten
    return bool(pages.count(tx, column.id.in_(page_ids), present, up_to=1))


def _has_problem(reason: Reason | None) -> Where:
    any_problem = IS_PROBLEM | (column.reason == Reason.SOURCE_PAUSED)
    return column.reason == reason if reason else any_problem


def _checkable(tx: Tx) -> Where:
    return _WANTED & (column.kind != Kind.TREE) & visible_pages(tx)


def _urls(tx: Tx, source_id: int, after: int, where: Where) -> dict[int, str]:
    """Return the next batch of a source's matching URLs by page id, in the order of the ids."""
    query = sa.select(column.id, column.url).where(column.source_id == source_id, where)
    query = query.where(_checkable(tx))
    return tx.pairs(query.where(column.id > after).order_by(column.id).limit(1000))


def _lacking(generation_id: int) -> Where:
    return ~sa.exists().where(
        publication.page_id == column.id,
        publication.generation_id == generation_id,
        publication.published_id.is_not(None),
        publication.wanted_id.is_not(None),
    )
