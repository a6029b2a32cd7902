"""Turn MyST's roles, substitutions and links into plain Markdown."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from freshdex.clean.text.sphinx_rules import Reference, plain_reference
from freshdex.clean.unread import unread
from freshdex.clean.writer import backticks
from freshdex.generators.data import Fields, dig, mapping, sequence
from freshdex.generators.markdown import escaped, link_target
from freshdex.generators.sphinx.literals import text_of
from freshdex.generators.sphinx.reading import Reading
from freshdex.generators.sphinx.targets import Index

_INLINE = re.compile(
    r"\\.|(?:\{(?P<role>[\w:+.-]{1,80})\})?(?<!`)(?P<ticks>`++)"
    r"(?P<text>(?:[^\n]|\n(?![ \t]*+\n)){1,1000}?)(?<!`)(?P=ticks)(?!`)"
    r"|\{\{(?P<variable>[^{}\n]{1,200}+)\}\}"
    r"|<(?P<alone>(?:project|inv|path):[^\s<>]{1,500}+)>"
    r"|(?P<empty>(?<!!)\[)?\]\((?!https?:|mailto:)(?P<target>[^\s()<]{1,500}+)\)"
)
_TAGS = {"sub": "sub", "subscript": "sub", "sup": "sup", "superscript": "sup"}


class Inlines:
    def __init__(self, reading: Reading, fields: Fields, expand: Callable[[str], str]) -> None:
        """`fields` is the page's front matter, and `expand` converts a substitution's value."""
        self._reading, self._expand, config = reading, expand, reading.config
        own = mapping(dig(fields, "myst", "substitutions") or fields.get("substitutions"))
        self._variables = mapping(config.value("myst_substitutions")) | own
        added = sequence(dig(fields, "myst", "enable_extensions"))
        self.extensions = [*config.strings("myst_enable_extensions"), *added]

    def converted(self, prose: str) -> str:
        return _INLINE.sub(self._piece, prose)

    def _piece(self, found: re.Match[str]) -> str:
        if found["role"]:
            return self._role(found["role"], found["text"])
        if found["variable"] and "substitution" in self.extensions:
            return self._substitution(found["variable"].strip())
        if target := found["alone"] or found["target"]:
            return self._link(unquote(target), has_words=not (found["alone"] or found["empty"]))
        return found[0]

    def _role(self, role: str, text: str) -> str:
        reading, text = self._reading, " ".join(text.split())
        if role == "sub-ref":
            is_setting = text in ("version", "release")
            return escaped(reading.config.shown(text)) if is_setting else self._substitution(text)
        if role == "math":
            return f"${text}$"
        if role in _TAGS:
            return f"<{_TAGS[role]}>{escaped(text)}</{_TAGS[role]}>"
        reading.note_role(role, text)
        return reading.later(
            lambda index: _markdown(index.reference(role, text, reading.outline)),
            meanwhile=_markdown(plain_reference(role, text)),
        )

    def _substitution(self, name: str) -> str:
        what, setting = f"the substitution {name}", name.removeprefix("env.config.")
        value = (
            self._variables.get(name) if setting == name else self._reading.config.value(setting)
        )
        text = text_of(value, what)
        return self._reading.expansion.nested(what, lambda: self._expand(text).strip("\n"))

    def _link(self, target: str, *, has_words: bool) -> str:
        """Return the end of a link that has words, or else a whole link with its target's title."""
        reading, outline = self._reading, self._reading.outline
        is_inventory = target.startswith("inv:")  # another site's
        path, _, slug = re.sub("^(?:project|path):", "", target).partition("#")
        name = reading.without_suffix(path)
        document = outline.document(name) if path else outline.name
        if path:
            outline.linked.add(document)

        def write(index: Index) -> str:
            found = index.find("heading", f"{document}#{slug}", outline)
            if not path:
                found = (
                    index.find("ref", slug, outline) or found or index.find("any", slug, outline)
                )
            elif not found:
                found = index.find("doc", name, outline) if name != path else None
                found = found or index.find("download", path, outline)
                found = found or index.find("any", path, outline)
                found = found and found._replace(anchor=slug or found.anchor)
            if has_words:
                return f"]({link_target(found.link if found else target)})"
            if found and not is_inventory:
                return _markdown(Reference(found.title or path or slug, found.link))
            return f"{escaped(slug or path)} {unread('the title of a cross-reference')}"

        return reading.later(write, meanwhile="](#)" if has_words else "")


def _markdown(reference: Reference) -> str:
    words, ticks = escaped(reference.words), backticks(reference.words, 1)
    if reference.is_code:
        words = f"{ticks} {reference.words} {ticks}"
    return f"[{words}]({link_target(reference.url)})" if reference.url else words
