"""Parse the containers that documentation tools add to Markdown, and skip what they hide.

MDX has `<Name>`, MkDocs `!!!` and `===`, Docusaurus and MyST `:::`, and Liquid, Markdoc, GitBook
and Hugo have tags in braces.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from html import escape
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline

from freshdex.clean.html.dom.tree import names
from freshdex.clean.limits import Deadline
from freshdex.clean.text.components import ATTRIBUTES, attributes_of, closing, opening
from freshdex.clean.unread import unread
from freshdex.document import LeftOut

_JSX = rf"<(?P<end>/?)(?P<name>[A-Z][a-z][\w.]*+)(?P<rest>{ATTRIBUTES})(?P<alone>/?)>"
_BRACES = (
    r"\{(?:%|\{[<%])-?\s*(?P<end>/|end-?(?=\w))?(?P<name>[\w-]++)"
    r"(?P<rest>(?:(?![%>]\}).){0,2000}?)(?P<alone>/?)\s*-?[%>]\}\}?"
)
_TAGS = {"<": re.compile(_JSX), "{": re.compile(_BRACES, re.S)}  # by their first character
_CLOSING = re.compile(r"(?:\{(?:%|\{[<%])-? *+(?:/|end-?)|</)([\w.-]+)")
_INCLUDED_TEXT = re.compile(r"\{\W+include\w*\s.*?([\w./-]{1,80}\.(?:[qR]?md|markdown|txt))\b")
_COMMENT = re.compile(r"\{\s*/\*.*?\*/\s*\}", re.S)
_COLONS = re.compile(r"(?::{3,}|/{3,}) *(?:\{\.?)?(?P<name>[\w-]*)\}?(?P<rest>.*)")
_DIV = re.compile(r":{3,} *\{ *(?P<rest>[.#].*|[\w-]+=.*)\}[ :]*")  # pandoc's, and so Quarto's
_FENCE = re.compile(r"(?:[-+*] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})(?:\{(\w+)\}(.*))?")
_INDENTING = re.compile(r"""(?:!!!|\?\?\?\+?) *([\w-]+)[\w -]*(?:"(.*)")?|===[+!]? +"(.*)\"""")
_MODULE = re.compile(
    r"""import\s+(?:[\w*\s{},$]+?\sfrom\s+)?["'][^"'\n]+["'];?[ \t]*(?:\n|$)"""
    r"|export +(?:(?:const|let) +\w+ *=|default +(?:function|[({A-Z])|function +\w+\(|\{)"
)
_DIRECTIVES = names("note warning tip important caution danger hint attention admonition seealso")
_CODE_TAGS = names("highlight codeblock")
_LONGEST_TAG = 5_000


@dataclass(slots=True)
class _Part:
    """A container: a marker and the lines up to its end. One with no end has no body."""

    name: str
    attributes: dict[str, str]
    body: int  # the line after the marker
    end: int | None = None  # the line that closes it
    is_tag: bool = True


@dataclass(frozen=True, slots=True)
class Dialects:
    """What the rules know of one text. They find it in the parser's `env["dialects"]`."""

    parts: dict[int, _Part]  # by their first line
    closed: set[str]  # the names that have an end tag
    left_out: list[LeftOut]
    tag_starts: str  # the first characters of the kinds of tag that it may have


def find_dialects(
    text: str, left_out: list[LeftOut], deadline: Deadline, *, is_expanded: bool
) -> Dialects:
    """Find a text's containers. Once its templates are expanded, a tag in braces is only text."""
    closed, starts = set(_CLOSING.findall(text)), "<" if is_expanded else "<{"
    parts = _find_parts(text.split("\n"), closed, starts, deadline)
    return Dialects(parts, closed, left_out, starts)


def add_dialects(parser: MarkdownIt) -> None:
    interrupts = {"alt": ["paragraph", "reference", "blockquote", "list"]}
    parser.block.ruler.before("fence", "container", _read_container, interrupts)  # type: ignore[arg-type]
    parser.block.ruler.before("fence", "indented", _read_indented, interrupts)  # type: ignore[arg-type]
    parser.block.ruler.before("fence", "unshown", _skip_unshown)
    parser.block.ruler.at("reference", _reference_but_no_footnote)
    parser.inline.ruler.before("html_inline", "tag", _read_inline_tag)


def _read_container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    part = state.env["dialects"].parts.get(start)
    if part is None or state.is_code_block(start) or _line(state, start)[:1] == ">":
        return False
    if not silent:
        _write_part(state, part, start, end)
    return True


