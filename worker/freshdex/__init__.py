"""Freshdex keeps a Qdrant collection true to a set of approved sources.

The names in `__all__` are public, and so is `FreshdexRetriever` in `freshdex.langchain` and in
`freshdex.llama_index`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from freshdex.errors import Forbidden, FreshdexError, NotFound, OutageError, UsageError
    from freshdex.library import Dex, Document, connect, open
    from freshdex.results import (
        Answer,
        Change,
        Changes,
        Citation,
        Hit,
        Hits,
        ListedDocument,
        Notice,
        PageText,
        Pushed,
        Quote,
        SourceSummary,
        SyncReport,
    )

__version__ = "0.3.0"
__all__ = [
    "Answer",
    "Change",
    "Changes",
    "Citation",
    "Dex",
    "Document",
    "Forbidden",
    "FreshdexError",
    "Hit",
    "Hits",
    "ListedDocument",
    "NotFound",
    "Notice",
    "OutageError",
    "PageText",
    "Pushed",
    "Quote",
    "SourceSummary",
    "SyncReport",
    "UsageError",
    "connect",
    "open",
]


def __getattr__(name: str) -> object:
    # Every module of the package is imported through this one, so exports load on first use.
    for submodule in ("errors", "results", "library") if name in __all__ else ():
        if found := getattr(import_module(f"freshdex.{submodule}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
