"""A Liquid environment in which what fails leaves an unread mark, and all work is counted."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TextIO

from liquid import BlockNode, Node, RenderContext, Tag, Token, TokenStream
from liquid.exceptions import LiquidError, LiquidSyntaxError, OutputStreamLimitError
from liquid.future import Environment
from liquid.token import TOKEN_CONTENT, TOKEN_EOF, TOKEN_EXPRESSION, TOKEN_OUTPUT, TOKEN_TAG

from freshdex.clean.unread import unread
from freshdex.errors import PageError, enforce_limit
from freshdex.generators.expansion import MAX_INCLUDED_CHARACTERS
from freshdex.reasons import Reason

# In one page: each tag that is run, and each item that a filter or a loop takes.
MAX_STEPS = 300_000
_CHARACTERS_PER_STEP = 100
_START = re.compile(r"\{[{%]")
_TAG = re.compile(r"\s*+(#|\w*+)(.*)", re.S)
_END_OF_RAW = re.compile(r"\{%-?\s*+endraw\s*+-?%\}")
_BLOCKS = ("if", "unless", "case", "for", "tablerow", "capture", "ifchanged", "highlight")
_FAILURES = (LiquidError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class CountingContext(RenderContext):
    steps = 0

    def count(self, steps: int) -> None:
        self.steps += steps
        enforce_limit(self.steps, MAX_STEPS, "steps of Liquid")

    def raise_for_loop_limit(self, length: int = 1) -> None:
        self.count(length)

    def filter(self, name: str, token: Token | None) -> Callable[..., object]:
        return partial(self._filtered, name, super().filter(name, token))

    def _filtered(
        self, name: str, apply: Callable[..., object], *values: Any, **named: Any
    ) -> object:
        """Apply a filter, having counted the most that it can make of its arguments."""
        self.count(sum(map(_cost, values)))
        if name == "replace" and len(values) > 2:
            copies = str(values[0]).count(str(values[1]))
            self.count(copies * len(str(values[2])) // _CHARACTERS_PER_STEP)
        elif name == "join" and len(values) > 1 and isinstance(values[0], list | range):
            self.count(len(values[0]) * len(str(values[1])) // _CHARACTERS_PER_STEP)
        return apply(*values, **named)


def _cost(value: object) -> int:
    if isinstance(value, list):
        return (
            1 + len(value) // 10 + sum(_cost(each) for each in value if not isinstance(each, dict))
        )
    if isinstance(value, int):
        return (value.bit_length() // 64) ** 2  # to multiply or to print it
    return len(value) // _CHARACTERS_PER_STEP if isinstance(value, str) else _length(value)


def _length(value: object) -> int:
    return max(0, value.stop - value.start) if isinstance(value, range) else 0


class _Step(Node):
    """A node that is counted, and that writes a mark if it fails or could not be parsed."""

    def __init__(self, token: Token, node: Node | None, what: str) -> None:
        super().__init__(token)
        self.node, self.what = node, what
        self.blank = False

    def render_to_output(self, context: RenderContext, buffer: TextIO) -> int:
        assert isinstance(context, CountingContext)
        context.count(1)
        try:
            if self.node is None:
                return buffer.write(unread(self.what))
            return self.node.render(context, buffer)
        except OutputStreamLimitError:
            raise PageError(Reason.TOO_COMPLEX, "its Liquid writes too much text") from None
        except _FAILURES:
            return buffer.write(unread(self.what))


class _Guarded(Tag):
    def __init__(self, tag: Tag) -> None:
        super().__init__(tag.env)
        self._tag = tag

    def parse(self, stream: TokenStream) -> Node:
        token, start, depth = stream.current, stream.pos, stream.block_depth
        what = f"the Liquid tag {token.value}"
        if token.kind == TOKEN_OUTPUT:
            what = f"the Liquid variable {stream.peek.value.partition('|')[0]}"
        if token.kind == TOKEN_TAG and token.value.startswith("end"):  # of a plugin's block
            _skip(stream)
            return BlockNode(token, [])
        try:
            return _Step(token, self._tag.parse(stream), what)
        except LiquidError:
            if stream.current.kind == TOKEN_EOF and token.value in _BLOCKS:
                return _Step(token, None, what)  # it is never closed
            stream.pos, stream.block_depth = start, depth
            _skip(stream)
            return _Step(token, None, what)


def _skip(stream: TokenStream) -> None:
    """Go to the last token of a tag. What a condition holds is not shown if that is unknown."""
    name, depth = stream.current.value, 1
    is_block = stream.current.kind == TOKEN_TAG and name in _BLOCKS
    while is_block and depth and stream.current.kind != TOKEN_EOF:
        next(stream)
        if stream.current.kind == TOKEN_TAG:
            depth += (stream.current.value == name) - (stream.current.value == f"end{name}")
    if stream.peek.kind == TOKEN_EXPRESSION:
        next(stream)


class Templates(Environment):
    output_stream_limit = MAX_INCLUDED_CHARACTERS
    context_depth_limit = 100  # includes have a limit of their own

    def guard_tags(self) -> None:
        self.tags = {name: _Guarded(tag) for name, tag in self.tags.items() if name != "render"}

    def tokenizer(self) -> Callable[[str], Iterator[Token]]:
        return _tokens


def _tokens(source: str) -> Iterator[Token]:
    """Split a template, less its comments, in one pass. The library's lexer can take many."""
    done, trims, comments = 0, False, 0
    while True:
        start = _START.search(source, done)
        text = source[done : start.start() if start else None]
        text = text.lstrip() if trims else text
        text = text.rstrip() if start and source.startswith("-", start.end()) else text
        if text and not comments:
            yield Token(TOKEN_CONTENT, text, done, source)
        if not start:
            return
        end = _end_of(source, start)
        stated = source[start.end() : end]
        done, trims = end + 2, stated.endswith("-")
        stated = stated.removeprefix("-").removesuffix("-").strip()
        tag = _TAG.match(stated) if start[0] == "{%" else None
        name, expression = (tag[1], tag[2].strip()) if tag else (None, stated)
        if name == "raw":
            if not (closing := _END_OF_RAW.search(source, done)):
                raise LiquidSyntaxError("`{% raw %}` has no end", token=None)
            if not comments:
                yield Token(TOKEN_CONTENT, source[done : closing.start()], done, source)
            done, trims = closing.end(), False
        elif name == "comment" or comments:
            comments += (name == "comment") - (name == "endcomment")
        elif name != "#" and stated:
            yield Token(TOKEN_TAG if tag else TOKEN_OUTPUT, name or "", start.start(), source)
            if expression:
                yield Token(TOKEN_EXPRESSION, expression, start.end(), source)


def _end_of(source: str, start: re.Match[str]) -> int:
    if (end := source.find("%}" if start[0] == "{%" else "}}", start.end())) < 0:
        line = source[start.start() :][:40].partition("\n")[0]
        raise LiquidSyntaxError(f"`{line}` has no end", token=None)
    return end