def _find_parts(
    lines: list[str], closed: set[str], tag_starts: str, deadline: Deadline
) -> dict[int, _Part]:
    """Pair each marker with its end in one pass, so that unclosed ones cost nothing."""
    parts: dict[int, _Part] = {}
    unclosed: defaultdict[str, list[_Part]] = defaultdict(list)
    fence, directive = "", None
    for number, raw in enumerate(lines):
        if not number % 256:
            deadline.check()
        line = raw.lstrip(" \t>").rstrip()
        if fence:
            if line.startswith(fence) and not line.strip(fence[0]):
                fence = ""
                if directive:
                    directive.end = number
        elif opened := _FENCE.match(line):
            fence, directive = opened[1], None
            if opened[2] in _DIRECTIVES:
                directive = _Part(opened[2], {"title": opened[3].strip()}, number + 1)
                parts[number] = directive
        elif div := _DIV.fullmatch(line):
            kind = re.search(r"(?:^| )\.([\w-]+)", div["rest"])
            given = {key: value for key, value in attributes_of(div["rest"]).items() if key}
            name = kind[1] if kind else "div"
            name = "comment" if name in ("hidden", "content-hidden") and not given else name
            unclosed[":"].append(_Part(name, given, number + 1, is_tag=False))
        elif colons := _COLONS.fullmatch(line):
            if colons["name"]:
                title = colons["rest"].strip(" |[]{}")
                given = attributes_of(title) if "=" in title else {"title": title}
                unclosed[":"].append(_Part(colons["name"], given, number + 1, is_tag=False))
            elif unclosed[":"]:
                part = unclosed[":"].pop()
                part.end, parts[part.body - 1] = number, part
        elif line and line[0] in tag_starts and (found := _tag_on_own_lines(lines, number)):
            name, body = found["name"], number + 1 + found[0].count("\n")
            if found["end"]:
                parts[number] = _Part(name, {}, body, is_tag=False)
                if unclosed[name]:
                    unclosed[name].pop().end = number
            elif line[0] == "{" or _is_component(found, closed):
                parts[number] = _Part(name, attributes_of(found["rest"]), body)
                if not found["alone"]:
                    unclosed[name].append(parts[number])
    if "{" not in tag_starts:  # a site's generator takes `:::tip` for a note even if it never ends
        for part in unclosed[":"]:
            if part.name in _DIRECTIVES or part.name == "info":
                part.is_tag, parts[part.body - 1] = True, part
    return parts


def _is_component(tag: re.Match[str], closed: set[str]) -> bool:
    """Say whether a tag is closed or has properties, as `<Ticket>` and `<Your name>` have not."""
    return bool(tag["alone"]) or tag["name"] in closed or (tag[0][0] == "<" and "=" in tag["rest"])


def _is_only_named(tag: re.Match[str]) -> bool:
    """Say whether a sentence names a bare component, which the file uses elsewhere."""
    if tag[0] != f"<{tag['name']}>" or not tag.start():
        return False
    same = re.compile(rf"<(/?){re.escape(tag['name'])}[\s>]").search(tag.string, tag.end())
    return not same[1] if same else tag.string[tag.end() : tag.end() + 1] in " ,."


def _tag_on_own_lines(lines: list[str], number: int) -> re.Match[str] | None:
    first = lines[number].lstrip(" \t>")
    is_whole = first.rstrip().endswith((">", "}")) and "={" not in first
    text = "\n".join((first, *lines[number + 1 : number + (1 if is_whole else 60)]))[:_LONGEST_TAG]
    found = _TAGS[text[0]].match(text)
    return found if found and not text[found.end() :].partition("\n")[0].strip() else None


def _write_part(state: StateBlock, part: _Part, start: int, limit: int) -> None:
    if part.end is None or part.end > limit:
        own = opening(part.name, part.attributes) if part.is_tag else ""
        is_template = _line(state, start).startswith("{")  # `{% include %}` shows no label
        if is_template:
            included = _INCLUDED_TEXT.match(_line(state, start))
            own = f"<p>{unread(f'the included file {included[1]}')}</p>" if included else ""
            _leave_out(state, "template tag", start, min(part.body, limit))
        _push(state, own + closing(part.name))
        state.line = min(part.body, limit)
        return
    if part.name in _CODE_TAGS:
        code = state.getLines(part.body, part.end, state.sCount[start], False)
        language = escape(part.attributes.get("", ""))
        _push(state, f'<pre class="language-{language}">{escape(code)}</pre>')
    elif part.name == "comment":
        _leave_out(state, "comment", part.body, part.end)
    else:
        _write_body(state, part.name, part.attributes, range(part.body, part.end))
    state.line = min(part.end + 1, limit)


