"""Fold JavaScript's expressions: literals, and what is plainly put together from them.

Nothing here reaches the environment, a package or the clock: their values are UNKNOWN.
"""

import posixpath
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from tree_sitter import Node

from freshdex.generators.javascript import values
from freshdex.generators.javascript.syntax import children, text, unescaped
from freshdex.generators.javascript.values import UNKNOWN, Object, member

MAX_STEPS = 200_000
NO_RETURN = object()  # the result of a statement after which the next one follows

_MAX_DEPTH = 80
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_FUNCTIONS = ("arrow_function", "function_expression", "method_definition")
_TRANSPARENT = ("as_expression", "satisfies_expression", "non_null_expression", "await_expression")


@dataclass(frozen=True, slots=True)
class Scope:
    path: str  # of the module
    names: ChainMap[str, Any]
    exports: Object

    def inner(self) -> "Scope":
        return Scope(self.path, self.names.new_child(), self.exports)

    def look_up(self, name: str) -> Any:
        value = self.names.get(name, UNKNOWN)
        return value() if isinstance(value, partial) else value  # an import is read when used

    def beside(self, name: str) -> str:
        """Return the path of a file that the module names. `/` is the top of the repository."""
        return posixpath.normpath(posixpath.join("/", posixpath.dirname(self.path), name)[1:])


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    node: Node
    scope: Scope


