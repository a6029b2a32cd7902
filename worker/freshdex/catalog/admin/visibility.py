"""The sources and pages that a transaction's caller may see. Every reader's query applies this."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from freshdex.access import Access
from freshdex.catalog.admin import groups
from freshdex.catalog.admin.groups import Key
from freshdex.catalog.db import schema
from freshdex.catalog.db.database import Tx
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import StoredSource
from freshdex.reasons import Reason

Where = sa.ColumnElement[bool]
page = schema.pages.c


def hides_by_group(tx: Tx) -> bool:
    """Return whether the caller lacks some groups, in a catalog whose documents name any."""
    return not tx.access.in_all_groups and groups.any_stated(tx)


def hides_anything(tx: Tx) -> bool:
    return tx.access.limits_sources or hides_by_group(tx)


def visible_sources(tx: Tx) -> list[StoredSource]:
    named = [schema.sources.c.name.in_(tx.access.sources)] if tx.access.sources else []
    return [each for each in sources.find(tx, *named) if sees(tx, each)]


def visible_pages(tx: Tx) -> Where:
    return in_visible_source(tx) & open_to_caller(tx, page.groups_key)


def in_visible_source(tx: Tx) -> Where:
    if not tx.access.limits_sources:
        return sa.true()
    return page.source_id.in_([source.id for source in visible_sources(tx)])


def open_to_caller(tx: Tx, key: sa.ColumnElement[str]) -> Where:
    """Return the condition that a `groups_key` is unset, or of a set that the caller is in."""
    if tx.access.in_all_groups:
        return sa.true()
    own = schema.group_sets.c.name.in_(tx.access.groups)
    return key.is_(None) | key.in_(sa.select(schema.group_sets.c.key).where(own))


def keys_open_to_caller(tx: Tx, keys: Iterable[Key]) -> Collection[Key]:
    """Apply `open_to_caller` to a few keys, at a cost that does not grow with the catalog."""
    if tx.access.in_all_groups:
        return set(keys)
    own = set(tx.access.groups)
    return {None, *(key for key, names in groups.names_of(tx, keys).items() if names & own)}


def sees(tx: Tx, source: StoredSource) -> bool:
    return tx.access.sees(source.spec.name, source.spec.labels)


def sees_groups(tx: Tx, key: Key) -> bool:
    return key in keys_open_to_caller(tx, [key])


def sees_page(tx: Tx, page_id: int) -> bool:
    if not tx.access.limited:
        return True
    query = sa.select(page.source_id, page.groups_key).where(page.id == page_id)
    source_id, key = tx.run(query).one()
    return sees(tx, sources.get(tx, source_id)) and sees_groups(tx, key)


def sees_all_of(tx: Tx, source: StoredSource) -> bool:
    """Return whether the caller's groups hide none of a source's pages."""
    hidden = sa.exists().where(page.source_id == source.id, ~open_to_caller(tx, page.groups_key))
    return not tx.value(sa.select(hidden))


def without_held_text(access: Access, reason: Reason | None, detail: str | None) -> str | None:
    """Return a check's detail, unless it quotes a text that only an admin may read unpublished."""
    return None if reason == Reason.REPLACED and not access.may_act else detail


def is_hidden_url(tx: Tx, url: sa.ColumnElement[str]) -> Where:
    """Return the condition that a text is the URL of a page which the caller's groups hide."""
    return sa.exists().where(page.url == url, ~open_to_caller(tx, page.groups_key))
