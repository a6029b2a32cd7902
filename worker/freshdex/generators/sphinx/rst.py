"""Expand a page of reStructuredText, and note its targets.

Roles stay as they are written, since longer ones would break a table or a title's underline. The
reader gets a table of what they show.
"""

import json
import re
from collections.abc import Callable, Iterator
from importlib.resources import files
from textwrap import dedent, indent

from docutils.nodes import make_id

from freshdex.clean.text import sphinx_rules as rules
from freshdex.clean.unread import unread
from freshdex.generators.sphinx.directives import Directive
from freshdex.generators.sphinx.reading import CONDITIONS, Reading, is_literal, language_of
from freshdex.generators.sphinx.targets import Index

_MARGIN = r" *+(?:(?:[-*+]|#\.|\(?\w{1,3}[.)]) ++){0,4}"  # with the markers of a list's item
_LINE = re.compile(rf"(?P<margin>{_MARGIN})(?P<text>.*)")
_DIRECTIVE = re.compile(r"\.\. +(?:\|(?P<defines>[^|]+)\| +)?(?P<name>[\w:.+-]{1,80}?) ?::(?: +|$)")
_LABEL = re.compile(r"\.\. +_`?([^`]+?)`?:")
_COMMENT = re.compile(r"\.\.(?: +(?![\[_ ])|$)")
_OPTION = re.compile(r":([\w-]+):(?: +|$)")
_ADORNMENT = re.compile(r" *+([!-/:-@\[-`{-~])\1*+")
_ROLE_NAME = r"[\w.+-]{1,40}(?::[\w.+-]{1,40}){0,3}"
_INTERPRETED = re.compile(
    r"``(?P<code>(?:[^\n]|\n(?!\n)){1,500}?)``(?!`)"
    rf"|(?::(?P<role>{_ROLE_NAME}):|(?<![\w`]))`(?P<text>[^`\s][^`]{{0,500}}+)`"
    rf"(?::(?P<role_after>{_ROLE_NAME}):|(?P<link>__?))?"
)
_EMPHASIS = re.compile(r"(?<![\w*])(\*\*?)([^*\s][^*]{0,200}+)\1")
_METADATA = re.compile(r"\s*+(?::[\w-]++:(?: .*+)?\n(?: +\S.*+\n)*+\n*+)+")
_VERBATIM = {*rules.CODE_DIRECTIVES, *rules.UNSEEN, "math", "parsed-literal", "csv-table"}