def _read_indented(state: StateBlock, start: int, limit: int, silent: bool) -> bool:
    marker = None if state.is_code_block(start) else _INDENTING.fullmatch(_line(state, start))
    if marker is None or silent:
        return marker is not None
    end = start + 1
    while end < limit and (state.isEmpty(end) or state.sCount[end] > state.sCount[start]):
        end += 1
    name, title = marker[1] or "tab", marker[2] or marker[3] or ""
    component = "admonition" if marker[1] else name
    _write_body(state, component, {"type": name, "title": title}, range(start + 1, end))
    state.line = end
    return True


def _write_body(state: StateBlock, name: str, attributes: dict[str, str], lines: range) -> None:
    """Write a container's body as Markdown, and never as code, however far it is indented."""
    outer = state.blkIndent, state.lineMax
    indents = (state.sCount[line] for line in lines if not state.isEmpty(line))
    state.blkIndent, state.lineMax = min(indents, default=0), lines.stop
    _push(state, opening(name, attributes), nesting=1)
    state.md.block.tokenize(state, lines.start, lines.stop)
    _push(state, closing(name), nesting=-1)
    state.blkIndent, state.lineMax = outer


def _skip_unshown(state: StateBlock, start: int, limit: int, _silent: bool) -> bool:
    """Skip MDX's imports, exports and comments."""
    at = state.bMarks[start] + state.tShift[start]
    if state.src[at] not in "{ie":
        return False
    text = state.src[at : at + _LONGEST_TAG]
    if (comment := _COMMENT.match(text)) and not text[comment.end() :].partition("\n")[0].strip():
        _leave_out(state, "comment", start, min(start + 1 + comment[0].count("\n"), limit))
        return True
    if state.level or not (module := _MODULE.match(text)):
        return False
    if text[0] == "i":
        end = start + 1 + module[0].rstrip().count("\n")
        _leave_out(state, "import or export", start, min(end, limit))
        return True
    depth = 0
    for number, line in enumerate(text.split("\n"), start + 1):
        depth += sum(map(line.count, "{([")) - sum(map(line.count, "})]"))
        if depth <= 0:
            _leave_out(state, "import or export", start, min(number, limit))
            return True
    return False


def _leave_out(state: StateBlock, reason: str, start: int, end: int) -> None:
    state.env["dialects"].left_out.append(LeftOut(reason, state.getLines(start, end, 0, False)))
    state.line = end


def _reference_but_no_footnote(state: StateBlock, start: int, limit: int, silent: bool) -> bool:
    """Parse a link's definition, but not a footnote such as `[^1]: Ibid.`, which is text."""
    if _line(state, start).startswith("[^") or not reference(state, start, limit, silent):
        return False
    if not silent:
        _leave_out(state, "definition of a link", start, state.line)
    return True


def _read_inline_tag(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "<{":
        return False
    span = state.pos, min(state.posMax, state.pos + _LONGEST_TAG)
    is_jsx = state.src[state.pos] == "<"
    may_be_tag = state.src[state.pos] in state.env["dialects"].tag_starts
    if not is_jsx and (found := _COMMENT.match(state.src, *span)):
        html = ""
        state.env["dialects"].left_out.append(LeftOut("comment", found[0]))
    elif not (may_be_tag and (found := _TAGS[state.src[state.pos]].match(state.src, *span))):
        return False
    elif found["end"]:
        html = closing(found["name"])
    elif not is_jsx and found["name"] in ("else", "elsif", "elif"):
        html = " / "
    elif _is_component(found, state.env["dialects"].closed) and not _is_only_named(found):
        html = opening(found["name"], attributes_of(found["rest"]))
        html += closing(found["name"]) if found["alone"] else ""
    else:
        return False  # a sentence about a tag, a placeholder or a type's argument
    if not silent:
        state.push("component", "", 0).content = html
    state.pos = found.end()
    return True


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def _push(state: StateBlock, html: str, nesting: Literal[-1, 0, 1] = 0) -> None:
    state.push("component", "", nesting).content = html
