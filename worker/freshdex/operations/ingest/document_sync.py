"""The catalog's side of a sync, which is named by its source and the time at which it began.

Each offered document is marked with that time, and those left unmarked at the end are losses for
the review. So neither side keeps a list, and a sync that stops half-way leaves nothing to clean up.
"""

from collections.abc import Sequence

from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.sources import pushed
from freshdex.catalog.sources.sources import StoredSource
from freshdex.errors import Forbidden, UsageError
from freshdex.lifecycle import delivery
from freshdex.operations.ingest import push_sources
from freshdex.operations.ingest.offers import Batch, given_twice, identity
from freshdex.pushes import Offer, Receipt, Sync
from freshdex.runtime import Runtime


def start(runtime: Runtime, source: str) -> Sync:
    with runtime.catalog.read() as tx:
        return Sync(source, tx.now, push_sources.named(tx, source).fetch.max_bytes)


def offer(runtime: Runtime, name: str, started_at: float, offers: Sequence[Offer]) -> list[Receipt]:
    """Take these offers in one transaction, and return a receipt for each, in their order."""
    receipts: dict[int, Receipt] = {}
    firsts: dict[str, int] = {}
    identified: dict[int, Offer] = {}
    for position, each in enumerate(offers):
        try:
            url = identity(each.url)
        except UsageError as error:
            receipts[position] = Receipt(each.url, "failed", f"{error}.")
        else:
            identified[position] = each.model_copy(update={"url": url})
            if identified[firsts.setdefault(url, position)] != identified[position]:
                receipts[position] = Receipt(url, "failed", str(given_twice()))
            elif firsts[url] != position:
                receipts[position] = Receipt(url, "repeated")

    def take(tx: Tx) -> dict[int, Receipt]:
        distinct = [identified[position] for position in firsts.values()]
        results = Batch(tx, distinct, _source(tx, name, started_at), started_at).take()
        return {
            position: result if isinstance(result, Receipt) else Receipt(url, "failed", str(result))
            for (url, position), result in zip(firsts.items(), results, strict=True)
        }

    receipts |= runtime.catalog.write_retrying(take)
    return [receipts[position] for position in range(len(offers))]


def finish(runtime: Runtime, name: str, started_at: float) -> list[str]:
    """Send the documents that the sync did not have to the review, and return their URLs."""

    # In one transaction, or the review could allow the first of too many losses.
    def mark(tx: Tx) -> list[str]:
        source = _source(tx, name, started_at)
        if source.paused:
            done = "Only changes of groups have taken effect."
            raise Forbidden(f"{push_sources.paused_message(source)} {done}")
        left_out = pushed.mark_left_out(tx, source.id, started_at)
        for batch in batches(left_out):
            delivery.announce(tx, batch, None)
        return list(left_out.values())

    return runtime.catalog.write_retrying(mark)


def _source(tx: Tx, name: str, started_at: float) -> StoredSource:
    source = push_sources.named(tx, name)
    if not 0 < started_at <= tx.now:
        raise UsageError("`started_at` is not the time at which a sync began. Start a new sync.")
    return source
