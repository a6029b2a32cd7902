"""Code blocks as their author typed them, whatever a highlighter made of them."""

import re
from itertools import islice

from bs4.element import NavigableString

from freshdex.clean.tree import BLOCKS, Node, names

_GUTTER = re.compile(
    r"(?:^|[\s_-])(?:line-?nos?|line-?num(?:ber)?s?(?:-rows)?|linenodiv|gutter|lnt?|blob-num"
    r"|ln-numbers|rouge-gutter)(?:\s|$)",
    re.I,
)
_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: ?)([\w+#.-]+)")
_LANGUAGE_NAME = re.compile(r"[\w+#.-]{1,30}")
_NO_LANGUAGE = names("auto default none nohighlight plain plaintext text txt undefined wrapper")
_LINE_CLASSES = names("line code-line token-line cm-line")
_PREFORMATTED = re.compile(r"white-space:\s*pre\s*(?:;|$)")


def is_gutter(node: Node) -> bool:
    """Line numbers. The class alone is not enough: some themes put it on the code as well."""
    if not node.words or not _GUTTER.search(node.attr("class")):
        return False
    return not any(map(str.isalpha, node.plain()))


def is_code_block(node: Node) -> bool:
    if node.name == "pre":
        return True
    if node.name == "code":  # with no <pre>, but with lines of its own
        return any(inner.name in ("br", "div") for inner in node.walk()) and not node.find("pre")
    if node.name == "table":  # a row for each line, and its number in the first cell
        first = next((inner for inner in node.walk() if inner.name == "td"), None)
        return first is not None and is_gutter(first)
    return node.name == "div" and bool(_PREFORMATTED.search(node.attr("style")))


def code_text(node: Node) -> str:
    pieces = ["\n"]
    _collect(node, pieces)
    return "".join(pieces)


def _collect(node: Node, pieces: list[str]) -> None:
    after_line = False  # the line has been ended, so a newline in the source would be a second
    for child in node.contents:
        if type(child) is NavigableString:
            if node.name in ("table", "tbody", "tr") or (after_line and not child.strip(" ")):
                continue
            if text := child.removeprefix("\n") if after_line else child:
                pieces.append(text)
            after_line = False
        elif type(child) is not Node or child.dropped or is_gutter(child):
            continue
        elif child.name == "br":
            if not after_line:
                pieces.append("\n")
            after_line = False
        elif _is_line(child):
            if child.name in BLOCKS and not pieces[-1].endswith("\n"):
                pieces.append("\n")
            before = len(pieces)
            _collect(child, pieces)
            after_line = len(pieces) == before or not pieces[-1].endswith("\n")
            if after_line:
                pieces.append("\n")
        else:
            _collect(child, pieces)
            after_line = False


def _is_line(node: Node) -> bool:
    if node.name in BLOCKS:
        return node.name != "td"
    return "data-line" in node.attrs or (
        "line" in node.words and not _LINE_CLASSES.isdisjoint(node.classes)
    )


def code_language(node: Node) -> str | None:
    """The language that the block, the <code> in it or a wrapper around it names."""
    inner = [child for child in node.elements() if child.name == "code"]
    wrappers = [outer for outer in islice(node.lineage(), 1, 5) if outer.chars <= node.chars + 40]
    for holder in (*inner[:1], node, *wrappers):
        named = holder.attr("data-language") or holder.attr("data-lang")
        if not named and (match := _LANGUAGE.search(holder.attr("class"))):
            named = match[1]
        if not named and holder.classes[:1] in (("sourceCode",), ("hljs",)):
            named = holder.classes[-1] if len(holder.classes) == 2 else ""
        if _LANGUAGE_NAME.fullmatch(named):
            return None if named.lower() in _NO_LANGUAGE else named.lower()
    return None
