"""Read a live page's text, and find its sections, anchors and definitions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from freshdex.catalog.content import captures, chunks
from freshdex.catalog.content.versions import Version
from freshdex.catalog.db.database import Tx
from freshdex.errors import NotFound
from freshdex.operations.read import history
from freshdex.results import Hit, PageText
from freshdex.runtime import Runtime

# A fenced block is matched only to be passed over, with the comments in it.
_HEADING = re.compile(
    r"^ *(?P<fence>`{3,}+|~{3,}+)(?s:.*?)(?:^ *(?P=fence)[`~]* *$|\Z)"
    r"|^(?P<rank>#{1,6}) (?P<title>.+)",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Section:
    """A heading and the text up to the next heading of the same or a higher level."""

    title: str
    rank: int
    start: int
    end: int


def read(runtime: Runtime, url: str) -> PageText:
    with runtime.catalog.read() as tx:
        version = _live(tx, url)
        text, about = captures.text(tx, str(version.content_hash)), version.payload
    return PageText(about["url"], version.revision, about.get("title"), text, about["collected_at"])


def texts_of(runtime: Runtime, hits: Sequence[Hit]) -> dict[str, str]:
    """Return the texts that the caller's own hits were cut from, by their content hashes."""
    hashes = {hit.metadata["content_hash"] for hit in hits}
    with runtime.catalog.read() as tx:
        return {content_hash: captures.text(tx, content_hash) for content_hash in hashes}


def anchors(runtime: Runtime, url: str) -> dict[str, int]:
    """Map each anchor to the offset in the text at which its first chunk begins."""
    with runtime.catalog.read() as tx:
        places = [chunk.payload for chunk in chunks.of_version(tx, _live(tx, url).id)]
    return {place["anchor"]: place["start_char"] for place in places[::-1] if "anchor" in place}


def sections(text: str) -> list[Section]:
    found = []
    ends = [len(text)] * 7  # by rank
    for heading in reversed([match for match in _HEADING.finditer(text) if match["rank"]]):
        rank = len(heading["rank"])
        found.append(Section(heading["title"], rank, heading.start(), ends[rank]))
        ends[rank:] = [heading.start()] * len(ends[rank:])
    return found[::-1]


def named(outline: Sequence[Section], title: str) -> list[Section]:
    """Return the sections with this title or, if there are none, whose title contains it."""
    wanted = _plain(title)
    containing = [section for section in outline if wanted in _plain(section.title)]
    return [section for section in containing if _plain(section.title) == wanted] or containing


def definition(text: str, term: str) -> int | None:
    """Return the offset of a short paragraph that begins with `term`, as a signature does."""
    line = rf"(?:\A|(?<=\n\n))[`*]*(?:\w+[ .]){{0,3}}{re.escape(term.strip('` '))}(?!\w)"
    found = re.search(rf"{line}[^\n]{{0,200}}(?<![.:!?])$", text, re.MULTILINE)
    return found and found.start()


def _plain(title: str) -> str:
    return " ".join(title.replace("`", "").lstrip("#").casefold().split())


def _live(tx: Tx, url: str) -> Version:
    page = history.page_at(tx, url)
    if version := history.live_or_alias_version(tx, page):
        return version
    why = f"it is {page.state}" + (f" ({page.reason})" if page.reason else "")
    raise NotFound(f"{page.url} has no text in the collection: {why}.")
