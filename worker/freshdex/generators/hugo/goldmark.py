"""What Hugo's Markdown renderer does its own way: anchors, raw HTML and attributes of blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from freshdex.clean.text.anchors import ATTRIBUTE_LIST, UniqueAnchors
from freshdex.clean.unread import without_unread
from freshdex.generators.data import Fields, dig, flag, mapping, string
from freshdex.generators.hugo.addresses import without_accents
from freshdex.generators.markdown import Heading, outside_code, with_anchors
from freshdex.generators.typography import with_dashes
from freshdex_producers.markdown import markdown_parser

# Stands for the result of a shortcode while the Markdown around it is read.
PLACEHOLDER = re.compile("\ufde0(\\d{1,9})\ufde1")

_BLOCK_ATTRIBUTES = re.compile(rf"^([ \t>]*+){ATTRIBUTE_LIST.pattern}[ \t]*+$", re.M)
_MAYBE_HEADING = re.compile(r"#|[=-][ \t]*+$", re.M)
_URL = re.compile(r"https?://\S++")
_INLINES = markdown_parser()
_BLOCKS = markdown_parser().disable("inline")


def as_rendered(text: str, settings: Fields) -> str:
    """Return Markdown without what Goldmark omits, and with each heading's anchor stated."""
    options = mapping(dig(settings, "markup", "goldmark"))
    # With `_merge`, a theme that is not in the repository may allow HTML.
    is_open = "deep" in (settings.get("_merge"), dig(settings, "markup", "_merge"))
    is_shown = flag(dig(options, "renderer", "unsafe"), default=is_open)
    if "<" in text and (not is_shown or PLACEHOLDER.search(text)):
        text = _with_html_blocks(text, is_shown=is_shown)
    if flag(dig(options, "parser", "attribute", "block")) and _BLOCK_ATTRIBUTES.search(text):
        text = outside_code(text, lambda prose: _BLOCK_ATTRIBUTES.sub(r"\1", prose))
    if not _MAYBE_HEADING.search(text):  # as in most shortcodes
        return text
    return with_anchors(text, lambda headings: _anchors(headings, options))


def _with_html_blocks(text: str, *, is_shown: bool) -> str:
    """Omit blocks of HTML, or else unindent those into which a shortcode may put an empty line."""
    lines = text.split("\n")
    for block in _BLOCKS.parse(text):
        is_safe = "<pre" in block.content or not PLACEHOLDER.search(block.content)
        if block.type == "html_block" and block.map and not (is_shown and is_safe):
            for number, html in zip(range(*block.map), block.content.split("\n"), strict=False):
                lines[number] = lines[number].removesuffix(html) + (
                    html.lstrip() if is_shown else ""
                )
    return "\n".join(lines)


def _anchors(headings: Sequence[Heading], options: Fields) -> Iterator[str | None]:
    parser, typographer = mapping(options.get("parser")), dig(options, "extensions", "typographer")
    has_dashes = flag(typographer, default=True) and not flag(dig(typographer, "disable"))
    style = string(parser.get("autoidtype") or parser.get("autoheadingidtype"))
    unique = UniqueAnchors()
    for heading in headings:
        if heading.id or not flag(parser.get("autoheadingid"), default=True):
            unique.taken.add(heading.id or "")
            yield heading.id
        elif PLACEHOLDER.search(heading.text):
            yield None  # Hugo's own placeholder gets into it, with a number that no source shows
        else:
            plain = replace(heading, text=_plain_text(heading))
            text = with_dashes(plain) if has_dashes else plain.text
            yield unique(slug(text.rpartition("\n")[2], style) or "heading")


def _plain_text(heading: Heading) -> str:
    """Return the words that Hugo takes: no URL, and only the first part of a link or emphasis."""
    if "][" in heading.source:  # a link whose definition is elsewhere
        return heading.text
    tokens, pieces = _INLINES.parseInline(heading.source)[0].children or [], []
    is_first = False
    for token in (each for each in tokens if each.type != "text" or each.content):
        if token.nesting == 1:
            is_first = is_first or token.level == 0
            continue
        if (is_first or token.level == 0) and token.type != "html_inline":
            words = "\n" if token.type == "softbreak" else token.content
            pieces.append(_URL.sub("", words) if token.type == "text" else words)
        is_first = False
    return without_unread("".join(pieces))


def slug(text: str, style: str) -> str:
    if style == "blackfriday":
        return "-".join(re.findall(r"[^\W_]+", text.lower()))
    if style == "github-ascii":
        text = without_accents(text).encode("ascii", "ignore").decode()
    kept = (c.lower()[0] for c in text.strip() if c in " -_" or c.isalpha() or c.isdecimal())
    return "".join(kept).replace(" ", "-")
