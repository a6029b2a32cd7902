"""Format a page for a model: whole if it is short, and otherwise a section or a part at a time."""

from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from freshdex.agents.quoting import NOTICE, fitting, quoted
from freshdex.errors import UsageError
from freshdex.operations.read import page_text
from freshdex.operations.read.page_text import Section
from freshdex.results import PageText
from freshdex.runtime import Runtime

_TEXT_CHARACTERS = 12_000
_OUTLINE_CHARACTERS = 4_000
_LONGEST_TITLE = 200


def page_for_agent(runtime: Runtime, url: str, section: str | None, start: int | None) -> str:
    page = page_text.read(runtime, url)
    text, outline = page.text, page_text.sections(page.text)
    begin, end, remark = 0, len(text), None
    if (
        section
        and not page_text.named(outline, section)
        and (place := _offset_of(runtime, page, section))
    ):
        begin, end = place, next((each.start for each in outline if each.start > place), end)
    elif section:
        begin, end = _span_of(section, outline, start)
    elif start is None and (anchor := unquote(url.partition("#")[2].partition(":~:")[0])):
        anchors = page_text.anchors(runtime, url)
        if (place := anchors.get(anchor, _heading_like(anchor, outline))) is None:
            remark = _unknown_anchor(anchor, anchors)
        if end > _TEXT_CHARACTERS:
            if place is None:
                raise UsageError(f"{remark}\nLeave the anchor out to read from the top.")
            begin = place
    if start is not None:
        if not 0 <= start < end:
            raise UsageError(f"`start` must be below {end}. Leave it out to read from the top.")
        begin = start
    stop = _end_of_part(text, begin, end)
    parts = [
        f"link: {page.url}\nrevision: {page.revision}\ndate: collected {page.collected_at[:10]}",
        NOTICE,
        quoted(f"({(page.title or 'Untitled')[:_LONGEST_TITLE]})\n{text[begin:stop]}"),
    ]
    if remark:
        parts.append(remark)
    if stop < end:
        parts.append(
            f"That is {begin} to {stop} of {len(text)} characters. Go on with start={stop}."
        )
        if start is None and (ahead := [each for each in outline if stop <= each.start < end]):
            parts.append(f"Or name one of these as `section`:\n{_outline_text(ahead)}")
    return "\n\n".join(parts)


def _heading_like(anchor: str, outline: Sequence[Section]) -> int | None:
    """Return the offset of the heading with an anchor's words. A chunk stores only one anchor."""
    words = _letters(anchor)
    return next((each.start for each in outline if words and _letters(each.title) == words), None)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _unknown_anchor(anchor: str, anchors: Mapping[str, int]) -> str:
    names = (quoted(f"#{name}") for name in sorted(anchors, key=anchors.__getitem__))
    listed = "\n".join(fitting(names, _OUTLINE_CHARACTERS))
    known = f"The known ones are:\n{listed}" if listed else "The page has none."
    return f"The anchor {anchor[:_LONGEST_TITLE]!r} is unknown. {known}"


def _span_of(name: str, outline: Sequence[Section], start: int | None) -> tuple[int, int]:
    found = page_text.named(outline, name)
    if start is not None:
        found = [each for each in found if each.start <= start < each.end][-1:]
    if len(found) == 1:
        return found[0].start, found[0].end
    if found:
        starts = fitting((f"start={s.start}\n{_heading(s)}" for s in found), _OUTLINE_CHARACTERS)
        raise UsageError("Several sections match. Add the `start` of one:\n" + "\n".join(starts))
    raise UsageError(f"The page has no such section. It has:\n{_outline_text(outline) or 'none'}")


def _offset_of(runtime: Runtime, page: PageText, name: str) -> int | None:
    """Return the offset of the anchor, or else of the definition, that has this name."""
    place = page_text.anchors(runtime, page.url).get(name.lstrip("#"))
    return page_text.definition(page.text, name) if place is None else place


def _end_of_part(text: str, begin: int, end: int) -> int:
    """Return where a part ends: at a paragraph's end if one is near, counting the quoting."""
    lines = text[begin : min(end, begin + _TEXT_CHARACTERS + 1)].splitlines(keepends=True)
    stop = begin + (sum(map(len, fitting(lines, _TEXT_CHARACTERS))) or _TEXT_CHARACTERS)
    paragraph = text.rfind("\n\n", (begin + stop) // 2, stop)
    return end if stop >= end else stop if paragraph < 0 else paragraph + 2


def _outline_text(outline: Sequence[Section]) -> str:
    """List the headings, down to the deepest level at which they all fit."""
    for deepest in sorted({each.rank for each in outline}, reverse=True):
        lines = [_heading(each) for each in outline if each.rank <= deepest]
        if len(shown := fitting(lines, _OUTLINE_CHARACTERS)) == len(lines) and len(lines) > 1:
            return "\n".join(shown)
    return "\n".join(fitting(map(_heading, outline), _OUTLINE_CHARACTERS))


def _heading(section: Section) -> str:
    return quoted(f"{'#' * section.rank} {section.title[:_LONGEST_TITLE]}")
