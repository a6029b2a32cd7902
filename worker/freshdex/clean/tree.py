"""A BeautifulSoup tree that is pruned and bounded while lxml parses it."""

import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, cast

from bs4 import BeautifulSoup, NavigableString, Tag, UnusualUsageWarning

from freshdex.clean import limits

warnings.filterwarnings("ignore", category=UnusualUsageWarning, module=__name__)


def names(text: str) -> frozenset[str]:
    """A vocabulary, written as words with spaces between them."""
    return frozenset(text.split())


HEADINGS = names("h1 h2 h3 h4 h5 h6")
BLOCKS = HEADINGS | names(
    """address article aside blockquote body caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form header hgroup hr html legend li main menu nav noscript
    ol p pre section summary table tbody td tfoot th thead tr ul"""
)
# Building an element costs more than all else that is done to it, so these are never built.
_HOLLOW = names("audio canvas datalist iframe noembed noframes script select style svg video")
_UNSEEN = _HOLLOW | names("input link meta rp template textarea title")
# Deeper elements become siblings, as in a browser. Code that walks the tree may thus recurse.
_DEEPEST = 128
# Classes that give a style, a state or a topic, not a purpose: "[&_nav]:p-2", "has-sidebar".
_MODIFIER = re.compile(r"[:\[]|(?:^|[-_])(?:has|no|with|without)[-_]|^(?:tag|category|is|topic)-")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Node(Tag):
    """An element, with what cleaning has learnt about it."""

    dropped = False  # marking is constant time, where `extract` searches the siblings
    chars = 0  # of text, without what is dropped
    linked = 0  # those of `chars` that are in links
    prose = 0  # those of `chars` that are in sentences, code or data
    label: str | None = None  # of a tab panel
    words: frozenset[str] = frozenset()  # of its classes and id: "mainNav" is "main" and "nav"

    def attr(self, name: str) -> str:
        return cast(str, self.attrs.get(name, ""))

    @property
    def classes(self) -> list[str]:
        return self.attr("class").split()

    @property
    def up(self) -> "Node | None":
        return self.parent if isinstance(self.parent, Node) else None

    def lineage(self) -> Iterator["Node"]:
        """This element, then its ancestors."""
        node: Node | None = self
        while node is not None:
            yield node
            node = node.up

    def elements(self) -> list["Node"]:
        """The child elements that are not dropped."""
        return [child for child in self.contents if type(child) is Node and not child.dropped]

    def walk(self) -> Iterator["Node"]:
        """This element and those inside it, in order. One dropped meanwhile is not entered."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            if not node.dropped:
                stack += reversed(node.elements())

    def plain(self) -> str:
        """All the text inside, dropped or not, on one line."""
        return " ".join("".join(s for s in self.descendants if type(s) is NavigableString).split())


@lru_cache(maxsize=8192)
def _name_words(name: str) -> frozenset[str]:
    plain = " ".join(part for part in name.split() if not _MODIFIER.search(part))
    return frozenset(word.lower() for word in _NAME_WORD.findall(plain))


class Page(BeautifulSoup):
    """A parsed page. `nodes` lists every element in document order, for scans that are cheap."""

    def __init__(self, html: str, deadline: limits.Deadline) -> None:
        self.deadline = deadline
        self.nodes: list[Node] = []
        self._depth = 0
        self._hollow_at = 0  # the depth of the element whose inside is being skipped
        self._overflow: str | None = None  # the open element below the deepest level
        super().__init__(
            # The prefix gives every page one root, and keeps lxml from reading a declaration.
            "<html>" + html.replace("\0", ""),
            "lxml",
            element_classes={Tag: Node},
            multi_valued_attributes=None,
            preserve_whitespace_tags={"pre", "code"},
            string_containers={},
            huge_tree=True,
        )

    @property
    def root(self) -> Node:
        return self.nodes[0]

    def named(self, *wanted: str) -> list[Node]:
        return [node for node in self.nodes if node.name in wanted]

    def matching(self, selectors: tuple[str, ...]) -> list[Node]:
        return cast(list[Node], self.select(", ".join(selectors))) if selectors else []

    def handle_starttag(self, name: str, *args: Any, **kwargs: Any) -> Tag | None:
        self._depth += 1
        limits.enforce(self._depth, limits.MAX_DEPTH, "levels of nesting")
        if self._hollow_at:
            return None
        if self._depth > _DEEPEST:
            self._close_overflow()
            self._overflow = name
        node = cast(Node, super().handle_starttag(name, *args, **kwargs))
        if attrs := node.attrs:
            node.words = _name_words(f"{attrs.get('class', '')} {attrs.get('id', '')}"[:500])
        if name in _UNSEEN:
            node.dropped = True
            if name in _HOLLOW and not node.attr("type").startswith(("application/ld", "math/")):
                self._hollow_at = self._depth
        self.nodes.append(node)
        if not len(self.nodes) % 1024:
            limits.enforce(len(self.nodes), limits.MAX_ELEMENTS, "elements")
            self.deadline.check()
        return node

    def handle_endtag(self, name: str, nsprefix: str | None = None) -> None:
        depth, self._depth = self._depth, self._depth - 1
        if self._hollow_at and depth > self._hollow_at:
            return
        self._hollow_at = 0
        if depth > _DEEPEST:
            self._close_overflow()
        elif depth > 1:  # the root stays open for whatever follows </html>
            super().handle_endtag(name, nsprefix)

    def handle_data(self, data: str) -> None:
        if not self._hollow_at:
            self.current_data.append(data)

    def _close_overflow(self) -> None:
        if self._overflow:
            super().handle_endtag(self._overflow)
            self._overflow = None
