"""A BeautifulSoup tree that is pruned and bounded while lxml parses it."""

import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, cast

from bs4 import BeautifulSoup, MarkupResemblesLocatorWarning
from bs4.builder._lxml import LXMLTreeBuilder
from bs4.element import NavigableString, Tag

from freshdex.clean import limits
from freshdex.errors import PageError
from freshdex.reasons import Reason

warnings.filterwarnings("ignore", category=MarkupResemblesLocatorWarning, module=__name__)


def names(text: str) -> frozenset[str]:
    """A vocabulary, written as words with spaces between them."""
    return frozenset(text.split())


HEADINGS = names("h1 h2 h3 h4 h5 h6")
BLOCKS = HEADINGS | names(
    """address article aside blockquote body caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form header hgroup hr html legend li main menu nav noscript
    ol p pre section summary table tbody td tfoot th thead tr ul"""
)
# Nothing inside these is built.
_HOLLOW = names("audio canvas datalist iframe noembed noframes script select style svg video")
_UNSEEN = _HOLLOW | names("input link meta rp template textarea title")
# Nor are these, such as a highlighter's tokens, unless they may be lines, gutters or hidden.
_STYLING = names("span em i u font")
_CODE = names("pre code dt")
_TELLING = re.compile(r"line|\bln|gutter|num|hid|none|sr-|reader|viewcode|math|katex", re.I)
_ROLE_TAGS = {"table": "table", "row": "tr", "cell": "td", "columnheader": "th", "rowheader": "th"}
# Deeper elements become siblings, as in a browser. Code that walks the tree may thus recurse.
_DEEPEST = 128
# Classes that give a style, a state or a topic, not a purpose: "[&_nav]:p-2", "has-sidebar".
_MODIFIER = re.compile(r"[:\[]|(?:^|[-_])(?:has|no|with|without)[-_]|^(?:tag|category|is|topic)-")
_HASH = re.compile(r"[^\W_]*\d[A-Za-z]+\d[^\W_]*")  # "c1ad27" holds no word "ad"
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Node(Tag):
    """An element, with what cleaning has learnt about it."""

    dropped = False  # marking is constant time, where `extract` searches the siblings
    chars = 0  # of text, without what is dropped
    linked = 0  # those of `chars` that are in links
    prose = 0  # those of `chars` that are in sentences, code or data
    has_text = False  # directly, and not only in its children
    is_block = False  # or holds one
    label: str | None = None  # of a tab panel
    classes: tuple[str, ...] = ()
    words: frozenset[str] = frozenset()  # of its classes and id: "mainNav" is "main" and "nav"

    def attr(self, name: str) -> str:
        return self.attrs.get(name, "")  # type: ignore[return-value]  # no list is parsed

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


def _names_of(classes: str, id_: str) -> tuple[tuple[str, ...], frozenset[str]]:
    split, words = _split(classes[:500])
    return split, words | _split(id_[:100])[1] if id_ else words


@lru_cache(maxsize=8192)
def _split(value: str) -> tuple[tuple[str, ...], frozenset[str]]:
    split = tuple(value.split())
    plain = " ".join(name for name in split if not _MODIFIER.search(name))
    return split, frozenset(word.lower() for word in _NAME_WORD.findall(_HASH.sub(" ", plain)))


def _tag_for_role(attrib: dict[str, str]) -> str | None:
    if attrib["role"] != "heading":
        return _ROLE_TAGS.get(attrib["role"])
    tag = f"h{attrib.get('aria-level')}"
    return tag if tag in HEADINGS else "h2"


class HtmlTree(BeautifulSoup):
    """A parsed page. `nodes` lists its elements in document order, for scans that are cheap.

    With `exact`, elements that only style their text are built too, for selectors to match.
    """

    def __init__(self, html: str, deadline: limits.Deadline, *, exact: bool = False) -> None:
        builder = _Builder(deadline, exact)
        super().__init__(html.replace("\0", ""), builder=builder, element_classes={Tag: Node})
        if not builder.nodes:
            raise PageError(Reason.EMPTY, "the page is blank")
        self.deadline = deadline
        self.nodes = builder.nodes
        self.root = builder.nodes[0]

    def named(self, *wanted: str) -> list[Node]:
        return [node for node in self.nodes if node.name in wanted]

    def matching(self, selectors: tuple[str, ...]) -> list[Node]:
        return cast(list[Node], self.select(", ".join(selectors))) if selectors else []


class _Builder(LXMLTreeBuilder):
    """Hears lxml's events. Building an element costs more than all else that is done to it."""

    soup: BeautifulSoup

    def __init__(self, deadline: limits.Deadline, exact: bool) -> None:
        super().__init__(
            huge_tree=True,
            multi_valued_attributes=None,
            preserve_whitespace_tags={"pre", "code"},
            string_containers={},
        )
        self.nodes: list[Node] = []
        self._deadline = deadline
        self._exact = exact
        self._open: list[str | None] = []  # None for an element that was not built
        self._hollow_at = 0  # the depth of the element whose inside is being skipped
        self._in_code = 0
        self._overflow: str | None = None  # the open element below the deepest level

    def prepare_markup(self, markup: Any, *_: Any, **__: Any) -> Iterator[Any]:
        yield markup, None, None, False  # already decoded, and HTML whatever it declares

    def start(self, tag: Any, attrib: Any, nsmap: Any = None) -> None:
        self._open.append(None)
        depth = len(self._open)
        if depth > _DEEPEST:
            limits.enforce(depth, limits.MAX_DEPTH, "levels of nesting")
        if self._hollow_at or (tag in _STYLING and self._only_styles(tag, attrib)):
            return
        if "role" in attrib and tag in ("div", "span", "p") and not self._exact:
            tag = _tag_for_role(attrib) or tag
        if depth > _DEEPEST:
            self._close_overflow()
            self._overflow = tag
        node = cast(Node, self.soup.handle_starttag(tag, None, None, {}))
        self._open[-1] = tag
        self._in_code += tag in _CODE
        if attrib:
            node.attrs = attrib
            node.classes, node.words = _names_of(attrib.get("class", ""), attrib.get("id", ""))
        if tag in _UNSEEN:
            node.dropped = True
            if tag in _HOLLOW and not node.attr("type").startswith(("application/ld", "math/")):
                self._hollow_at = depth
        self.nodes.append(node)
        if not len(self.nodes) % 1024:
            limits.enforce(len(self.nodes), limits.MAX_ELEMENTS, "elements")
            self._deadline.check()

    def end(self, tag: Any) -> None:
        depth = len(self._open)
        if not depth or not (built := self._open.pop()):
            return
        self._hollow_at = 0
        self._in_code -= built in _CODE
        if depth > _DEEPEST:
            self._close_overflow()
        elif depth > 1:  # the root stays open for whatever follows </html>
            self.soup.handle_endtag(built)

    def data(self, data: Any) -> None:
        if not self._hollow_at:
            self.soup.handle_data(data)

    def comment(self, text: Any) -> None:
        """Not built."""

    def _only_styles(self, tag: str, attrib: dict[str, str]) -> bool:
        if self._exact:
            return False
        if not attrib:
            return True
        if len(attrib) > 1 or not (self._in_code or tag == "em"):
            return False
        value = attrib.get("class") or attrib.get("style")
        return value is not None and not _TELLING.search(value)

    def _close_overflow(self) -> None:
        if self._overflow:
            self.soup.handle_endtag(self._overflow)
            self._overflow = None
