"""Which of a page's elements are worth building, and whether there are too many of those."""

import re

from lxml import etree

from freshdex.clean import limits
from freshdex.clean.vocabulary import HEADINGS, names

# Nothing inside these is built.
HOLLOW = names("audio canvas datalist iframe noembed noframes script select style svg video")
# Nor are these, such as a highlighter's tokens, unless they may be lines, gutters or hidden.
_STYLING = names("span em i u font")
_CODE = names("pre code dt")
_TELLING = re.compile(r"line|\bln|gutter|num|hid|none|sr-|reader|viewcode|math|katex", re.I)
_ROLE_TAGS = {"table": "table", "row": "tr", "cell": "td", "columnheader": "th", "rowheader": "th"}
_FED_CHARACTERS = 1 << 16


class Sieve:
    """An lxml parser target. With `exact`, elements that only style their text pass too."""

    def __init__(self, exact: bool) -> None:
        self.open: list[str | None] = []  # None for an element that did not pass
        self.in_hollow = False
        self._exact = exact
        self._in_code = 0
        self._passed = 0

    def start(self, tag: str, attrib: dict[str, str]) -> str | None:
        """The tag that the element is to be built with, if it is."""
        self.open.append(None)
        limits.enforce(len(self.open), limits.MAX_DEPTH, "levels of nesting")
        if self.in_hollow or (tag in _STYLING and self._only_styles(tag, attrib)):
            return None
        if "role" in attrib and tag in ("div", "span", "p") and not self._exact:
            tag = _tag_for_role(attrib) or tag
        self._passed += 1 + (len(attrib) + 2) // 3
        limits.enforce(self._passed, limits.MAX_ELEMENTS, "elements, with their attributes")
        self.open[-1] = tag
        self._in_code += tag in _CODE
        if tag in HOLLOW and not attrib.get("type", "").startswith(("application/ld", "math/")):
            self.in_hollow = True
        return tag

    def end(self, _tag: str) -> str | None:
        built = self.open.pop() if self.open else None
        if built:
            self.in_hollow = False
            self._in_code -= built in _CODE
        return built

    def close(self) -> None:
        """lxml requires this of a target."""

    def _only_styles(self, tag: str, attrib: dict[str, str]) -> bool:
        if self._exact:
            return False
        if not attrib:
            return True
        if len(attrib) > 1 or not (self._in_code or tag == "em"):
            return False
        value = attrib.get("class") or attrib.get("style")
        return value is not None and not _TELLING.search(value)


def refuse_if_too_large(html: str, exact: bool) -> None:
    """Sifting alone takes a small part of the time of building, and no memory."""
    parser = etree.HTMLParser(target=Sieve(exact), huge_tree=True)
    for start in range(0, len(html), _FED_CHARACTERS):
        parser.feed(html[start : start + _FED_CHARACTERS])
    parser.close()


def _tag_for_role(attrib: dict[str, str]) -> str | None:
    if attrib["role"] != "heading":
        return _ROLE_TAGS.get(attrib["role"])
    tag = f"h{attrib.get('aria-level')}"
    return tag if tag in HEADINGS else "h2"
