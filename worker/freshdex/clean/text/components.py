"""Convert a component of a Markdown dialect to HTML: a note, a labelled part or its body."""

import re
from html import escape

from freshdex.clean.html.dom.tree import names

_BRACED = r"\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*\})*\}"
ATTRIBUTES = rf"""(?:"[^"]*+"|'[^']*+'|{_BRACED}|/(?!>)|[^<>"'{{/])*"""
_ATTRIBUTE = re.compile(rf"""(?:([\w:.-]++)\s*=\s*)?("[^"]*+"|'[^']*+'|{_BRACED}|[^\s"']++)""")
_NOTES = names(
    """abstract admonition alert aside attention bug callout caution check danger error example
    failure hint important info note notice question seealso success tip warning"""
)
_UNSPECIFIC_NOTES = names("admonition alert aside callout hint notice")
_KINDS = ("type", "style", "variant", "kind", "color", "")
_LABELS = ("title", "label", "header", "heading", "summary", "question", "tabname", "caption")
_FIELDS = ("name", "body", "query", "path", "param", "field", "prop")
_FLAGS = ("required", "optional", "deprecated")
_PARTS = names("tab tabitem step card")
_IN_LINE = names("badge tooltip link kbd term tag highlight icon")
_WORDLESS = re.compile(
    r"^icon|youtube|(?:badge|icon|image|img|logo|svg|video|player|divider|doccardlist|tocinline)$",
    re.I,
)


def attributes_of(text: str) -> dict[str, str]:
    """Parse a tag's attributes. A flag is "true", and the first unnamed value has the key ""."""
    found: dict[str, str] = {}
    for name, raw in _ATTRIBUTE.findall(text):
        value = raw.removeprefix("{").removesuffix("}").strip().strip("\"'`")
        if not name and raw in _FLAGS:
            found[raw] = "true"
        elif "<" not in value or raw[0] != "{":  # but not an element of JSX
            found.setdefault(name.lower(), value)
    return found


def opening(name: str, attributes: dict[str, str]) -> str:
    """Return the HTML that opens a component. Its made-up tags can nest anywhere."""
    kind = name.lower().rpartition(".")[2].removeprefix("callout-")
    tag = _tag(name)
    title = next(filter(None, map(attributes.get, _LABELS)), "")
    if kind in _NOTES:
        if kind in _UNSPECIFIC_NOTES:
            kind = next(filter(None, map(attributes.get, _KINDS)), "note")
        heading = ": ".join(dict.fromkeys(filter(None, (kind[:1].upper() + kind[1:], title))))
        lead = f'<x-title data-as="p" class="title">{escape(heading)}</x-title>'
        return f'<{tag} data-as="div" role="note">{lead}'
    if kind in _IN_LINE:
        return f"<{tag}>{escape(attributes.get('text', ''))}"
    if "tab" in kind.replace("table", "").replace("tabs", ""):
        title = title or next(filter(None, map(attributes.get, ("name", "value", ""))), "")
    if term := title or _field(attributes):
        summary = f'<x-term data-as="summary">{escape(term)}</x-term>'
        return f'<{tag} data-as="details">{summary}{escape(attributes.get("description", ""))} '
    return f'<{tag} data-as="div">' if kind in _PARTS else f"<{tag}>"


def draws_own_text(name: str, attributes: dict[str, str], *, has_data: bool) -> bool:
    """Say whether a component with no body shows text that its tag does not state."""
    is_stated = any(map(attributes.get, _LABELS)) and not (has_data or "src" in attributes)
    return not (is_stated or _WORDLESS.search(name))


def closing(name: str) -> str:
    return f"</{_tag(name)}>"


def _tag(name: str) -> str:
    return "x-" + re.sub(r"[^a-z0-9]", "-", name.lower())


def _field(attributes: dict[str, str]) -> str:
    """Return a parameter's name, with its type, flags and default in brackets."""
    name = next(filter(None, map(attributes.get, _FIELDS)), "")
    if not name and "type" in attributes:
        name = attributes.get("id", "")
    default = attributes.get("default") or attributes.get("defaultvalue")
    flags = [flag for flag in _FLAGS if attributes.get(flag) == "true"]
    stated = (attributes.get("type"), *flags, default and f"default {default}")
    facts = ", ".join(filter(None, stated))
    return f"{name} ({facts})" if name and facts else name
