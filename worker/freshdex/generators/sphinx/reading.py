"""The reading of one page, with the directives that mean the same in both syntaxes.

A page is read once, before the targets of the others are known. What depends on them is put off,
and a stand-in keeps its place.
"""

import re
import secrets
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from freshdex.clean.text.sphinx_rules import title_and_target
from freshdex.generators.expansion import Expansion
from freshdex.generators.project import join
from freshdex.generators.sphinx.config import Config, matches
from freshdex.generators.sphinx.directives import Directive, included_part, literal_part
from freshdex.generators.sphinx.targets import Index, Outline

CONDITIONS = ("only", "ifconfig", "todo")

_OPENING = f"\ufdda{secrets.token_hex(4)}"  # random, so that no file's text is taken for one
_STAND_IN = re.compile(f"{_OPENING}([0-9]+)\ufddb")


class Reading:
    def __init__(
        self, config: Config, expansion: Expansion, name: str, documents: Collection[str]
    ) -> None:
        self.config = config
        self.expansion = expansion
        self.outline = Outline(name, expansion.url(expansion.page))
        self._documents = documents
        self._put_off: list[tuple[Callable[[Index], str], str]] = []

    def later(self, write: Callable[[Index], str], meanwhile: str = "") -> str:
        """Return a stand-in for text that needs the index. `meanwhile` is its words until then."""
        self._put_off.append((write, meanwhile))
        return f"{_OPENING}{len(self._put_off) - 1}\ufddb"

    def filled(self, text: str, index: Index | None = None) -> str:
        """Replace the stand-ins of a text."""

        def fill(stand_in: re.Match[str]) -> str:
            write, meanwhile = self._put_off[int(stand_in[1])]
            return write(index) if index else meanwhile

        return _STAND_IN.sub(fill, text)

    @contextmanager
    def unshown(self) -> Iterator[None]:
        """Forget the targets of what is read inside, but not the files that it names."""
        shown = self.outline
        self.outline = replace(shown, targets={}, scopes={})
        try:
            yield
        finally:
            self.outline = shown

    def path(self, target: str) -> str:
        """Return the path of a file that is named from the page, or from the documents' folder."""
        return join(self.config.folder, self.outline.document("".join(target.split("\n"))))

    def include(self, directive: Directive, convert: Callable[[str], str]) -> str:
        """Return the converted part of a file that a directive includes, or an unread mark."""
        path = self.path(directive.options.get("file") or directive.argument)
        cut = literal_part if directive.name == "literalinclude" else included_part
        if not is_literal(directive):
            self.outline.included.add(path)

        def expand(text: str) -> str | None:
            part = cut(text, directive.options)
            return None if part is None else convert(part)

        # A page may well show its own source.
        part = directive.part or ("as code" if path == self.expansion.page.path else "")
        return self.expansion.include(path, expand, part=part)

    def toctree(self, directive: Directive) -> list[tuple[str, str]]:
        """Return the title, if it has one, and the document or URL of each entry that is shown."""
        entries: dict[str, str] = {}
        for title, target in map(title_and_target, filter(str.strip, directive.body.split("\n"))):
            name = self.outline.document(target)
            if "://" in target:
                entries[target] = title or target
            elif "glob" in directive.options and not title and re.search(r"[*?\[]", target):
                found = (each for each in self._documents if matches(name, each))
                entries |= {
                    f"/{n}": entries.get(f"/{n}", "") for n in found if n != self.outline.name
                }
            elif (name := self.without_suffix(name)) in self._documents:
                entries[f"/{name}"] = title
        self.outline.linked.update(target[1:] for target in entries)
        listed = [(title.replace("`", ""), target) for target, title in entries.items()]
        step = -1 if "reversed" in directive.options else 1
        return [] if "hidden" in directive.options else listed[::step]

    def without_suffix(self, path: str) -> str:
        return next(
            (path.removesuffix(s) for s in self.config.media_types if path.endswith(s)), path
        )

    def note_role(self, role: str, text: str) -> None:
        if role.removeprefix("std:") in ("doc", "any"):
            self.outline.linked.add(self.outline.document(title_and_target(text)[1]))

    def note_titles(self, titles: Sequence[tuple[str, str]]) -> None:
        """Record headings, each as its words and its anchor. They outrank an embedded text's."""
        outline, config = self.outline, self.config
        outline.title = titles[0][0] if titles else outline.title
        if "sphinx.ext.autosectionlabel" in config.strings("extensions"):
            prefix = f"{outline.name}:" if config.value("autosectionlabel_prefix_document") else ""
            for words, anchor in titles:
                outline.add("ref", f"{prefix}{words}".lower(), anchor, words)


def is_literal(directive: Directive) -> bool:
    """Say whether a directive includes a file as code."""
    return directive.name == "literalinclude" or bool(
        directive.options.keys() & {"literal", "code"}
    )


def language_of(directive: Directive) -> str:
    return directive.options.get("language") or directive.options.get("code") or ""
