"""The types of the reports. Their keys are the JSON keys that the commands print."""

from typing import NotRequired, TypedDict

from freshdex.catalog.crawling.skips import Skip
from freshdex.catalog.states import Outcome, State
from freshdex.labels import Labels
from freshdex.operations.admin.webhooks import WebhookStatus
from freshdex.operations.status.url_counts import Counts
from freshdex.reasons import Reason
from freshdex.results import Change


class Problem(TypedDict):
    url: str
    outcome: Outcome
    reason: Reason | None  # None if the page was not finished
    detail: str | None
    held: bool
    source: str


class SiteGenerator(TypedDict):
    """The generator that was found for a folder or a repository."""

    source: str
    tree: str
    generator: str
    config: str
    base_url: str | None  # None if the pages are cited by their files
    taken: str | None  # another source's page, if that is why
    pages: int


class RunReport(TypedDict):
    pages: dict[Outcome, int]
    chunks: dict[str, int]  # how many were embedded, reused and retired
    tokens_embedded: int
    incomplete: int  # its indexed pages with content that could not be read
    incomplete_urls: list[str]  # the first of them
    problems: list[Problem]
    skipped: list[Skip]
    generators: list[SiteGenerator]
    changes: list[Change]


class Hold(TypedDict):
    source: str
    reason: Reason
    ground: str
    pages: int
    example: str
    why: str


class UnreadTree(TypedDict):
    source: str
    tree: str
    why: str


class VolatileText(TypedDict):
    source: str
    selector: str | None
    pages: int
    example: str
    text: str


class Process(TypedDict):
    machine: str
    pid: int
    role: str
    queues: list[str]
    busy_seconds: float | None


class SlowHost(TypedDict):
    host: str
    seconds: float
    failures: int


class Services(TypedDict):
    """The part of `status` that covers the whole installation, which no limited caller sees."""

    oldest_due_seconds: float
    holds: list[Hold]
    unread: list[UnreadTree]
    generators: list[SiteGenerator]
    restless: list[VolatileText]
    webhooks: list[WebhookStatus]
    workers: list[Process]
    slowest_hosts: list[SlowHost]
    generations: list[dict[str, str]]


class PageStatus(Counts):
    """The part of `status` that counts the URLs of the caller's sources."""

    pending: int
    held_removals: dict[str, int]
    paused_sources: dict[str, str]  # each with why it is paused
    removed_sources: list[str]
    sources: dict[str, Counts]


class Status(Services, PageStatus):
    incomplete_urls: list[str]  # the first of them
    points: int | None  # None if the index is away
    index_error: NotRequired[str]


class SourceReport(TypedDict):
    name: str
    from_file: bool
    paused: str | None
    removed: bool
    pages: dict[State, int]
    held_removals: int
    checked_at: str | None
    sitemaps: list[str]
    feeds: list[str]
    crawl: list[str]
    allow: list[str]
    folders: list[str]
    git: list[dict[str, str | None]]
    remotes: list[str]
    base_url: str | None
    push: bool
    labels: dict[str, str]
    document_labels: Labels
    permission: str | None
