"""Find the values that a Python file gives its names, without running it."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from freshdex.clean.unread import has_unread, unread

UNKNOWN: Any = object()  # what only a run could tell. A list may hold it among known items
_LONGEST = 200_000
_FIELD = re.compile(r"\{\{|\}\}|\{(\w*)\}")
_PERCENT = re.compile(r"%%|%(?:\((\w+)\))?[sd]")


class Namespace:
    """A module's names after its plain statements, with no variable set in the environment."""

    def __init__(self, tags: Iterable[str]) -> None:
        self.values: dict[str, Any] = {}
        self.tags = set(tags)  # Sphinx's `tags`, which it puts into conf.py
        self._room = 20 * _LONGEST  # for all that is joined, however often

    def read(self, statements: Iterable[ast.stmt], *, surely: bool = True) -> None:
        """Apply statements. Those that do not `surely` run make what they touch unknown."""
        for statement in statements:
            match statement:
                case ast.Assign(targets, value):
                    for target in targets:
                        self._assign(target, self.value(value), surely)
                case ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign(target, self.value(value), surely)
                case ast.AugAssign(ast.Name(name) as target, operator, value):
                    total = self.value(ast.BinOp(ast.Name(name), operator, value))
                    self._assign(target, total, surely)
                case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method), [*_, argument])):
                    self._call(name, method, self.value(argument), surely)
                case ast.If(test, body, otherwise) if (holds := self.holds(test)) is not None:
                    self.read(body if holds else otherwise, surely=surely)
                case ast.If(_, body, otherwise) | ast.For(body=body, orelse=otherwise):
                    self.read([*body, *otherwise], surely=False)
                case ast.Try(body) | ast.With(_, body):
                    self.read(body, surely=surely)
                case ast.ImportFrom(_, names):
                    self.values |= {each.asname or each.name: UNKNOWN for each in names}

    def holds(self, test: ast.expr) -> bool | None:
        value = self.value(test)
        return bool(value) if _is_known(value) else None

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name("tags"):
                return list(self.tags)
            case ast.Name(name):
                return self.values.get(name, UNKNOWN)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return [self.value(item) for item in items]
            case ast.Dict(keys, values):
                pairs = ((key and self.value(key), v) for key, v in zip(keys, values, strict=True))
                return {key: self.value(each) for key, each in pairs if isinstance(key, str)}
            case ast.JoinedStr(parts):
                return self._joined(map(self.value, parts))
            case ast.FormattedValue(inner, -1 | 115, None):  # plain, or with `!s`
                return self.value(inner)
            case ast.BinOp(left, ast.Add(), right):
                return self._sum(self.value(left), self.value(right))
            case ast.BinOp(left, ast.Mod(), right):
                return self._filled(self.value(left), _PERCENT, self.value(right))
            case ast.IfExp(test, body, otherwise) if (holds := self.holds(test)) is not None:
                return self.value(body if holds else otherwise)
            case ast.UnaryOp(ast.Not(), operand) if (holds := self.holds(operand)) is not None:
                return not holds
            case ast.BoolOp(operator, operands):
                for each in map(self.value, operands):
                    if not _is_known(each) or bool(each) == isinstance(operator, ast.Or):
                        break
                return each
            case ast.Compare(left, [comparison], [right]):
                return _compared(self.value(left), comparison, self.value(right))
            case ast.Call():
                return self._result(node)
        return UNKNOWN

    def _result(self, call: ast.Call) -> Any:
        given = [self.value(each) for each in call.args]
        named = {each.arg: self.value(each.value) for each in call.keywords}
        match call.func:
            case ast.Attribute(
                ast.Attribute(_, "environ") | ast.Name("environ"), "get"
            ) | ast.Attribute(_, "getenv"):
                return given[1] if len(given) > 1 else named.get("default")
            case ast.Attribute(ast.Name("tags"), "has") if given:
                return _compared(given[0], ast.In(), list(self.tags))
            case ast.Attribute(template, "format"):
                numbered = {str(number): each for number, each in enumerate(given)}
                return self._filled(self.value(template), _FIELD, numbered | named)
            case ast.Name("dict") if not given:
                return named
        return UNKNOWN

    def _assign(self, target: ast.expr, value: Any, surely: bool) -> None:
        match target:
            case ast.Name(name) if not surely and isinstance(value, list):
                self.values[name] = self._sum(self.values.get(name, []), [*value, UNKNOWN])
            case ast.Name(name):
                self.values[name] = value if surely else UNKNOWN
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))):
                self._call(name, "update", {key: value}, surely)
            case ast.Tuple(targets):
                fits = isinstance(value, list) and len(value) == len(targets)
                for at, each in enumerate(targets):
                    self._assign(each, value[at] if fits else UNKNOWN, surely)

    def _call(self, name: str, method: str, argument: Any, surely: bool) -> None:
        held = self.values.get(name)
        if (name, method) == ("tags", "add") and surely and isinstance(argument, str):
            self.tags.add(argument)
        elif isinstance(held, list) and method in ("append", "insert", "extend"):
            added = self._sum([], argument) if method == "extend" else [argument]
            self.values[name] = self._sum(held, added if surely else self._sum(added, UNKNOWN))
        elif isinstance(held, dict) and isinstance(argument, dict) and method == "update":
            added = argument if surely else dict.fromkeys(argument, UNKNOWN)
            self.values[name] = held | added if self._fits(len(held)) else UNKNOWN

    def _sum(self, left: Any, right: Any) -> Any:
        if isinstance(left, list) or isinstance(right, list):
            one, other = (each if isinstance(each, list) else [UNKNOWN] for each in (left, right))
            return one + other if self._fits(len(one) + len(other)) else [UNKNOWN]
        is_text = isinstance(left, str) or isinstance(right, str)
        return self._joined([left, right]) if is_text else UNKNOWN

    def _filled(self, template: Any, fields: re.Pattern[str], given: Any) -> Any:
        """Fill in a template of `%` or of `format`."""
        if not isinstance(template, str):
            return UNKNOWN
        if not isinstance(given, dict):
            given = {str(n): v for n, v in enumerate(given if isinstance(given, list) else [given])}
        pieces, done, unnamed = [], 0, 0
        for field in fields.finditer(template):
            is_escape = field[0] in ("%%", "{{", "}}")
            value = field[0][0] if is_escape else given.get(field[1] or str(unnamed), UNKNOWN)
            pieces += [template[done : field.start()], value]
            done, unnamed = field.end(), unnamed + (not is_escape and not field[1])
        return self._joined([*pieces, template[done:]])

    def _joined(self, pieces: Iterable[Any]) -> Any:
        """Join pieces as text. An unknown one becomes a mark, so that the rest stays of use."""
        texts = [text_of(piece, "a value that conf.py computes") for piece in pieces]
        return "".join(texts) if self._fits(sum(map(len, texts))) else UNKNOWN

    def _fits(self, length: int) -> bool:
        self._room -= length
        return length <= _LONGEST and self._room >= 0


def text_of(value: Any, what: str) -> str:
    """Return a string or a number as text, and anything else as the unread mark of `what`."""
    is_number = isinstance(value, int | float) and abs(value) < 1e100
    return str(value) if is_number or isinstance(value, str) else unread(what)


def _is_known(value: Any) -> bool:
    return value is not UNKNOWN and not (isinstance(value, str) and has_unread(value))


def _compared(left: Any, comparison: ast.cmpop, right: Any) -> Any:
    items = right if isinstance(right, list) else [right]
    if isinstance(left, list | dict) or not all(map(_is_known, [left, *items])):
        return UNKNOWN
    if isinstance(comparison, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
        return (left == right) == isinstance(comparison, ast.Eq | ast.Is)
    may_hold = isinstance(right, list | dict) or (isinstance(left, str) and isinstance(right, str))
    if isinstance(comparison, ast.In | ast.NotIn) and may_hold:
        return (left in right) == isinstance(comparison, ast.In)
    return UNKNOWN
