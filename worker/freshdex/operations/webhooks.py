"""Recording the webhooks of the settings, and reporting on them."""

from typing import Any

from freshdex import log
from freshdex.catalog import feed, sources, webhooks
from freshdex.catalog.database import Tx
from freshdex.lifecycle.identity import rfc3339
from freshdex.runtime import Runtime
from freshdex.suggestions import closest


def declare(runtime: Runtime) -> None:
    settings = runtime.settings
    if not (settings.file or settings.webhooks):
        return
    with runtime.catalog.write() as tx:
        webhooks.declare(tx, str(settings.file or ""), settings.webhooks)
        known = {*sources.names(tx).values(), *(source.name for source in settings.sources)}
    # No error, since the command that is running may be about to add that source.
    for name in {name for webhook in settings.webhooks for name in webhook.sources} - known:
        log.warning("a webhook names no source", name=name, did_you_mean=closest(name, known))


def report(tx: Tx) -> list[dict[str, Any]]:
    return [
        {
            "url": delivery.url,
            "waiting": feed.count_after(tx, delivery.delivered, delivery.sources),
            "failures": delivery.failures,
            "error": delivery.error,
            "retry_at": rfc3339(max(delivery.retry_at, tx.now)) if delivery.failures else None,
        }
        for delivery in webhooks.every(tx)
    ]
