"""Fold the constants of JavaScript modules: literals, and what is plainly put together from them.

Nothing here reaches the environment, a package or the clock: their values are UNKNOWN.
"""

import posixpath
from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from tree_sitter import Node

from freshdex.generators.javascript import values
from freshdex.generators.javascript.syntax import children, parse, text, unescaped
from freshdex.generators.javascript.values import UNKNOWN, Object, member

MAX_STEPS = 200_000
_MAX_DEPTH = 80
_ENDINGS = ("", ".ts", ".mts", ".js", ".mjs", ".cjs", ".json", "/index.ts", "/index.js")
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_TRANSPARENT = ("as_expression", "satisfies_expression", "non_null_expression", "await_expression")
_NO_RETURN = object()


@dataclass(frozen=True, slots=True)
class Scope:
    path: str  # of the module
    names: ChainMap[str, Any]
    exports: Object


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    node: Node
    scope: Scope


class Evaluator:
    """An evaluator of the modules of one project.

    `read` gives the text of a file, or None. A condition that cannot be decided, such as one on
    an environment variable, counts as `assume`. If that is None, its outcome is UNKNOWN.
    """

    def __init__(self, read: Callable[[str], str | None], assume: bool | None = None) -> None:
        self._read, self._assume = read, assume
        self._modules: dict[str, Any] = {}
        self._steps = self._depth = 0

    def module(self, path: str) -> Any:
        """Return what a module exports, with `module.exports` as its default too."""
        if path not in self._modules:
            self._modules[path] = UNKNOWN  # for a module that imports itself
            if (source := self._read(path)) is not None:
                self._modules[path] = self.exports(path, source)
        return self._modules[path]

    def scope(self, path: str, **names: Any) -> Scope:
        process = {"env": {"NODE_ENV": "production", UNKNOWN: UNKNOWN}, UNKNOWN: UNKNOWN}
        given = {"process": process, "__dirname": "/" + posixpath.dirname(path), **names}
        return Scope(path, ChainMap(given), {})

    def run(self, statement: Node | None, scope: Scope) -> Any:
        """Bind the names that a statement declares or changes. Return what it returns."""
        return self._limited(self._run, statement, scope)

    def value(self, expression: Node | None, scope: Scope) -> Any:
        return self._limited(self._value, expression, scope)

    def call(self, function: Any, *arguments: Any) -> Any:
        """Return the result of a function of the project's own."""
        if not isinstance(function, Function):
            return UNKNOWN
        field, scope = function.node.child_by_field_name, _inner(function.scope)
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
        return None if (result := self.run(body, scope)) is _NO_RETURN else result

    def _limited(self, read: Callable[[Node, Scope], Any], node: Node | None, scope: Scope) -> Any:
        if node is None:
            return _NO_RETURN if read == self._run else None
        self._steps += 1
        if self._steps > MAX_STEPS or self._depth > _MAX_DEPTH:
            return UNKNOWN
        self._depth += 1
        try:
            return read(node, scope)
        finally:
            self._depth -= 1

    def exports(self, path: str, source: str) -> Any:
        """Evaluate the text of a module."""
        program = parse(f"module.exports = {source}" if path.endswith(".json") else source, path)
        module: Object = {"exports": {}}
        scope = self.scope(path, module=module, exports=module["exports"])
        if program.type == "ERROR" or self.run(program, scope) is UNKNOWN:
            return UNKNOWN
        if scope.exports or module["exports"] == {}:
            return scope.exports or UNKNOWN
        named = module["exports"] if isinstance(module["exports"], dict) else {}
        return {"default": module["exports"], **named, "module.exports": module["exports"]}

    def imported(self, specifier: Any, scope: Scope, name: str = "") -> Any:
        """Return a module of the project, or one name from it. A package is UNKNOWN."""
        if not isinstance(specifier, str) or not specifier.startswith((".", "/")):
            return UNKNOWN
        path = posixpath.join("/", posixpath.dirname(scope.path), specifier)[1:]
        path = posixpath.normpath(path)
        typed = (path.removesuffix("js") + "ts",) if path.endswith("js") else ()
        for candidate in (*(path + ending for ending in _ENDINGS), *typed):
            if candidate.endswith(("js", "ts", ".json")):
                exports = self.module(candidate)
                if exports is not UNKNOWN:
                    whole = exports.get("module.exports", exports)
                    return exports.get(name, UNKNOWN) if name else whole
        return UNKNOWN

    def _run(self, node: Node, scope: Scope) -> Any:
        field, parts = node.child_by_field_name, children(node)
        match node.type:
            case "program" | "statement_block" | "else_clause":
                scope = scope if node.type == "program" else _inner(scope)
                for part in sorted(parts, key=lambda part: part.type != "function_declaration"):
                    if (result := self.run(part, scope)) is not _NO_RETURN:
                        return result
            case "lexical_declaration" | "variable_declaration":
                for part in parts:
                    value = self.value(part.child_by_field_name("value"), scope)
                    self._bind(part.child_by_field_name("name"), value, scope)
            case "function_declaration":
                scope.names[text(field("name"))] = Function(node, scope)
            case "expression_statement" if parts:
                self.value(parts[0], scope)
            case "return_statement":
                return self.value(parts[0], scope) if parts else None
            case "if_statement":
                if (holds := self._holds(self.value(field("condition"), scope))) is None:
                    return UNKNOWN
                return self.run(field("consequence" if holds else "alternative"), scope)
            case "try_statement":
                return self.run(field("body"), scope)
            case "for_in_statement" | "for_statement" | "while_statement" if self._assume:
                scope = _inner(scope)  # one round stands for all, and so differs from none
                self._bind(field("left"), UNKNOWN, scope)
                return self.run(field("body"), scope)
            case "import_statement":
                load = partial(self.imported, self.value(field("source"), scope), scope)
                for name, imported in imported_names(node).items():
                    scope.names[name] = partial(load, imported)  # read at its first use
            case "export_statement":
                self._export(node, scope)
        return _NO_RETURN

    def _export(self, node: Node, scope: Scope) -> None:
        field = node.child_by_field_name
        source = self.value(field("source"), scope)
        declared = Scope(scope.path, scope.names.new_child(), {})
        self.run(field("declaration"), declared)
        scope.names.update(declared.names.maps[0])
        is_default = any(child.type == "default" for child in node.children)
        for name, value in declared.names.maps[0].items():
            scope.exports["default" if is_default else name] = value
        if is_default and field("value"):
            scope.exports["default"] = self.value(field("value"), scope)
        for clause in children(node):
            for each in children(clause) if clause.type == "export_clause" else ():
                name = text(each.child_by_field_name("name"))
                value = self.imported(source, scope, name) if source else _look_up(name, scope)
                scope.exports[text(each.child_by_field_name("alias")) or name] = value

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
                return _look_up(text(node), scope)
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
            case "call_expression":
                return self._call(node, scope)
        return UNKNOWN

    def _holds(self, condition: Any) -> bool | None:
        return self._assume if condition is UNKNOWN else values.is_true(condition)

    def _key(self, node: Node, scope: Scope) -> Any:
        name = node.child_by_field_name("property")
        return text(name) if name else self.value(node.child_by_field_name("index"), scope)

    def _items(self, node: Node | None, scope: Scope) -> list[Any]:
        items: list[Any] = []
        for part in children(node):
            if part.type == "spread_element":
                values.spread(items, self.value(children(part)[0], scope))
            else:
                items.append(self.value(part, scope))
        self._steps += len(items) // 100
        return items

    def _object(self, node: Node, scope: Scope) -> Object:
        made: Object = {}
        for part in children(node):
            key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
            if part.type == "spread_element":
                values.assign(made, self.value(children(part)[0], scope))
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
        if owner := callee.child_by_field_name("object"):
            target, method = self.value(owner, scope), self._key(callee, scope)
            if isinstance(target, list) and method == "filter" and text(given) == "(Boolean)":
                return [item for item in target if values.is_true(item)]
            if isinstance(target, list) and method in ("map", "forEach") and arguments:
                return [self.call(arguments[0], item) for item in target[: MAX_STEPS - self._steps]]
            if isinstance(target, list | str):
                return values.call_method(target, method, arguments)
            function = member(target, method)
        else:
            function = self.value(callee, scope)
        if isinstance(function, Function):
            return self.call(function, *arguments)
        return values.call_builtin(name, arguments)


def imported_names(statement: Node) -> dict[str, str]:
    """Return each name that an `import` binds, with its name in the module, or "" for all of it."""
    names = {}
    for clause in children(statement):
        for part in children(clause) if clause.type == "import_clause" else ():
            if part.type == "identifier":
                names[text(part)] = "default"
            for each in children(part):
                name = text(each.child_by_field_name("name"))
                names[text(each.child_by_field_name("alias")) or name or text(each)] = name
    return names


def _inner(scope: Scope) -> Scope:
    return Scope(scope.path, scope.names.new_child(), scope.exports)


def _look_up(name: str, scope: Scope) -> Any:
    value = scope.names.get(name, UNKNOWN)
    return value() if isinstance(value, partial) else value
