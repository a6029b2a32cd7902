"""Text within a block. Code, formulas and image descriptions stay; emphasis and targets go."""

import re

from freshdex.clean.code import code_text
from freshdex.clean.formulas import formula
from freshdex.clean.tree import BLOCKS, Node, Text
from freshdex.clean.vocabulary import names
from freshdex.clean.writer import KEPT_SPACE, backticks

BREAK = "\0"  # a <br> among pieces of text; no parsed page holds this character

_CODE = names("code kbd samp tt")
_OWN_LINE = re.compile(r"display:\s*(?:block|flex|grid)")
_OWN_LINE_CLASSES = names("block d-block badge")
_EXPONENT = re.compile(r"[-+−]?\d+|[a-z]")
_FILE_NAME = re.compile(r"\S+\.(?:png|jpe?g|gif|svg|webp|avif)|data:.*|https?://\S+", re.I | re.S)


def atom(node: Node) -> str | None:
    """The Markdown of an element that is written whole, or None for one to look inside."""
    name = node.name
    if name == "br":
        return BREAK
    if (tex := formula(node)) is not None:
        return tex
    if name == "img":
        return _image(node)
    if name in _CODE and not any(inner.name == "pre" for inner in node.walk()):
        return _code_span(_inside(node, marked=False))
    if name == "sup" and not node.elements() and _EXPONENT.fullmatch(text := node.plain()):
        return f"^{text}"
    if name in ("del", "s", "strike") and node.chars < 500:
        return _wrap("~~", _inside(node), "~~")
    if name == "rt":
        return _wrap("(", _inside(node), ")")
    return None


def stands_apart(node: Node) -> bool:
    """Only a stylesheet parts it from the element before it, as with tags, badges and labels."""
    before = node.previous_sibling
    if "style" in node.attrs and _OWN_LINE.search(node.attr("style")):
        return True
    if not _OWN_LINE_CLASSES.isdisjoint(node.classes):
        return True
    if type(before) is not Node or min(before.chars, node.chars) < 3:
        return False
    if node.name == "a" == before.name:
        return node.attr("href") != before.attr("href")
    if not (node.classes and before.classes) or node.up is None or node.up.has_text:
        return False
    # Word processors change style in the middle of a word.
    start = next(iter(node.stripped_strings), "")[:1]
    return start.isupper() or start.isdecimal()


def flat_text(node: Node) -> str:
    """An element as one line of Markdown, for a heading, a term or a table cell."""
    return " ".join(_inside(node).split())


def _inside(node: Node, *, marked: bool = True) -> str:
    pieces: list[str] = []
    _collect(node, pieces, marked)
    return "".join(pieces).replace(BREAK, " ")


def _collect(node: Node, pieces: list[str], marked: bool) -> None:
    items = 0
    for child in node.contents:
        if type(child) is Text:
            pieces.append(child)
        elif type(child) is not Node or child.dropped:
            continue
        elif marked and child.name == "pre":
            lines = [line.rstrip() for line in code_text(child).strip("\n").splitlines()]
            pieces += (" ", _code_span(" ↵ ".join(lines).replace(" ", KEPT_SPACE)), " ")
        elif child.name in BLOCKS or child.name == "br":
            is_item = child.name in ("li", "tr")
            items += is_item
            pieces.append(" • " if is_item and items > 1 else " ")
            _collect(child, pieces, marked)
            pieces.append(" ")
        elif marked and (text := atom(child)) is not None:
            pieces.append(text)
        else:
            _collect(child, pieces, marked)


def _wrap(before: str, text: str, after: str) -> str:
    """Put marks around the text, leaving the spaces at its edges outside them."""
    if not (core := text.strip()):
        return text
    return f"{' ' * text[0].isspace()}{before}{core}{after}{' ' * text[-1].isspace()}"


def _code_span(text: str) -> str:
    if "`" not in text:
        return _wrap("`", text, "`")
    ticks = backticks(text, 1)
    return _wrap(f"{ticks} ", text, f" {ticks}")


def _image(node: Node) -> str:
    alt = " ".join(node.attr("alt").split())
    if not alt or _FILE_NAME.fullmatch(alt):
        return ""
    if alt[0] + alt[-1] == "[]" or not node.words.isdisjoint(("icon", "logo", "avatar")):
        return ""
    if not any(map(str.isalnum, alt)):
        return alt  # an emoji or a symbol, drawn as an image
    return "![" + alt.replace("[", "").replace("]", "") + "]()"
