"""The words that the catalog uses for what a page is and where it stands."""

from enum import StrEnum


class Kind(StrEnum):
    """Listings are fetched like pages, under the same limits, but are read instead of indexed."""

    PAGE = "page"
    SITEMAP = "sitemap"
    FEED = "feed"


class State(StrEnum):
    NEW = "new"
    INDEXED = "indexed"
    REJECTED = "rejected"
    FAILED = "failed"
    REMOVED = "removed"


class Step(StrEnum):
    """What is to happen to a page next."""

    REST = "rest"  # nothing, until its next scheduled check
    FETCH = "fetch"
    PROCESS = "process"
    INDEX = "index"
    REVIEW = "review"  # it seems to be gone, and the scheduler must decide whether to believe it


class Outcome(StrEnum):
    """How one check of a page ended."""

    INDEXED = "indexed"
    UNCHANGED = "unchanged"
    REJECTED = "rejected"
    FAILED = "failed"
    REMOVED = "removed"


class Role(StrEnum):
    """Of a generation. All three follow edits; readers see only the serving one."""

    SERVING = "serving"
    BUILDING = "building"
    STANDBY = "standby"
