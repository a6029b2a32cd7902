"""What kramdown does its own way: anchors, attribute lists, comments and blocks of HTML."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from freshdex.clean.text.anchors import github_slug, stated_id
from freshdex.generators.data import dig, flag, string
from freshdex.generators.jekyll.config import Config
from freshdex.generators.markdown import Heading, outside_code
from freshdex.generators.typography import with_dashes

_COMMENT = re.compile(r"\{::comment\}.*?(?:\{:/(?:comment)?\}|\Z)", re.S)
_LIST = r"\{:[^{}\n]*+\}"
_ATTRIBUTE_LIST = re.compile(rf"(?<!\\){_LIST}")
_TABLE_OF_CONTENTS = re.compile(r"^[ \t]*+(?:[-*+]|\d++\.) .*+\n[ \t]*+\{: *+toc *+\}", re.M)
_ABBREVIATION = re.compile(r"^\*\[[^\[\]\n]++\]:.*$|^\^$", re.M)
_HEADING = re.compile(
    rf"^(?P<above>{_LIST}[ \t]*+\n)?(?P<words>#{{1,6}} .*+|\S.*+(?=\n[=-]++[ \t]*+$))"
    rf"(?P<rule>\n[=-]++[ \t]*+$)?(?P<below>(?:\n[ \t]*+{_LIST}[ \t]*+$)*)",
    re.M,
)
_ID = re.compile(r"""[:\s](?:#([\w:.-]++)|id=["']([^"']++)["'])""")
_BLOCK_TAG = re.compile(
    r"<(/?)(div|table|section|article|aside|details|figure|blockquote|nav|form|[uod]l|pre)"
    r"(?![\w-])([^<>]*+)>"
)
_FENCE = re.compile(r"[ \t]*+(?:[-+*] ++|\d++\. ++)?(`{3,}+(?!.*`)|~{3,}+)")
_HOLDS_MARKDOWN = re.compile(r"""\bmarkdown=["']?(\w+)""")


def as_commonmark(text: str, config: Config) -> str:
    if not _is_kramdown(config):
        return text
    parses_html = flag(dig(config.settings, "kramdown", "parse_block_html"))
    parses_html |= '{::options parse_block_html="true"' in text
    text = "\n".join(_with_html_blocks(text, parses_html=parses_html))

    def rewritten(prose: str) -> str:
        prose = _TABLE_OF_CONTENTS.sub("", _COMMENT.sub("", prose))
        prose = _ATTRIBUTE_LIST.sub("", _HEADING.sub(_with_its_id, prose).replace("{: #", "{#"))
        return _ABBREVIATION.sub("", prose)

    return outside_code(text, rewritten, indented_code=False)


def _is_kramdown(config: Config) -> bool:
    return string(config.settings.get("markdown"), "kramdown").lower() == "kramdown"


def _with_its_id(heading: re.Match[str]) -> str:
    """Move the id from a list above or below a heading into the heading's own line."""
    if not (stated := _ID.search(f"{heading['above'] or ''}{heading['below']}")):
        return heading[0]
    words, rule = heading["words"].rstrip(" #"), heading["rule"] or ""
    return f"{words} {stated_id(stated[1] or stated[2])}{rule}"


def _with_html_blocks(text: str, *, parses_html: bool) -> Iterator[str]:
    """Yield the lines. In kramdown HTML runs to its end tag, and in CommonMark to an empty line."""
    elements: list[tuple[str, bool]] = []  # those that are open, and whether each holds Markdown
    fence = ""
    for line in text.split("\n"):
        name, was_markdown = elements[-1] if elements else ("", True)
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip(" \t`~") else fence
            yield line
            continue
        if was_markdown and (opening := _FENCE.match(line)):
            fence = opening[1]
        is_indented = not elements and line.startswith(("    ", "\t"))
        is_html = not was_markdown or (line.lstrip().startswith("<") and not is_indented)
        tags = list(_BLOCK_TAG.finditer(re.sub("`[^`]*+`", "", line))) if is_html else []
        for tag in tags:
            if not tag[1] and not tag[3].endswith("/"):
                stated = _HOLDS_MARKDOWN.search(tag[3])
                is_markdown = stated[1] != "0" if stated else parses_html and tag[2] != "pre"
                elements.append((tag[2], is_markdown))
            elif tag[1] and elements and elements[-1][0] == tag[2]:
                elements.pop()
        if was_markdown or name == "pre":
            yield line if line.strip() or was_markdown else "<!---->"
        elif line.strip():
            yield line
        if tags and (not elements or elements[-1][1]):
            yield ""


def anchors(headings: Sequence[Heading], config: Config) -> Iterator[str | None]:
    options = config.settings.get("kramdown")
    is_gfm = string(dig(options, "input"), "GFM").lower() == "gfm"
    seen: Counter[str] = Counter()
    for heading in headings:
        if heading.id or not flag(dig(options, "auto_ids"), default=True):
            yield heading.id
            continue
        if not _is_kramdown(config):
            slug = github_slug(heading.text)
        else:
            slug = github_slug(with_dashes(heading)) if is_gfm else _classic_slug(heading)
        repeat = f"-{seen[slug]}" if seen[slug] else ""
        seen[slug] += 1
        yield string(dig(options, "auto_id_prefix")) + slug + repeat


def _classic_slug(heading: Heading) -> str:
    words = re.sub(r"^[^a-zA-Z]+|[^a-zA-Z0-9 -]", "", heading.source)
    return words.replace(" ", "-").lower() or "section"
