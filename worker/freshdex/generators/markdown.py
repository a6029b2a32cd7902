"""Rewrite Markdown as text: its prose but not its code, its links, and its headings' anchors.

The blocks are found by the parser that cleans the page later, so the two cannot disagree.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, pairwise

from markdown_it.token import Token

from freshdex.clean.limits import Deadline
from freshdex.clean.text.anchors import shown_text, stated_id
from freshdex.clean.text.markdown_html import MarkdownConverter
from freshdex.generators.site import Anchors

_BACKTICKS_OR_GAP = re.compile(r"\\[\\`]|`+|\n[ \t]*(?=\n)")
_HIDDEN = re.compile("\ufdd8\\d+\ufdd9")
_hidden_numbers = count()  # no two are alike, since one rewrite may lie within another
_LINK = re.compile(
    r"(\]\(\s*+|^[ \t>]*+\[(?!\^)[^\[\]\n]++\]:[ \t]*+)"
    r"(?:<([^<>\n]*+)>|((?:[^\s()<]|\([^\s()]*+\))++))"
    r"""(?=[ \t]*+(?:[)"'(]|$))""",
    re.M,
)
_CLOSING_HASHES = re.compile(r"(?<![ \t])[ \t]++#++[ \t]*+$")


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    text: str  # its words as they are shown
    source: str  # as they are written, in Markdown
    id: str | None  # the one that it states, as in `{#id}`
    attributes: str  # all of that list, as written
    line: int  # its first, from 0
    last_line: int  # the last that has words


def blocks(text: str, *, indented_code: bool = True) -> list[Token]:
    """Return the tokens of a text's blocks, each with the lines that it spans in `map`."""
    converter = MarkdownConverter(Deadline(), is_expanded=True)
    return converter.outline(text, indented_code=indented_code)


def headings(text: str, *, indented_code: bool = True) -> list[Heading]:
    return [
        Heading(
            level=int(heading.tag[1]),
            text=shown_text(inline),
            source=inline.content,
            id=str(heading.attrGet("id") or "") or None,
            attributes=heading.meta.get("attributes", ""),
            line=inline.map[0],
            last_line=inline.map[1] - 1,
        )
        for heading, inline in pairwise(blocks(text, indented_code=indented_code))
        if heading.type == "heading_open" and inline.map
    ]


def with_anchors(text: str, anchors: Anchors, *, indented_code: bool = True) -> str:
    """Have each heading state the anchor that `anchors` gives it, and no other."""
    found, lines = headings(text, indented_code=indented_code), text.split("\n")
    for heading, anchor in zip(found, anchors(found), strict=True):
        line = _CLOSING_HASHES.sub("", lines[heading.last_line]).rstrip()
        if heading.source and (anchor or None) != heading.id:
            line = line.removesuffix(heading.attributes).rstrip(" \t\\")
            lines[heading.last_line] = f"{line} {stated_id(anchor)}" if anchor else line
    return "\n".join(lines)


def outside_code(text: str, rewrite: Callable[[str], str], *, indented_code: bool = True) -> str:
    """Rewrite a text while an opaque word stands for each code span and each line of code.

    The lines keep their indentation, so `rewrite` may move or indent them.
    """
    hidden: dict[str, str] = {}

    def hide(code: str) -> str:
        hidden[word := f"\ufdd8{next(_hidden_numbers)}\ufdd9"] = code
        return word

    lines = text.split("\n")
    for block in blocks(text, indented_code=indented_code):
        if block.type in ("fence", "code_block") and block.map:
            for number in range(*block.map):
                if code := lines[number].lstrip():
                    lines[number] = lines[number].removesuffix(code) + hide(code)
    rewritten = rewrite(_with_spans("\n".join(lines), hide))

    def restored(part: str) -> str:  # a span may have taken in a line of code
        return _HIDDEN.sub(lambda w: restored(hidden[w[0]]) if w[0] in hidden else w[0], part)

    return restored(rewritten)


def _with_spans(text: str, replace: Callable[[str], str]) -> str:
    """Replace each code span: from a run of backticks to the next like run of its paragraph."""
    signs = list(_BACKTICKS_OR_GAP.finditer(text))
    ends: dict[int, int] = {}
    following: dict[str, int] = {}
    for sign in reversed(signs):
        if sign[0].startswith("\n"):
            following.clear()
            continue
        if sign[0] in following and sign[0].startswith("`"):
            ends[sign.start()] = following[sign[0]]
        following[sign[0].lstrip("\\")] = sign.end()  # within a span, a backslash escapes nothing
    pieces, done = [], 0
    for start in sorted(ends):
        if start >= done:
            pieces += [text[done:start], replace(text[start : ends[start]])]
            done = ends[start]
    return "".join(pieces) + text[done:]


def with_links(text: str, resolve: Callable[[str], str], *, indented_code: bool = True) -> str:
    """Replace the target of each link and of each link's definition, but not in code."""

    def replace(link: re.Match[str]) -> str:
        target = link[3] if link[2] is None else link[2]
        resolved = resolve(target)
        return link[0] if resolved == target else link[1] + link_target(resolved)

    if not _LINK.search(text):
        return text
    return outside_code(text, lambda prose: _LINK.sub(replace, prose), indented_code=indented_code)


def link_target(url: str) -> str:
    """Return a URL in a form that can stand between the round brackets of a link."""
    return f"<{url}>" if re.search(r"[\s()]", url) else url


def escaped(words: str) -> str:
    """Return words in a form that Markdown shows as they are."""
    return re.sub(r"([\\`*_\[\]<>&|])", r"\\\1", words)
