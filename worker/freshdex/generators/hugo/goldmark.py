"""What Hugo's Markdown renderer does its own way: anchors, raw HTML and attributes of blocks."""

import re
from collections.abc import Iterator, Sequence

from freshdex.clean.text.anchors import ATTRIBUTE_LIST, UniqueAnchors
from freshdex.generators.data import Fields, dig, flag, mapping, string
from freshdex.generators.hugo.addresses import without_accents
from freshdex.generators.markdown import Heading, outside_code, with_anchors
from freshdex.generators.typography import with_dashes
from freshdex_producers.markdown import markdown_parser

# Stands for the result of a shortcode while the Markdown around it is read.
PLACEHOLDER = re.compile("\ufde0(\\d+)\ufde1")

_BLOCK_ATTRIBUTES = re.compile(rf"^([ \t>]*+){ATTRIBUTE_LIST.pattern}[ \t]*+$", re.M)
_BLOCKS = markdown_parser().disable("inline")


def as_rendered(text: str, settings: Fields) -> str:
    """Return Markdown without what Goldmark omits, and with each heading's anchor stated."""
    options = mapping(dig(settings, "markup", "goldmark"))
    # With `_merge`, a theme that is not in the repository may allow HTML.
    is_open = "deep" in (settings.get("_merge"), dig(settings, "markup", "_merge"))
    if "<" in text and not flag(dig(options, "renderer", "unsafe"), default=is_open):
        text = _without_html_blocks(text)
    if flag(dig(options, "parser", "attribute", "block")) and _BLOCK_ATTRIBUTES.search(text):
        text = outside_code(text, lambda prose: _BLOCK_ATTRIBUTES.sub(r"\1", prose))
    return with_anchors(text, lambda headings: _anchors(headings, options))


def _without_html_blocks(text: str) -> str:
    lines = text.split("\n")
    for block in _BLOCKS.parse(text):
        if block.type == "html_block" and block.map:
            for number, html in zip(range(*block.map), block.content.split("\n"), strict=False):
                lines[number] = lines[number].removesuffix(html.lstrip())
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
            text = with_dashes(heading) if has_dashes else heading.text
            yield unique(slug(text.rpartition("\n")[2], style) or "heading")


def slug(text: str, style: str) -> str:
    if style == "blackfriday":
        return "-".join(re.findall(r"[^\W_]+", text.lower()))
    if style == "github-ascii":
        text = without_accents(text).encode("ascii", "ignore").decode()
    kept = (c.lower()[0] for c in text.strip() if c in " -_" or c.isalpha() or c.isdecimal())
    return "".join(kept).replace(" ", "-")
