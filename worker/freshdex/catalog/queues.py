"""The work that waits at each step."""

import sqlalchemy as sa

from freshdex.catalog.database import Tx
from freshdex.catalog.schema import pages
from freshdex.catalog.states import Step

column = pages.c


def fetched_and_waiting(tx: Tx, *, up_to: int) -> int:
    return int(tx.value(_FETCHED, limit=up_to))


# In the order of an index, or a planner that expects an early match would read the whole table.
_FETCHED = sa.select(sa.func.count()).select_from(
    sa.select(column.step)
    .where((column.step == Step.PROCESS) | (column.step == Step.INDEX))
    .order_by(column.step)
    .limit(sa.bindparam("limit"))
    .subquery()
)
