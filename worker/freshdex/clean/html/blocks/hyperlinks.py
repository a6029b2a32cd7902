"""Resolve a page's links and mark their words, so that the writer can record their offsets."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from freshdex.clean.html.blocks.inline import is_note_mark
from freshdex.clean.html.dom.tree import HtmlTree, Node, names
from freshdex.clean.marks import linked
from freshdex.clean.unread import has_unread
from freshdex.clean.writer import Writer, visible
from freshdex_producers.file_links import resolve_link

_SCHEMES = names("http https mailto")
_LONGEST_URL = 2_048
_SKIPPED_BY_BROWSERS = re.compile(r"[\t\n\r]")


def base_of(page: HtmlTree, url: str) -> str:
    """Return the URL against which the page's relative links are resolved."""
    base = next(filter(None, (node.attr("href") for node in page.named("base"))), "")
    with suppress(ValueError):
        return resolve_link(url, _cleaned(base))
    return url


def mark_links(page: HtmlTree, roots: Iterable[Node], url: str, writer: Writer) -> None:
    base = base_of(page, url)
    schemes = _SCHEMES | {urlsplit(url).scheme} - {""}
    targets: dict[str, str | None] = {}

    def visit(node: Node, number: int | None) -> None:
        if node.name == "a" and "href" in node.attrs:
            if (href := node.attr("href")) not in targets:
                targets[href] = _target(base, href, schemes)
            target = None if _only_marks_a_place(node) else targets[href]
            number = writer.link(target) if target else None
        for place, child in enumerate(node.contents):
            if isinstance(child, Node):
                if not child.dropped and (child.linked or number is not None):
                    visit(child, number)
            elif number is not None:
                node.contents[place] = linked(visible(child), number)

    for root in roots:
        visit(root, None)


def _only_marks_a_place(link: Node) -> bool:
    """Say whether a link is a bare "#", a footnote's mark or a heading's own permalink."""
    href = link.attr("href")
    if "#" not in href or href == "#":
        return href == "#"
    own = (node.attr("id") or node.attr("name") for node in (*link.lineage(), *link.elements()))
    in_title = any(node.name[0] == "h" and node.name[1:].isdecimal() for node in link.lineage())
    return is_note_mark(link) or (in_title and href.startswith("#") and href[1:] in own)


def _target(base: str, href: str, schemes: frozenset[str]) -> str | None:
    if len(href) > _LONGEST_URL or has_unread(href):
        return None
    with suppress(ValueError):
        target = resolve_link(base, _cleaned(href))
        scheme, _, rest = target.partition(":")
        if rest.strip("/") and scheme.lower() in schemes and len(target) <= _LONGEST_URL:
            return target
    return None


def _cleaned(href: str) -> str:
    return visible(_SKIPPED_BY_BROWSERS.sub("", href)).strip().replace(" ", "%20")