class Rst:
    def __init__(self, reading: Reading, markdown: Callable[[str], str]) -> None:
        self._reading = reading
        self._markdown = markdown  # expands an included file of MyST
        self._labels: list[str] = []  # those that wait for what follows them
        self._titles: list[tuple[list[str], str]] = []  # each with its labels
        self._substitutions: dict[str, str] = {}

    def page(self, text: str) -> str:
        config = self._reading.config
        if metadata := _METADATA.match(f"{text}\n"):
            self._reading.outline.is_orphan = ":orphan:" in metadata[0]
            text = text[metadata.end() :]
        prolog, epilog = (dedent(config.shown(name)) for name in ("rst_prolog", "rst_epilog"))
        return self.fragment(f"{prolog}\n\n{text}\n\n{epilog}")

    def fragment(self, text: str) -> str:
        """Return text that the reader can read alone."""
        reading, text = self._reading, self._expanded(text)
        values = {name: reading.config.shown(name) for name in ("version", "release")}
        values["today"] = reading.config.text("today") or unread("the date of the build")
        for name, value in values.items():
            if f"|{name}|" in text and name not in self._substitutions:
                self._substitutions[name] = words = " ".join(value.split()) or "\\"
                text += f"\n\n.. |{name}| replace:: {words}"
        self._settle_labels()
        titles = [(labels, self._words(title)) for labels, title in self._titles]
        reading.note_titles([(words, make_id(words)) for _, words in titles])
        for labels, words in titles:
            for label in labels:
                reading.outline.label(label, words)

        default = reading.config.text("default_role")
        roles = list(dict.fromkeys(_roles_in(text, default)))
        for role in roles:
            reading.note_role(*role)

        def table(index: Index) -> str:
            found = ((role, index.reference(*role, reading.outline)) for role in roles)
            return json.dumps({rules.reference_key(*role): shown for role, shown in found})

        settings = f".. default-role:: {default}\n\n" if default else ""
        return f".. {rules.REFERENCES}:: {reading.later(table)}\n\n{settings}..\n\n{text}\n"

    def _expanded(self, text: str) -> str:
        lines = [line.rstrip() for line in text.expandtabs().split("\n")]
        kept, at = [], 0
        while at < len(lines):
            margin, words = _LINE.match(lines[at]).groups()  # type: ignore[union-attr]
            opening = _DIRECTIVE.match(words)
            has_block = opening or _COMMENT.match(words) or words.endswith("::")
            is_empty_comment = words == ".." and not "".join(lines[at + 1 : at + 2])
            end = (
                _end_of_block(lines, at, len(margin))
                if has_block and not is_empty_comment
                else at + 1
            )
            if opening and opening["defines"]:
                value = " ".join(" ".join([words[opening.end() :], *lines[at + 1 : end]]).split())
                self._substitutions[opening["defines"]] = value * (opening["name"] == "replace")
            elif opening:
                block = dedent("\n".join(lines[at + 1 : end]))
                new = self._directive(opening["name"].lower(), words[opening.end() :], block)
                kept += [margin + indent(new, " " * len(margin)).lstrip(" "), ""]
                at = end
                continue
            elif label := _LABEL.fullmatch(words):
                if not "".join(lines[at + 1 : at + 2]).startswith(f"{margin} "):  # a URL
                    self._labels.append(label[1])
            elif _is_title(lines, at):
                self._titles.append((self._labels, lines[at].strip()))
                self._labels = []
            elif words and not _ADORNMENT.fullmatch(words) and not _COMMENT.match(words):
                self._settle_labels()
            kept += lines[at:end]
            at = end
        return "\n".join(kept)

    def _settle_labels(self, title: str = "") -> None:
        for label in self._labels:
            self._reading.outline.label(label, self._words(title))
        self._labels = []

    def _directive(self, name: str, argument: str, block: str) -> str:
        """Return what stands in place of a directive."""
        reading, directive = self._reading, _parsed(name, argument, block)
        options = directive.options
        if name in CONDITIONS:
            return self._conditional(directive, argument, block)
        if name in rules.INCLUDES:
            return self._included(directive)
        if name not in rules.UNSEEN or name == "toctree":
            self._settle_labels(options.get("caption") or _caption(directive))
        if name == "toctree":
            items = (
                f"- `{title} <{to}>`__" if "://" in to else f"- {doc_role(title, to)}"
                for title, to in reading.toctree(directive)
            )
            listed = "\n".join(items)
            return f"..\n\n{options.get('caption', '')}\n\n{listed}" if listed else ".."
        if name in ("csv-table", "raw") and "file" in options:
            kept = "".join(f":{key}: {value}\n" for key, value in options.items() if key != "file")
            return reading.include(
                directive, lambda text: written(name, argument, f"{kept}\n{text}")
            )
        argument = reading.outline.prefix(directive) + argument if argument else ""
        with reading.outline.declaring(directive) as anchor:
            if name == "glossary":
                return self._glossary(directive.body)
            whole = written(name, argument, block if name in _VERBATIM else self._expanded(block))
        return _anchored(anchor, whole)

    def _conditional(self, directive: Directive, argument: str, block: str) -> str:
        is_todo = directive.name == "todo"
        body = f"{argument}\n{block}" if is_todo else directive.body
        if shows := self._reading.config.shows(directive.name, directive.argument):
            body = self._expanded(body)
            return written("todo", "", f"\n{body}") if is_todo else f"..\n\n{body}\n\n.."
        with self._reading.unshown():
            Rst(self._reading, self._markdown)._expanded(body)
        return left_out(body, directive, is_known=shows is not None)

    def _included(self, directive: Directive) -> str:
        reading, options = self._reading, directive.options

        def convert(text: str) -> str:
            if is_literal(directive):
                caption = f":caption: {options['caption']}\n" if options.get("caption") else ""
                return written("code-block", language_of(directive), f"{caption}\n{text}")
            parser = options.get("parser", "")
            if directive.name == "mdinclude" or re.search("myst|markdown|commonmark", parser):
                self._settle_labels()
                body = self._markdown(text)
                quoted = reading.later(lambda index: json.dumps(reading.filled(body, index)))
                return f".. {rules.MARKDOWN}:: {quoted}"
            return self._expanded(text)

        if standard := re.fullmatch(r"<([\w-]{1,40}\.txt)>", directive.argument):
            file = files("docutils.parsers.rst") / "include" / standard[1]  # its own entities
            return file.read_text(encoding="utf-8") if file.is_file() else ".."
        if is_literal(directive):
            self._settle_labels(options.get("caption", ""))
        with reading.outline.declaring(directive):
            return f"..\n\n{reading.include(directive, convert)}\n\n.."

    def _glossary(self, body: str) -> str:
        def anchored(term: re.Match[str]) -> str:
            anchor = self._reading.outline.term(self._words(term[1]))
            return f"\n{_anchored(anchor, term[1])}"

        terms = re.compile(r"^(?!\.\. )(\S.*?)(?: : .*)?$", re.M)
        return "..\n\n" + terms.sub(anchored, self._expanded(body))

    def _words(self, source: str) -> str:
        """Return the words that a title or a term shows."""

        def shown(span: re.Match[str]) -> str:
            if role := span["role"] or span["role_after"]:
                return rules.plain_reference(role, span["text"]).words
            return span["code"] or rules.title_and_target(span["text"])[0] or span["text"]

        source = re.sub(
            r"\|([^|]+)\|_*", lambda n: self._substitutions.get(n[1], n[0])[:200], source
        )
        source = _INTERPRETED.sub(shown, _EMPHASIS.sub(r"\2", source))
        return " ".join(re.sub(r"\\ ?", "", source).split())


