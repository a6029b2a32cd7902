"""The errors that both engines give, in the same words."""

from freshdex.errors import OutageError, UsageError
from freshdex.reasons import Reason


def outage(detail: str) -> OutageError:
    return OutageError(Reason.INDEX_UNAVAILABLE, detail)


def absent(name: str) -> OutageError:
    return outage(
        f"Collection {name} is missing or damaged. "
        "`freshdex verify --repair` builds it again from the catalog."
    )


def name_taken(alias: str) -> UsageError:
    return UsageError(
        f"Qdrant has a plain collection named {alias}, and Freshdex needs that name for an alias. "
        "Set FRESHDEX_COLLECTION to another name."
    )
