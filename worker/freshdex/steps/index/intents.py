"""Recording the intent to write to Qdrant, so that the sweep can mend what a late write does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from freshdex.catalog.publishing import publications
from freshdex.catalog.publishing.generations import Generation
from freshdex.errors import OutageError, PageError
from freshdex.reasons import Reason
from freshdex.runtime import Runtime


@contextmanager
def closing_intents(
    runtime: Runtime, generation: Generation, page_ids: Sequence[int], intents: Sequence[int]
) -> Iterator[None]:
    """Close recorded intents after the write in the block. If that fails, they stay open."""
    try:
        if outage := runtime.generation_outages.of(generation, Reason.INDEX_UNAVAILABLE):
            raise OutageError(outage.reason, outage.detail)
        yield
    except (OutageError, PageError):
        with runtime.catalog.write() as tx:
            publications.absorb_intents(tx, generation.id, page_ids, intents)
        raise
    with runtime.catalog.write(durable=False) as tx:
        publications.close_intents(tx, intents)
