"""Documents' groups: those that their senders stated, and those that are in force.

A set of groups is stored once, in `group_sets`, and other rows hold its key. No key means no
restriction. The empty set has a key too: only a caller who is in all groups sees such a page.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from freshdex.catalog.content.blobs import digest
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.prepared import Prepared
from freshdex.catalog.db.schema import (
    captures,
    group_sets,
    pages,
    publications,
    stated_groups,
    versions,
)

Key = str | None
_KEY_CHARACTERS = 32


class Statement(NamedTuple):
    """The groups that a page's sender last stated. Only a page that ever had groups has one."""

    key: Key
    at: float


def key_of(names: Collection[str]) -> str:
    return digest(json.dumps(sorted(names)))[:_KEY_CHARACTERS]


def store(tx: Tx, names: Collection[str]) -> str:
    """Store a set of groups, and return its key."""
    key = key_of(names)
    tx.insert_new(group_sets, [{"key": key, "name": name} for name in sorted(names)])
    return key


def names_of(tx: Tx, keys: Iterable[Key]) -> dict[str, set[str]]:
    """Return the names in each of these sets."""
    found: dict[str, set[str]] = {key: set() for key in keys if key}
    for name, key in tx.rows_among(sa.select(group_sets), group_sets.c.key, found):
        found[key].add(name)
    return found


def intersection(tx: Tx, a: Key, b: Key) -> Key:
    """Return the key of the groups that are in both sets."""
    if a is None or b is None or a == b:
        return a or b
    names = names_of(tx, [a, b])
    return store(tx, names[a] & names[b])


def reaches_beyond(tx: Tx, a: Key, b: Key) -> bool:
    """Return whether somebody may be let in by the set `a`, and not by `b`."""
    if a is None or b is None or a == b:
        return a is None and b is not None
    names = names_of(tx, [a, b])
    return not names[a] <= names[b]


def statement(tx: Tx, page_id: int) -> Statement | None:
    row = _STATEMENT.first(tx, page=page_id)
    return Statement(*row) if row else None


_STATEMENT = Prepared(
    sa.select(*stated_groups.c["groups_key", "at"]).where(
        stated_groups.c.page_id == sa.bindparam("page")
    )
)


def save_statement(tx: Tx, page_id: int, stated: Statement) -> None:
    tx.upsert(stated_groups, page_id=page_id, groups_key=stated.key, at=stated.at)


def stated_of(tx: Tx, page_ids: Iterable[int]) -> dict[int, frozenset[str]]:
    """Return the groups that were last stated for these pages, leaving out those with none."""
    query = sa.select(*stated_groups.c["page_id", "groups_key"])
    keys: Mapping[int, Key] = dict(tx.rows_among(query, stated_groups.c.page_id, page_ids))
    names = names_of(tx, keys.values())
    return {page_id: frozenset(names[key]) for page_id, key in keys.items() if key}


def any_stated(tx: Tx) -> bool:
    """Return whether any page has ever had groups."""
    return _ANY.first(tx) is not None


_ANY = Prepared(sa.select(stated_groups.c.page_id).limit(1))


def put_in_force(tx: Tx, page_id: int, key: Key) -> None:
    tx.run(sa.update(pages).where(pages.c.id == page_id).values(groups_key=key))


def seal(tx: Tx, page_id: int, key: Key, *, but_capture: int | None) -> None:
    """Limit a page's stored texts to these groups for good. An earlier limit stays."""
    for table, capture_id in (captures, captures.c.id), (versions, versions.c.capture_id):
        unsealed = table.c.page_id == page_id, table.c.groups_key.is_(None)
        earlier = capture_id.is_distinct_from(but_capture) if but_capture else sa.true()
        tx.run(sa.update(table).where(*unsealed, earlier).values(groups_key=key))


def seal_like_capture(tx: Tx, page_id: int, capture_id: int) -> None:
    """Give a page's wanted versions the limit of the capture that they were made from."""
    wanted = sa.select(publications.c.wanted_id).where(publications.c.page_id == page_id)
    key = tx.value(sa.select(captures.c.groups_key).where(captures.c.id == capture_id))
    tx.run(sa.update(versions).where(versions.c.id.in_(wanted)).values(groups_key=key))
