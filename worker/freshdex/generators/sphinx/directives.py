"""A directive in either syntax, and the part of a file that one includes."""

import ast
import re
import textwrap
import warnings
from collections.abc import Mapping
from typing import NamedTuple

from freshdex.generators.snippets import lines_in, ranges_of

_PART_OPTIONS = re.compile(r"(?:start|end)-.*|lines|pyobject")


class Directive(NamedTuple):
    name: str
    argument: str
    options: Mapping[str, str]
    body: str

    @property
    def part(self) -> str:
        """The options that choose a part of an included file."""
        return ", ".join(v for name, v in self.options.items() if _PART_OPTIONS.fullmatch(name))


def included_part(text: str, options: Mapping[str, str]) -> str | None:
    """Return what `include` takes of a file, or None if the file lacks it."""
    try:
        bounds = [options.get(name) for name in ("start-line", "end-line")]
        text = "\n".join(text.split("\n")[slice(*(int(n) if n else None for n in bounds))])
        if start := options.get("start-after"):
            text = text[text.index(start) + len(start) :]
        return text[: text.index(end)] if (end := options.get("end-before")) else text
    except ValueError:
        return None


def literal_part(text: str, options: Mapping[str, str]) -> str | None:
    """Return what `literalinclude` takes of a file, or None if the file lacks it."""
    lines = text.removesuffix("\n").split("\n")
    try:
        if name := options.get("pyobject"):
            lines = lines[_lines_of_object(text, name)]
        if start := options.get("start-at") or options.get("start-after"):
            lines = lines[_line_with(start, lines, 0) + ("start-at" not in options) :]
        if end := options.get("end-at"):
            lines = lines[: _line_with(end, lines, 0) + 1]
        elif end := options.get("end-before"):
            lines = lines[: _line_with(end, lines, 1)]
        code = "\n".join(lines)
        if "lines" in options:
            code = lines_in(code, ranges_of(options["lines"]) or [])
        if width := options.get("dedent"):
            code = "\n".join(line[int(width) :] for line in code.split("\n"))
    except (LookupError, SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    if "diff" in options or ("lines" in options and not code):
        return None
    code = textwrap.dedent(code) if options.get("dedent") == "" else code
    return "\n".join(filter(None, [options.get("prepend"), code, options.get("append")]))


def _line_with(words: str, lines: list[str], first: int) -> int:
    for number in range(first, len(lines)):
        if words in lines[number]:
            return number
    raise LookupError


def _lines_of_object(source: str, dotted_name: str) -> slice:
    with warnings.catch_warnings(action="ignore"):
        scope: ast.AST = ast.parse(source)
    for name in dotted_name.split("."):
        scope = found = _definitions(scope)[name]
    return slice(min(each.lineno for each in (found, *found.decorator_list)) - 1, found.end_lineno)


def _definitions(
    scope: ast.AST,
) -> dict[str, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef]:
    found = {}
    for child in ast.iter_child_nodes(scope):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            found[child.name] = child
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            found |= _definitions(child)
    return found
