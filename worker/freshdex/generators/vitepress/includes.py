"""VitePress's two ways to take in a file: `<!--@include: x-->` as Markdown, and `<<< x` as code."""

import re
from textwrap import dedent

from freshdex.clean.text.anchors import github_slug
from freshdex.clean.unread import unread
from freshdex.generators.expansion import Expansion
from freshdex.generators.markdown import headings, outside_code
from freshdex.generators.project import join, split_front_matter
from freshdex.generators.snippets import fenced, indented, lines_in, region

_INCLUDE = re.compile(
    r"<!--\s*+@include:\s*+(?P<file>[^#{\n]{1,500}?)(?:#(?P<region>[^\s{]{1,200}?))?"
    r"(?:\{(?P<first>\d{0,9}),(?P<last>\d{0,9})\})?\s*+-->"
)
_SNIPPET = re.compile(
    r"^(?P<margin>[ \t>]*+)<<< *+(?P<file>[^\n]{1,500}?)(?:#(?P<region>[\w.-]++))?"
    r"(?: ?\{[\d,-]*+ ?(?P<language>[\w#+-]*+)[^{}\n]*+\})?(?: ?\[(?P<title>[^\n]+)\])?[ \t]*+$",
    re.M,
)
_MARKER = r"(?i)^\s*+(?://|/\*|<!--|#pragma|::|#|--|REM)\s*+#?\s*+"
# A comment that tells the highlighter what to mark. In a code span it is the subject of a sentence.
_NOTATION = re.compile(
    r" ?(?://|#|--|/\*|<!--) ?\[!code [^\]\n]{1,80}\](?: ?(?:\*/|-->))?(?![^\n`]{0,80}`)"
)


def with_includes(expansion: Expansion, text: str, written_in: str, source_folder: str) -> str:
    """Replace each include, even within code. That of a file which is not there stays."""

    def replace(tag: re.Match[str]) -> str:
        path = _path(expansion, tag["file"], written_in, source_folder)
        first, last = (int(each) if each else None for each in (tag["first"], tag["last"]))

        def expand(whole: str) -> str | None:
            part: str | None = whole
            if tag["region"]:
                part = _region(whole, tag["region"]) or _section(whole, tag["region"])
            elif tag["first"] is None and path.endswith(".md"):
                part = split_front_matter(whole, parse=False).body
            if part and tag["first"] is not None:
                part = lines_in(part, [(first, last)])
            return part and with_includes(expansion, part, path, source_folder)

        if not expansion.project.exists(path):
            return tag[0]
        lines = "" if tag["first"] is None else f"{tag['first']}-{tag['last']}"
        return expansion.include(path, expand, part=(tag["region"] or "") + lines)

    return _INCLUDE.sub(replace, text)


def with_snippets(expansion: Expansion, text: str, source_folder: str) -> str:
    """Replace each snippet, and mark each include that is left outside code."""

    def snippet(line: re.Match[str]) -> str:
        path = _path(expansion, line["file"], expansion.page.path, source_folder)
        name = path.rpartition("/")[2]
        language = line["language"] or (name.rpartition(".")[2] if "." in name else "")

        def expand(whole: str) -> str | None:
            code = _region(whole, line["region"]) if line["region"] else whole
            return None if code is None else fenced(dedent(code), language, line["title"] or "")

        code = expansion.include(path, expand, part=line["region"] or "")
        return line["margin"] + indented(code, line["margin"])

    def rewrite(prose: str) -> str:
        prose = _INCLUDE.sub(lambda tag: unread(f"the included file {tag['file']}"), prose)
        return _SNIPPET.sub(snippet, re.sub(r"(?im)^\[\[toc\]\][ \t]*$", "", prose))

    return _NOTATION.sub("", outside_code(text, rewrite))


def _path(expansion: Expansion, file: str, written_in: str, source_folder: str) -> str:
    if file.startswith("@"):
        return join(source_folder, file[1:])
    return expansion.project.beside(written_in, file)


def _region(text: str, name: str) -> str | None:
    named = rf"region\s++{re.escape(name)}(?![\w.]|-\w)"
    any_marker = rf"{_MARKER}(?:end ?)?region\b(?:\s++[\w.-]++)?\s*+(?:\*/|-->)?\s*+$"
    is_end_named = re.search(rf"(?i)end ?{named}", text)
    end = rf"{_MARKER}end ?" + (named if is_end_named else "region")
    return region(text, _MARKER + named, end, markers=any_marker)


def _section(text: str, anchor: str) -> str | None:
    """Return what stands under a heading, which VitePress 2 takes in place of a region."""
    found = headings(text)
    for at, heading in enumerate(found):
        if anchor == (heading.id or github_slug(heading.text)):
            end = next((each.line for each in found[at + 1 :] if each.level <= heading.level), None)
            return lines_in(text, [(heading.last_line + 2, end)])
    return None