class Expressions(ABC):
    """The half of an evaluator that finds values, within limits on its steps and its depth.

    `read` gives the text of a file, or None. A condition that cannot be decided, such as one on
    an environment variable, counts as `assume`. If that is None, its outcome is UNKNOWN.
    """

    def __init__(self, read: Callable[[str], str | None], assume: bool | None = None) -> None:
        self._read, self._assume = read, assume
        self._modules: dict[str, Any] = {}
        self._steps = self._depth = 0

    @abstractmethod
    def run(self, statement: Node | None, scope: Scope) -> Any:
        """Bind the names that a statement declares or changes. Return what it returns."""

    @abstractmethod
    def imported(self, specifier: Any, scope: Scope, name: str = "") -> Any:
        """Return a module of the project, or one name from it. A package is UNKNOWN."""

    def value(self, expression: Node | None, scope: Scope) -> Any:
        return self._limited(self._value, expression, scope) if expression else None

    def call(self, function: Any, *arguments: Any) -> Any:
        """Return the result of a function of the project's own."""
        if not isinstance(function, Function):
            return UNKNOWN
        field, scope = function.node.child_by_field_name, function.scope.inner()
        if only := field("parameter"):
            scope.names[text(only)] = arguments[0] if arguments else None
        for at, parameter in enumerate(children(field("parameters"))):
            given = arguments[at] if at < len(arguments) else None
            if given is None:
                given = self.value(parameter.child_by_field_name("value"), scope)
            self._bind(parameter.child_by_field_name("pattern"), given, scope)
        body = field("body")
        if body and body.type != "statement_block":
            return self.value(body, scope)
        return None if (result := self.run(body, scope)) is NO_RETURN else result

    def _limited(self, read: Callable[[Node, Scope], Any], node: Node, scope: Scope) -> Any:
        self._steps += 1
        if self._steps > MAX_STEPS or self._depth > _MAX_DEPTH:
            return UNKNOWN
        self._depth += 1
        try:
            result = read(node, scope)
        finally:
            self._depth -= 1
        self._steps += len(result) // 100 if isinstance(result, str | list | dict) else 0
        return result

    def _bind(self, pattern: Node | None, value: Any, scope: Scope) -> None:
        if pattern is None:
            return
        field = pattern.child_by_field_name
        match pattern.type:
            case "identifier" | "shorthand_property_identifier_pattern":
                scope.names[text(pattern)] = value
            case "object_assignment_pattern" | "assignment_pattern":
                value = self.value(field("right"), scope) if value is None else value
                self._bind(field("left"), value, scope)
            case "array_pattern" | "object_pattern":
                for at, part in enumerate(children(pattern)):
                    named = part.child_by_field_name
                    key = text(named("key") or named("left") or part)
                    found = member(value, at if pattern.type == "array_pattern" else key)
                    self._bind(named("value") or part, found, scope)

    def _value(self, node: Node, scope: Scope) -> Any:
        field, parts = node.child_by_field_name, children(node)
        value = partial(self.value, scope=scope)
        match node.type:
            case kind if kind in _CONSTANTS:
                return _CONSTANTS[kind]
            case kind if kind in _FUNCTIONS:
                return Function(node, scope)
            case kind if kind in _TRANSPARENT:
                return value(parts[0])
            case "parenthesized_expression" | "template_substitution" | "type_assertion" if parts:
                return UNKNOWN if len(parts) > 1 and node.has_error else value(parts[-1])
            case "string":
                return unescaped(text(node)[1:-1])
            case "string_fragment" | "escape_sequence":
                return unescaped(text(node))
            case "template_string":
                return values.joined([value(part) for part in parts])
            case "number" if text(node).replace(".", "", 1).isdecimal():
                return float(text(node))
            case "regex" if text(field("flags")) in ("", "i"):
                flags = "(?i)" if field("flags") else ""
                return values.compiled(flags + text(field("pattern"))) or UNKNOWN
            case "identifier" | "shorthand_property_identifier":
                return scope.look_up(text(node))
            case "array":
                return self._items(node, scope)
            case "object":
                return self._object(node, scope)
            case "member_expression" | "subscript_expression":
                return member(value(field("object")), self._key(node, scope))
            case "ternary_expression":
                if (holds := self._holds(value(field("condition")))) is not None:
                    return value(field("consequence" if holds else "alternative"))
            case "unary_expression" if text(field("operator")) == "!":
                if (holds := self._holds(value(field("argument")))) is not None:
                    return not holds
            case "binary_expression":
                return self._operate(text(field("operator")), node, scope)
            case "assignment_expression":
                return self._store(field("left"), value(field("right")), scope)
            case "augmented_assignment_expression":
                result = self._operate(text(field("operator"))[:-1], node, scope)
                return self._store(field("left"), result, scope)
            case "new_expression" if text(field("arguments")).endswith("import.meta.url)"):
                if isinstance(name := value(children(field("arguments"))[0]), str):
                    return "/" + scope.beside(name)  # `new URL("./a.json", import.meta.url)`
            case "call_expression":
                return self._call(node, scope)
        return UNKNOWN

    def _affordable(self, items: list[Any]) -> list[Any]:
        self._steps += len(items)
        return list(items) if self._steps <= MAX_STEPS else [UNKNOWN]

    def _holds(self, condition: Any) -> bool | None:
        return self._assume if condition is UNKNOWN else values.is_true(condition)

    def _key(self, node: Node, scope: Scope) -> Any:
        name = node.child_by_field_name("property")
        return text(name) if name else self.value(node.child_by_field_name("index"), scope)

    def _items(self, node: Node | None, scope: Scope) -> list[Any]:
        items: list[Any] = []
        for part in children(node):
            if part.type == "spread_element":
                values.spread(items, self.value(part.named_children[-1], scope))
            else:
                items.append(self.value(part, scope))
        return items

    def _object(self, node: Node, scope: Scope) -> Object:
        made: Object = {}
        for part in children(node):
            key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
            if part.type == "spread_element":
                other = self.value(part.named_children[-1], scope)
                if other is UNKNOWN and self._assume is not False:
                    made.clear()  # it may replace any of them
                values.assign(made, other)
                continue
            name: Any = UNKNOWN if part.type == "ERROR" else text(key)
            if key.type in ("string", "computed_property_name"):
                name = self.value(key if key.type == "string" else children(key)[0], scope)
            value = self.value(part.child_by_field_name("value") or part, scope)
            name = values.as_text(name)
            made[name] = UNKNOWN if name is UNKNOWN else value
        return made

    def _operate(self, operator: str, node: Node, scope: Scope) -> Any:
        left = self.value(node.child_by_field_name("left"), scope)
        if operator in ("&&", "||", "??"):
            is_given = left is not None if operator == "??" and left is not UNKNOWN else left
            if (holds := self._holds(is_given)) is None:
                return UNKNOWN
            if holds != (operator == "&&"):
                return left if holds or left is not UNKNOWN else None
        right = self.value(node.child_by_field_name("right"), scope)
        if operator in ("&&", "||", "??"):
            return right
        if operator == "+" and str in (type(left), type(right)):
            return values.joined([left, right])
        if operator not in ("===", "==", "!==", "!="):
            return UNKNOWN
        if UNKNOWN in (left, right):
            if self._assume is None:
                return UNKNOWN
            is_same = self._assume != (None in (left, right))
        else:
            is_same = left is right if isinstance(left, list | dict) else left == right
        return is_same == operator.startswith("=")

    def _store(self, target: Node | None, value: Any, scope: Scope) -> Any:
        if target and (owner := target.child_by_field_name("object")):
            if isinstance(changed := self.value(owner, scope), dict):
                key = values.as_text(self._key(target, scope))
                changed[key] = UNKNOWN if key is UNKNOWN else value
        else:
            name = text(target)
            next((names for names in scope.names.maps if name in names), scope.names)[name] = value
        return value

    def _call(self, node: Node, scope: Scope) -> Any:
        callee = node.child_by_field_name("function")
        given = node.child_by_field_name("arguments")
        if callee is None or given is None or given.type != "arguments":
            return UNKNOWN
        name, arguments = text(callee), self._items(given, scope)
        if name in ("require", "import") and arguments:
            return self.imported(arguments[0], scope)
        if name.endswith("readFileSync") and arguments and isinstance(arguments[0], str):
            return self._read(scope.beside(arguments[0])) or UNKNOWN
        if owner := callee.child_by_field_name("object"):
            target, method = self.value(owner, scope), self._key(callee, scope)
            if method in ("map", "forEach", "filter") and arguments:
                items = self._affordable(target) if isinstance(target, list) else [UNKNOWN]
                if method != "filter":
                    return [self.call(arguments[0], item) for item in items]
                is_plain = text(given) == "(Boolean)"
                tests = (item if is_plain else self.call(arguments[0], item) for item in items)
                return [a for a, test in zip(items, tests, strict=True) if values.is_true(test)]
            if isinstance(target, list | str):
                return values.call_method(target, method, arguments)
            function = member(target, method)
        else:
            function = self.value(callee, scope)
        if isinstance(function, Function):
            return self.call(function, *arguments)
        return values.call_builtin(name, arguments)