def written(name: str, argument: str, block: str) -> str:
    return f".. {name}:: {argument}\n{indent(block, '   ')}"


def doc_role(title: str, document: str, role: str = ":doc:") -> str:
    return f"{role}`{title} <{document}>`" if title else f"{role}`{document}`"


def left_out(body: str, directive: Directive, *, is_known: bool) -> str:
    """Return a block that the reader leaves out, with a mark if the site might show it."""
    mark = "" if is_known else unread(f"text that depends on {directive.name} {directive.argument}")
    return written("only", "not html", f"\n{body}") + f"\n\n{mark}"


def _anchored(anchor: str, text: str) -> str:
    return f".. {rules.ANCHOR}:: {anchor}\n\n{text}" if anchor else text


def _parsed(name: str, argument: str, block: str) -> Directive:
    """Part a directive's block. Up to its first empty line, that is the argument and options."""
    lines, options, key, at = block.split("\n"), {}, "", 0
    for line in lines:
        if option := _OPTION.match(line):
            options[key := option[1]] = line[option.end() :]
        elif key and line.startswith(" "):
            options[key] = f"{options[key]} {line.strip()}".strip()
        elif line and not key and name in rules.INCLUDES:
            argument += line.strip()
        else:
            break
        at += 1
    return Directive(name, argument.strip(), options, dedent("\n".join(lines[at:])))


def _caption(directive: Directive) -> str:
    if directive.name == "figure":
        return directive.body.strip().partition("\n\n")[0]
    return directive.argument if directive.name.endswith(("table", "rubric")) else ""


def _end_of_block(lines: list[str], start: int, margin: int) -> int:
    """Return the number of the line after the last that is indented under the one at `start`."""
    end, deeper = start + 1, " " * (margin + 1)
    for at in range(start + 1, len(lines)):
        if lines[at].startswith(deeper):
            end = at + 1
        elif lines[at]:
            break
    return end


def _is_title(lines: list[str], at: int) -> bool:
    title, below = lines[at].strip(), "".join(lines[at + 1 : at + 2])
    if not title or _ADORNMENT.fullmatch(title) or not _ADORNMENT.fullmatch(below):
        return False
    return len(below.strip()) >= min(len(title), 4) and (not at or lines[at - 1] in ("", below))


def _roles_in(text: str, default: str) -> Iterator[tuple[str, str]]:
    for span in _INTERPRETED.finditer(text):
        role = span["role"] or span["role_after"] or default
        if role and span["text"] and not span["link"]:
            yield role, re.sub(r"\\(.)", r"\1", " ".join(span["text"].split()))
