"""A BeautifulSoup tree that is pruned and bounded while lxml parses it."""

import re
import sys
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import MappingProxyType
from typing import Any, cast

from bs4 import BeautifulSoup, MarkupResemblesLocatorWarning
from bs4.builder._lxml import LXMLTreeBuilder
from bs4.element import NavigableString, Tag

from freshdex.clean import limits
from freshdex.clean.sieve import HOLLOW, Sieve, refuse_if_too_large
from freshdex.clean.vocabulary import HEADINGS, names
from freshdex.errors import PageError
from freshdex.reasons import Reason

warnings.filterwarnings("ignore", category=MarkupResemblesLocatorWarning, module=__name__)


BLOCKS = HEADINGS | names(
    """address article aside blockquote body caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form header hgroup hr html legend li main menu nav noscript
    ol p pre section summary table tbody td tfoot th thead tr ul"""
)
_UNSEEN = HOLLOW | names("input link meta rp template textarea title")
# Deeper elements become siblings, as in a browser. Code that walks the tree may thus recurse.
_DEEPEST = 128
# Classes that give a style, a state or a topic, not a purpose: "[&_nav]:p-2", "has-sidebar".
_MODIFIER = re.compile(r"[:\[]|(?:^|[-_])(?:has|no|with|without)[-_]|^(?:tag|category|is|topic)-")
_HASH = re.compile(r"[^\W_]*\d[A-Za-z]+\d[^\W_]*")  # "c1ad27" holds no word "ad"
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


_NO_WORDS: frozenset[str] = frozenset()
_NO_ATTRIBUTES: Any = MappingProxyType({})
# Slots, since a dictionary for each element and each text is most of a large page's memory.
_LINKS = names("parent previous_element next_element previous_sibling next_sibling")
_LEARNT = names("dropped chars linked prose has_text is_block label classes words")


class Text(NavigableString):
    __slots__ = (*_LINKS, "hidden")


class Node(Tag):
    """An element, with what cleaning has learnt about it."""

    __slots__ = (*_LINKS, *names("name attrs contents"), *_LEARNT)

    namespace = prefix = sourceline = sourcepos = None
    hidden = known_xml = can_be_empty_element = False
    interesting_string_types = {Text}  # noqa: RUF012

    dropped: bool  # marking is constant time, where `extract` searches the siblings
    chars: int  # of text, without what is dropped
    linked: int  # those of `chars` that are in links
    prose: int  # those of `chars` that are in sentences, code or data
    has_text: bool  # directly, and not only in its children
    is_block: bool  # or holds one
    label: str | None  # of a tab panel
    classes: tuple[str, ...]
    words: frozenset[str]  # of its classes and id: "mainNav" is "main" and "nav"

    def __init__(
        self,
        _parser: object,
        _builder: object,
        name: str,
        _namespace: object,
        _prefix: object,
        _attrs: object,
        parent: Tag | None,
        previous: Tag | None,
        **_: object,
    ) -> None:
        """In place of Tag's, which gives each element its own copy of all that they share."""
        self.name, self.attrs, self.contents = sys.intern(name), _NO_ATTRIBUTES, []
        self.dropped = self.has_text = self.is_block = False
        self.chars = self.linked = self.prose = 0
        self.label, self.classes, self.words = None, (), _NO_WORDS
        self.setup(parent, previous)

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
        return " ".join("".join(s for s in self.descendants if type(s) is Text).split())


def _names_of(classes: str, id_: str) -> tuple[tuple[str, ...], frozenset[str]]:
    split, words = _split(classes[:500])
    return split, words | _split(id_[:100])[1] if id_ else words


@lru_cache(maxsize=8192)
def _split(value: str) -> tuple[tuple[str, ...], frozenset[str]]:
    split = tuple(value.split())
    plain = " ".join(name for name in split if not _MODIFIER.search(name))
    return split, frozenset(word.lower() for word in _NAME_WORD.findall(_HASH.sub(" ", plain)))


class HtmlTree(BeautifulSoup):
    """A parsed page. `nodes` lists its elements in document order, for scans that are cheap.

    With `exact`, elements that only style their text are built too, for selectors to match.
    """

    def __init__(self, html: str, deadline: limits.Deadline, *, exact: bool = False) -> None:
        if len(html) > 2 * limits.MAX_ELEMENTS:  # a shorter page cannot have too many
            refuse_if_too_large(html, exact)
        builder = _Builder(deadline, exact)
        super().__init__(
            html.replace("\0", ""),
            builder=builder,
            element_classes={Tag: Node, NavigableString: Text},
        )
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
        self._sieve = Sieve(exact)
        self._overflow: str | None = None  # the open element below the deepest level

    def prepare_markup(self, markup: Any, *_: Any, **__: Any) -> Iterator[Any]:
        yield markup, None, None, False  # already decoded, and HTML whatever it declares

    def start(self, tag: Any, attrib: Any, nsmap: Any = None) -> None:
        if (tag := self._sieve.start(tag, attrib)) is None:
            return
        if len(self._sieve.open) > _DEEPEST:
            self._close_overflow()
            self._overflow = tag
        node = cast(Node, self.soup.handle_starttag(tag, None, None, {}))
        if attrib:
            node.attrs = {sys.intern(name): value for name, value in attrib.items()}
            node.classes, node.words = _names_of(attrib.get("class", ""), attrib.get("id", ""))
        node.dropped = tag in _UNSEEN
        self.nodes.append(node)
        if not len(self.nodes) % 1024:
            self._deadline.check()

    def end(self, tag: Any) -> None:
        depth = len(self._sieve.open)
        if (built := self._sieve.end(tag)) is None:
            return
        if depth > _DEEPEST:
            self._close_overflow()
        elif depth > 1:  # the root stays open for whatever follows </html>
            self.soup.handle_endtag(built)

    def data(self, data: Any) -> None:
        if not self._sieve.in_hollow:
            self.soup.handle_data(data)

    def comment(self, text: Any) -> None:
        """Not built."""

    def _close_overflow(self) -> None:
        if self._overflow:
            self.soup.handle_endtag(self._overflow)
            self._overflow = None
