"""Cut a part out of an included file, and fit it into its page."""

import re
import textwrap
from collections.abc import Iterable

from freshdex.clean.writer import backticks

Range = tuple[int | None, int | None]  # the first line and the last, from 1; None for the end


def lines_in(text: str, ranges: Iterable[Range]) -> str:
    lines = text.removesuffix("\n").split("\n")
    wanted = dict.fromkeys(ranges)  # a range that is asked for again adds nothing
    return "\n".join(
        line for first, last in wanted for line in lines[max(first or 1, 1) - 1 : last]
    )


def ranges_of(written: str) -> list[Range] | None:
    """Parse line numbers such as `1,4-6,9-`. Return None if they are no such thing."""
    ranges: list[Range] = []
    for part in written.replace(" ", "").split(",")[:100]:
        if not (part and (found := re.fullmatch(r"(\d{0,9})(?:(-)(\d{0,9}))?", part))):
            return None
        first, last = int(found[1] or 1), found[3] if found[2] else found[1]
        ranges.append((first, int(last) if last else None))
    return ranges


def region(text: str, start: str, end: str, *, markers: str | None = None) -> str | None:
    """Return the lines between those that match two patterns, or None if none matches `start`.

    With no `end` it runs to the last line. Lines that match `markers` are left out.
    """
    kept: list[str] | None = None
    for line in text.removesuffix("\n").split("\n"):
        if kept is None:
            kept = [] if re.search(start, line) else None
        elif re.search(end, line):
            break
        elif not (markers and re.search(markers, line)):
            kept.append(line)
    return None if kept is None else "\n".join(kept)


def indented(text: str, prefix: str) -> str:
    """Put a prefix before each line but the first, whose place in the page has it already."""
    return textwrap.indent(text, prefix, lambda _: True).removeprefix(prefix)


def fenced(code: str, language: str = "", title: str = "") -> str:
    """Return a Markdown block of code, which nothing in the code can close."""
    fence, label = backticks(code, 3), title.replace('"', "").replace("`", "")
    info = f'{language or "text"} title="{label}"' if label else language
    return "\n".join([fence + info, code.strip("\n"), fence])


def margin_of(tag: re.Match[str]) -> str:
    """Return the indentation before a tag, or nothing if words come before it on its line."""
    before = tag.string[max(tag.start() - 200, 0) : tag.start()].rpartition("\n")[2]
    return "" if before.strip(" \t>") else before
