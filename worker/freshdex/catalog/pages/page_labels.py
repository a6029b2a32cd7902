"""The labels that live documents have of their own, for listing them and checking a filter."""

from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sa

from freshdex.catalog.admin.visibility import visible_pages
from freshdex.catalog.db.database import Tx
from freshdex.catalog.db.schema import page_labels, pages
from freshdex.labels import Labels

MAX_VALUES_LISTED = 50  # of a key in one source: a label may be each document's own id

column = page_labels.c


def replace(tx: Tx, page_id: int, labels: Mapping[str, str]) -> None:
    tx.run(sa.delete(page_labels).where(column.page_id == page_id))
    rows = [{"page_id": page_id, "key": key, "value": value} for key, value in labels.items()]
    tx.insert_new(page_labels, rows)


def is_in_use(tx: Tx, key: str, value: str) -> bool:
    """Return whether a document that the caller may see has this label."""
    query = sa.select(column.page_id).join(pages).where(column.key == key, column.value == value)
    return tx.value(query.where(visible_pages(tx)).limit(1)) is not None


def by_source(tx: Tx) -> dict[int, Labels]:
    """Return, by source id, the first values of each label of the documents the caller may see."""
    grouped = pages.c.source_id, column.key, column.value
    place = sa.func.row_number().over(partition_by=grouped[:2], order_by=column.value)
    query = sa.select(*grouped, place.label("place")).join_from(page_labels, pages)
    values = query.where(visible_pages(tx)).group_by(*grouped).subquery()
    found: dict[int, dict[str, list[str]]] = defaultdict(dict)
    first = sa.select(values).where(values.c.place <= MAX_VALUES_LISTED)
    for source_id, key, value, _ in sorted(map(tuple, tx.run(first))):
        found[source_id].setdefault(key, []).append(value)
    return dict(found)
