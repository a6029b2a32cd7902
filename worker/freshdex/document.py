"""What the stages hand each other: a cleaned document, and the chunks cut from it.

All offsets count code points in `Document.text`; starts are inclusive and ends exclusive.
"""

import re
from dataclasses import dataclass, field
from enum import StrEnum

# Raised whenever the same input and settings would give another document, or other chunks. Each
# page is then processed again at its next check, even if its bytes are the same.
CLEANER_VERSION = 3
CHUNKER_VERSION = 3

_EXCERPT_SIDE = 40

# Each branch opens with its sign, for which `re` can scan, and then checks that it begins a line.
_TABLE_ROW = re.compile(r"\|(?<!..) .*")
_MARKUP = re.compile(r"``*|\|(?<!..)(?:-\|)+$\n?|#(?<!..)#{0,5} |>(?<!..) ", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\S)\|(?: |$)")


class BlockKind(StrEnum):
    HEADING = "heading"
    PARAGRAPH = "paragraph"
    LIST_ITEM = "list_item"
    CODE = "code"
    TABLE = "table"
    DEFINITION = "definition"  # a term, API signature, question or tab label; its body follows
    NOTE = "note"


TITLE_KINDS = (BlockKind.HEADING, BlockKind.DEFINITION)  # blocks that name the text after them


@dataclass(frozen=True, slots=True)
class Block:
    """One piece of Markdown. Blocks are in order, and only white space lies between them."""

    kind: BlockKind
    start: int
    end: int
    heading_path: tuple[str, ...] = ()  # a heading's path ends with itself
    anchor: str | None = None  # the page's own fragment, without "#"
    terms: tuple[str, ...] = ()  # enclosing definitions; a definition's terms end with itself
    level: int = 0  # a heading's rank, or a list item's depth from 1
    language: str | None = None  # of code
    # Where the rows of a table or the lines of code begin. What comes before (caption, header
    # and rule; the opening fence) is repeated over every later piece of a block that is split.
    body_start: int | None = None


@dataclass(frozen=True, slots=True)
class PageMetadata:
    """The metadata that a page declares about itself. Dates are RFC 3339."""

    title: str | None = None
    language: str | None = None
    canonical_url: str | None = None
    publisher: str | None = None
    published_at: str | None = None
    modified_at: str | None = None
    ocr: bool | None = None  # True if some of the text was recognised in a picture


@dataclass(frozen=True, slots=True)
class Link:
    """A link in a document. Its URL is kept here, since `Document.text` has only its words."""

    start: int
    text: str
    url: str  # absolute


@dataclass(frozen=True, slots=True)
class Unread:
    """Content that was seen and could not be read. The text has `[unread: what]` at `start`."""

    what: str
    start: int
    heading_path: tuple[str, ...] = ()

    def excerpt(self, text: str) -> str:
        """Return the mark with the words around it, from its document's text."""
        begin, end = self.start - _EXCERPT_SIDE, text.find("]", self.start) + 1 + _EXCERPT_SIDE
        return " ".join(text[max(begin, 0) : end].split())


@dataclass(frozen=True, slots=True)
class LeftOut:
    """Text of the source that is not in the document, for a reason such as "hidden"."""

    reason: str
    text: str


@dataclass(frozen=True, slots=True)
class Document:
    text: str
    blocks: tuple[Block, ...]
    metadata: PageMetadata = PageMetadata()
    links: tuple[Link, ...] = ()  # in the order of the text
    unread: tuple[Unread, ...] = ()  # the first of them; any makes the page incomplete
    # The first for each reason, without repeats. A page with another menu is the same document.
    left_out: tuple[LeftOut, ...] = field(default=(), compare=False)


@dataclass(frozen=True, slots=True)
class Chunk:
    """A slice of a document, with what it needs to be read and found alone."""

    start: int
    end: int
    start_sentence: int
    end_sentence: int
    text: str  # the slice, plus a repeated table header or a reopened fence
    context: str  # title, headings and signature: searched with the text, but not shown
    heading_path: tuple[str, ...]
    anchor: str | None
    parent: tuple[int, int] | None = None  # the enclosing section, under `parent-child`

    @property
    def searched(self) -> str:
        return in_context(self.context, self.text)

    @property
    def embedded(self) -> str:
        """The exact string that the model sees."""
        return without_markup(self.searched)


def in_context(context: str, text: str) -> str:
    """Join a chunk's context and text into the string that is searched."""
    return f"{context}\n{text}" if context else text


def without_markup(markdown: str) -> str:
    """Strip Markdown syntax, which is a tenth of a manual's tokens and matches no question."""
    cells = _TABLE_ROW.sub(lambda row: _CELL_BORDER.sub("", row[0]).rstrip(), markdown)
    return _MARKUP.sub("", cells).strip() or markdown


def primary_language(tag: str) -> str:
    """Return the primary subtag of a language tag, in lower case: `pt` for `pt-BR`."""
    return tag.replace("_", "-").partition("-")[0].lower()
