"""Parse JavaScript and TypeScript, and read the text of the tree's leaves."""

import re

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

_WITH_JSX = Language(tree_sitter_typescript.language_tsx())
_WITH_CASTS = Language(tree_sitter_typescript.language_typescript())  # `<Config>{}` is no element
_ESCAPE = re.compile(r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|(\r\n|.))", re.S)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\r\n": ""}


def parse(source: str, path: str = "") -> Node:
    language = _WITH_CASTS if path.endswith((".ts", ".mts", ".cts")) else _WITH_JSX
    return Parser(language).parse(source.encode(errors="replace")).root_node


def parse_expression(source: str) -> Node | None:
    """Return the tree of one expression, or None if `source` is anything else."""
    program = parse(f"({source}\n)")
    statements = children(program)
    return None if program.has_error or len(statements) != 1 else children(statements[0])[0]


def children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def text(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def unescaped(raw: str) -> str:
    """Return the text that the inside of a string literal stands for."""

    def character(escape: re.Match[str]) -> str:
        try:
            return chr(int(escape[1] or escape[2] or escape[3], 16))
        except (TypeError, ValueError, OverflowError):
            return _ESCAPED.get(escape[4], escape[4] or "")

    halves = _ESCAPE.sub(character, raw)  # an emoji may be written as two surrogates
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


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
