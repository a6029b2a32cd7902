"""Convert Markdown to HTML: a file, a notebook's cell or a description in an API."""

import re
from html import escape
from itertools import pairwise

from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from freshdex.clean import limits
from freshdex.clean.text.anchors import ATTRIBUTE_LIST, add_github_anchors, read_stated_ids
from freshdex.clean.text.dialects import Dialects, add_dialects, find_dialects
from freshdex.clean.text.fences import read_fence
from freshdex.clean.text.formulas import read_block_formula, read_inline_formula, restore_signs
from freshdex.clean.text.tags import escape_false_tags, html_block_but_no_prose
from freshdex.document import LeftOut
from freshdex.errors import enforce_limit
from freshdex_producers.markdown import markdown_parser

_SPAN = re.compile(rf"\[([^\[\]]*+)\]{ATTRIBUTE_LIST.pattern}")
_CODE_SPAN = re.compile(r"`[^`]*`")
_BAR = re.compile(r"(?<!\\)\|")
_ALERT = re.compile(r"\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION|INFO|DANGER)\]", re.I)
_PLAIN_SENTENCE = re.compile(r"[A-Z][a-zA-Z0-9 ,.;:'\"()/?=-]*")
_DEEPEST = 90  # the parser silently drops what is below level 100


class MarkdownConverter:
    """A converter of the Markdown texts of one document.

    They share the limits on lines and tokens, unless `is_one_text` is false. A text `is_expanded`
    if the rules of its site's generator have replaced its templates and written its anchors.
    """

    def __init__(
        self, deadline: limits.Deadline, *, is_one_text: bool = True, is_expanded: bool = False
    ) -> None:
        self._is_one_text, self._is_expanded = is_one_text, is_expanded
        self.left_out: list[LeftOut] = []
        self._deadline = deadline
        self._filling: list[Token] = []  # the blocks first, and then each one's inline tokens
        self._tokens = self._lines = 0
        self._parser = parser = markdown_parser()
        blocks, inlines = parser.block.ruler, parser.inline.ruler
        blocks.before("table", "limits", self._keep_within_limits)
        blocks.before("table", "limits of rows", self._keep_within_limits, {"alt": ["blockquote"]})
        blocks.before("table", "formula", read_block_formula, {"alt": ["paragraph"]})
        blocks.at("table", _table_with_every_cell, {"alt": ["paragraph", "reference"]})
        ends = ["paragraph", "reference", "blockquote"]
        blocks.at("html_block", html_block_but_no_prose, {"alt": ends})
        inlines.after("text", "limits", self._keep_within_limits)
        inlines.before("escape", "formula", read_inline_formula)
        add_dialects(parser)
        parser.core.ruler.after("block", "stated ids", read_stated_ids)
        parser.validateLink = lambda url: True  # type: ignore[method-assign]  # `mark_links` chooses
        parser.add_render_rule("component", lambda _, tokens, at, *__: tokens[at].content)

    def html(self, text: str, *, github_anchors: bool = False) -> str:
        """Return a text's HTML, which leaves nothing open for the next text to fall into."""
        if _PLAIN_SENTENCE.fullmatch(text):
            return f"<p>{escape(text)}</p>"
        text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ").replace("\0", "")  # as pasted
        tokens = self._parser.parse(text, self._environment(text))
        for index, token in enumerate(tokens):
            if token.type == "fence":
                read_fence(token, self.left_out)
            elif token.type == "inline" and token.children:
                restore_signs(token.children)
                _read_extensions(tokens, index, token.children)
        unclosed = escape_false_tags(tokens, self.left_out)
        if github_anchors:
            add_github_anchors(tokens)
        return str(self._parser.renderer.render(tokens, self._parser.options, {})) + unclosed

    def outline(self, text: str, *, indented_code: bool = True) -> list[Token]:
        """Return a text's blocks. Only those of headings are parsed further, which is quick."""
        env = self._environment(text)
        with self._parser.reset_rules():
            self._parser.disable(["inline"] if indented_code else ["inline", "code"])
            tokens = self._parser.parse(text, env)
        for before, token in pairwise(tokens):
            if before.type == "heading_open":
                token.children = self._parser.parseInline(token.content, env)[0].children or []
                restore_signs(token.children)
        return tokens

    def _environment(self, text: str) -> dict[str, Dialects]:
        """Count a new text's lines, and return what the parser's rules need to know of it."""
        if not self._is_one_text:
            self._tokens = self._lines = 0
        self._lines += text.count("\n")
        enforce_limit(self._lines, limits.MAX_LINES, "lines")
        found = find_dialects(text, self.left_out, self._deadline, is_expanded=self._is_expanded)
        return {"dialects": found}

    def _keep_within_limits(self, state: StateBlock | StateInline, *_: object) -> bool:
        if state.tokens is not self._filling:
            self._filling, self._tokens = state.tokens, self._tokens + len(self._filling)
        enforce_limit(state.level, _DEEPEST, "levels of nesting")
        count = self._tokens + len(self._filling)
        enforce_limit(count, limits.MAX_MARKDOWN_TOKENS, "tokens of Markdown")
        self._deadline.check()
        return False  # a rule that matches nothing


def _table_with_every_cell(state: StateBlock, start: int, limit: int, silent: bool) -> bool:
    """Parse a table. Cells beyond the header's, which the parser drops, join the row's last."""
    first = len(state.tokens)
    if not table(state, start, limit, silent):
        return False
    cells: list[Token] = []
    for token in state.tokens[first:]:
        if token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and cells and (lines := cells[-1].map):
            row = state.src[
                state.bMarks[lines[0]] + state.tShift[lines[0]] : state.eMarks[lines[0]]
            ]
            if row.count("|") >= len(cells):
                _refill(cells, row.strip().removeprefix("|"))
            cells = []
    return True


def _refill(cells: list[Token], row: str) -> None:
    if not "".join(escapedSplit(row)[len(cells) :]).strip():
        return
    # The usual cause is a bar in code, which its author did not mean as a border.
    written = escapedSplit(_CODE_SPAN.sub(lambda code: _BAR.sub(r"\\|", code[0]), row))
    written[len(cells) - 1 :] = ["|".join(written[len(cells) - 1 :]).strip(" |")]
    for cell, text in zip(cells, [*written, *[""] * len(cells)], strict=False):
        cell.content = text.strip()


def _read_extensions(tokens: list[Token], index: int, children: list[Token]) -> None:
    """Apply small additions to CommonMark: `{#id .class}` and `> [!NOTE]`."""
    first = children[0]
    if tokens[index - 2].type == "blockquote_open" and (alert := _ALERT.match(first.content)):
        tokens[index - 2].attrSet("role", "note")
        first.content = f"{alert[1].title()}:{first.content[alert.end() :]}"
    if "}" not in tokens[index].content:
        return
    for at, child in enumerate(children):
        if child.type == "text":
            child.content = _SPAN.sub(r"\1", child.content)
            follows = at and children[at - 1].type in ("image", "link_close")
            if follows and (stated := ATTRIBUTE_LIST.match(child.content)):
                child.content = child.content[stated.end() :]
