"""What Sphinx's roles, directives and conditions mean, in reStructuredText and in MyST alike."""

import ast
import re
from collections.abc import Container
from typing import NamedTuple

from freshdex.clean.unread import unread

# The directives by which the generator's rules tell the reader what they found in other files.
REFERENCES = "freshdex-references"  # JSON: a `Reference` for each `reference_key`
MARKDOWN = "freshdex-markdown"  # JSON: the text of an included Markdown file
ANCHOR = "freshdex-anchor"  # the id of what follows
RST = "freshdex-rst:"  # opens a line of Markdown whose rest is reStructuredText, as JSON

HTML_TAGS = frozenset({"html", "format_html", "builder_html"})
CODE_DIRECTIVES = {
    *("code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "productionlist"),
    *("ipython", "plot", "jupyter-execute", "code-tab", "prompt", "mermaid", "graphviz", "uml"),
}
INCLUDES = {"include", "literalinclude", "mdinclude"}
UNSEEN = {  # with the reason
    **dict.fromkeys(("toctree", "contents"), "table of contents"),
    **dict.fromkeys(("index", "highlight", "currentmodule", "tabularcolumns"), "setting"),
    **dict.fromkeys(("default-domain", "moduleauthor", "sectionauthor", "codeauthor"), "setting"),
    **dict.fromkeys(("program", "py:currentmodule", "spelling", "spelling:word-list"), "setting"),
    **dict.fromkeys(("testsetup", "testcleanup"), "hidden code"),
    "raw": "raw output that is not HTML",
}
VERSION_NOTES = {
    "versionadded": "Added in version",
    "version-added": "Added in version",
    "versionchanged": "Changed in version",
    "version-changed": "Changed in version",
    "versionremoved": "Removed in version",
    "version-removed": "Removed in version",
    "deprecated": "Deprecated since version",
    "version-deprecated": "Deprecated since version",
}
WRAPPERS = {
    *("glossary", "tabs", "tab-set", "hlist", "grid", "module", "py:module", "rst-class"),
    *("cssclass", "grid-item", "card-carousel"),
}
PYTHON_OBJECTS = {
    *("function", "class", "exception", "method", "classmethod", "staticmethod", "attribute"),
    *("property", "data", "decorator", "decoratormethod", "type"),
}
_SHOWN_AS_WRITTEN = re.compile(
    r"(?:py|c|cpp|js|rst|std|http):.*|(?:cmd)?option|envvar|confval|describe|object|centered"
    r"|button-.*|.*card|.*tab(?:-item)?|dropdown|collapse|toggle|details|margin|sidebar|topic|acks"
)
_GENERATING = re.compile(r"(?:\w+:)?auto.*|doxygen.*|argparse|click|jinja|datatemplate.*")

_TITLED = re.compile(r"(.*?\S) ?<([^<>]*)>")
_PROSE_ROLES = {"ref", "doc", "term", "abbr", "dfn", "guilabel", "menuselection", "download"}
_VERBATIM_ROLES = {"file", "samp", "command", "kbd", "program", "regexp", "expr", "texpr"}
_NUMBERED_PAPERS = {
    "pep": "https://peps.python.org/pep-{:04}/",
    "rfc": "https://datatracker.ietf.org/doc/html/rfc{}.html",
}


class Reference(NamedTuple):
    """What a role shows."""

    words: str
    url: str | None = None
    is_code: bool = False


def reference_key(role: str, text: str) -> str:
    return " ".join([role.lower(), *text.replace("\\", "").split()])


def title_and_target(text: str) -> tuple[str, str]:
    """Part the text of a role, as in `title <target>`. Most have no title."""
    text = " ".join(text.split())
    titled = _TITLED.fullmatch(text)
    return (titled[1], titled[2]) if titled else ("", text)


def plain_reference(role: str, text: str) -> Reference:
    """Return what a role shows if no other page is known."""
    kind = role.lower().rpartition(":")[2]
    if kind in _VERBATIM_ROLES:
        return Reference(text, is_code=True)
    title, target = title_and_target(text)
    if kind in _NUMBERED_PAPERS and (paper := re.fullmatch(r"([0-9]{1,6})(#.*)?", target)):
        url = _NUMBERED_PAPERS[kind].format(int(paper[1])) + (paper[2] or "")
        return Reference(title or f"{kind.upper()} {paper[1]}", url)
    if kind not in _PROSE_ROLES and f"{title} <" not in " ".join(text.split()):
        title, target = "", text  # a type's argument, as in `vector<int>`
    words = title or re.sub(r"^!(?=\w)|^~(?=[\w.]+(?:\(\))?$)(?:.*\.)?", "", target)
    return Reference(words, is_code=kind not in _PROSE_ROLES)


def generated_mark(name: str, *, in_project: bool) -> str:
    """Return the unread mark for a directive whose text comes from running code, else nothing.

    In a project that is any unknown one, since only its extension knows what it adds.
    """
    is_known = name in PYTHON_OBJECTS or _SHOWN_AS_WRITTEN.fullmatch(name)
    if _GENERATING.fullmatch(name) or (in_project and not is_known):
        return unread(f"the output of {name}")
    return ""


def tags_hold(condition: str, tags: Container[str]) -> bool:
    """Say whether the condition of `only` holds. As in Sphinx, one that does not parse does."""

    def value(node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return name in tags
            case ast.Constant(bool(stated)):
                return stated
            case ast.UnaryOp(ast.Not(), operand):
                return not value(operand)
            case ast.BoolOp(operator, operands):
                return (all if isinstance(operator, ast.And) else any)(map(value, operands))
        raise ValueError

    try:
        return value(ast.parse(" ".join(condition.split()), mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True
