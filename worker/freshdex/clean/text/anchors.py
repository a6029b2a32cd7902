"""The anchors of Markdown headings: those that a heading states, and those that GitHub makes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import quote, unquote

from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from freshdex.clean.unread import without_unread

_ATTRIBUTE = r"""(?:\.[^\W\d][\w.:-]*+|#[^\s{}]++|-|[\w-]++=(?:"[^"]*+"|'[^']*+'|[^\s{}"']++))"""
ATTRIBUTE_LIST = re.compile(rf"\{{:? *+(?:{_ATTRIBUTE}(?: +|(?=\}})))+\}}")
_ID = re.compile(r"""[{: ](?:#([^\s{}]+)|id=["']?([^\s{}"']+))""")
_UNWRITABLE = re.compile(r"[\s{}\\%]")


class UniqueAnchors:
    """Numbers the repeats of an anchor on one page, as `setup`, `setup-1`, `setup-2`."""

    def __init__(self, separator: str = "-") -> None:
        self.taken: set[str] = set()
        self._separator = separator
        self._repeats: Counter[str] = Counter()

    def __call__(self, slug: str) -> str:
        anchor = slug
        while anchor in self.taken:
            self._repeats[slug] += 1
            anchor = f"{slug}{self._separator}{self._repeats[slug]}"
        self.taken.add(anchor)
        return anchor


def github_slug(text: str) -> str:
    """Return a heading's words in lower case, with hyphens for spaces and no other signs."""
    kept = (c for c in text.lower() if c in " -_" or _is_letter_or_digit(unicodedata.category(c)))
    return "".join(kept).replace(" ", "-")


def _is_letter_or_digit(category: str) -> bool:
    return category[0] in "LM" or category in ("Nd", "Nl")


def shown_text(inline: Token) -> str:
    """Return the words of a heading, without its markup, tags and pictures."""
    pieces = (
        "\n" if child.type == "softbreak" else child.content
        for child in inline.children or ()
        if child.type in ("text", "code_inline", "softbreak")
    )
    return without_unread("".join(pieces))


def add_github_anchors(tokens: Sequence[Token]) -> None:
    unique = UniqueAnchors()
    for heading, inline in pairwise(tokens):
        if heading.type == "heading_open":
            stated = heading.attrGet("id")
            anchor = unique(str(stated or github_slug(shown_text(inline))))
            heading.attrSet("id", stated or anchor)


def stated_id(anchor: str) -> str:
    """Return what a heading must end with to have this anchor."""
    return "{#" + _UNWRITABLE.sub(lambda sign: quote(sign[0]), anchor) + "}"


def read_stated_ids(state: StateCore) -> None:
    """Take `{#id .class}` off each heading, before `_` or `*` in it can be read as emphasis."""
    for heading, inline in pairwise(state.tokens):
        if heading.type != "heading_open":
            continue
        stated = ATTRIBUTE_LIST.fullmatch(inline.content, max(0, inline.content.rfind("{")))
        if not stated:
            continue
        before, named = inline.content[: stated.start()], _ID.search(stated[0])
        if named or not before.endswith("]"):  # else it belongs to a span: `[words]{.class}`
            heading.meta["attributes"] = stated[0]
            heading.meta["written"], inline.content = inline.content, before.rstrip(" \t\\")
        if named:
            heading.attrSet("id", unquote((named[1] or named[2]).replace("\\", "")))
