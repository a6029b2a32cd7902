"""Follow the statements of JavaScript modules, to find the constants that they export."""

import posixpath
from collections import ChainMap
from functools import partial
from typing import Any

from tree_sitter import Node

from freshdex.generators.javascript import values
from freshdex.generators.javascript.expressions import NO_RETURN, Expressions, Function, Scope
from freshdex.generators.javascript.syntax import children, imported_names, parse, text
from freshdex.generators.javascript.values import UNKNOWN, Object

_ENDINGS = ("", ".ts", ".mts", ".js", ".mjs", ".cjs", ".json", "/index.ts", "/index.js")
_BLOCKS = (
    "program",
    "statement_block",
    "else_clause",
    "switch_body",
    "switch_case",
    "switch_default",
)


class Evaluator(Expressions):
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
        return self._limited(self._run, statement, scope) if statement else NO_RETURN

    def exports(self, path: str, source: str) -> Any:
        """Evaluate the text of a module."""
        is_data = path.endswith(".json")
        program = parse("" if is_data else source, path)
        module: Object = {"exports": values.call_builtin("JSON.parse", [source]) if is_data else {}}
        scope = self.scope(path, module=module, exports=module["exports"])
        if program.type == "ERROR" or self.run(program, scope) is UNKNOWN:
            return UNKNOWN
        if scope.exports or module["exports"] == {}:
            return scope.exports or UNKNOWN
        named = module["exports"] if isinstance(module["exports"], dict) else {}
        return {"default": module["exports"], **named, "module.exports": module["exports"]}

    def imported(self, specifier: Any, scope: Scope, name: str = "") -> Any:
        if not isinstance(specifier, str) or not specifier.startswith((".", "/")):
            return UNKNOWN
        path = scope.beside(specifier)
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
            case kind if kind in _BLOCKS:
                scope = scope if node.type == "program" else scope.inner()
                for part in sorted(parts, key=lambda part: part.type != "function_declaration"):
                    if (result := self.run(part, scope)) is not NO_RETURN:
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
            case "for_in_statement" | "for_statement" | "while_statement" | "switch_statement":
                return self._run_loop(node, scope.inner())
            case "import_statement":
                load = partial(self.imported, self.value(field("source"), scope), scope)
                for name, imported in imported_names(node).items():
                    scope.names[name] = partial(load, imported)
            case "export_statement":
                self._export(node, scope)
        return NO_RETURN

    def _run_loop(self, node: Node, scope: Scope) -> Any:
        """Go through an array. Any other loop, or a `switch`, is a condition that is undecided."""
        field = node.child_by_field_name
        items = self.value(field("right"), scope) if text(field("operator")) == "of" else None
        if not isinstance(items, list):
            if self._assume is None:
                return UNKNOWN
            items = [UNKNOWN] * self._assume
        for item in self._affordable(items):
            self._bind(field("left"), item, scope)
            if (result := self.run(field("body"), scope)) is not NO_RETURN:
                return result
        cases = children(field("body")) if node.type == "switch_statement" else []
        return self.run(next((c for c in cases if c.type == "switch_default"), None), scope)

    def _export(self, node: Node, scope: Scope) -> None:
        field = node.child_by_field_name
        source = self.value(field("source"), scope)
        declared = scope.inner()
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
                value = self.imported(source, scope, name) if source else scope.look_up(name)
                scope.exports[text(each.child_by_field_name("alias")) or name] = value
