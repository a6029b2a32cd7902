"""Turn a page of MyST into plain Markdown, and note its targets."""

import json
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from textwrap import dedent

from docutils.nodes import make_id

from freshdex.clean.text import sphinx_rules as rules
from freshdex.clean.text.anchors import UniqueAnchors, github_slug
from freshdex.clean.writer import backticks
from freshdex.generators.data import Fields, load, mapping, string
from freshdex.generators.markdown import Heading, escaped, headings, with_anchors
from freshdex.generators.project import split_front_matter
from freshdex.generators.snippets import fenced
from freshdex.generators.sphinx import rst
from freshdex.generators.sphinx.directives import Directive
from freshdex.generators.sphinx.myst_inline import Inlines
from freshdex.generators.sphinx.reading import CONDITIONS, Reading, is_literal, language_of

_FENCE = re.compile(
    r"(?P<margin>[ \t>]*+(?:(?:[-+*]|\d{1,9}[.)]) ++){0,4})"
    r"(?P<fence>`{3,}+(?=[^`]*+$)|~{3,}+|:{3,}+) *+(?:\{(?P<name>[\w:+-]++)\})?(?P<rest>.*)"
)
_ITEM = re.compile(r" {0,3}(?:[-+*:]|\d{1,9}[.)]|\[\^[^\]]*+\]:)\s")
_OPTION = re.compile(r" *:([\w-]+):(?: +(.*)|$)")
_YAML_OPTIONS = re.compile(r"---+\n(.*?)\n---+ *(?:\n|$)", re.S)
_DEFINITION = re.compile(r"^( *):(?= +\S)")
_LABEL = re.compile(r"^([ \t>]*+)(\([^\s()][^()\n]{0,200}+\)=) *$", re.M)
_STATED_ID = re.compile(r"^( *+)\{#([\w.:-]++)[^{}\n]*+\} *$", re.M)
_HIDDEN_LABEL = re.compile(r"[ \t>]*+<!--\((.*)\)=-->")
_UNSHOWN = re.compile(r"^ {0,3}(?:%|\+\+\+).*|^ *+\{(?:\.|[\w-]++=)[^{}\n]*+\} *$", re.M)
_FOOTNOTE = re.compile(r"\[\^([^\]\s]{1,80}+)\](:?)")
_NOTES = {
    *("attention", "caution", "danger", "error", "hint", "important", "note", "seealso", "tip"),
    "warning",
}
_WRAPPERS = rules.WRAPPERS | {
    *("container", "div", "compound", "epigraph", "highlights", "pull-quote", "figure-md"),
    "line-block",
}


class Myst:
    def __init__(self, reading: Reading, fields: Fields) -> None:
        self._reading = reading
        self._inlines = Inlines(reading, fields, self._expanded)

    def page(self, text: str) -> str:
        text = self._expanded(text)
        shown = self._reading.filled(text)  # it has the same lines
        anchors = self._anchors(shown.split("\n"), headings(shown))
        lines = with_anchors(text, lambda found: [*anchors, *[None] * len(found)][: len(found)])
        return "\n".join("" if _HIDDEN_LABEL.fullmatch(n) else n for n in lines.split("\n"))

    def _anchors(self, lines: list[str], found: list[Heading]) -> list[str | None]:
        """Give ids as docutils does, in order. A heading's anchor is its label's id, or its own."""
        outline, by_line = self._reading.outline, {heading.line: heading for heading in found}
        taken, numbers, slugs = {""}, count(1), UniqueAnchors()
        notes = {name for line in lines for name, defines in _FOOTNOTE.findall(line) if defines}

        def new_id(name: str) -> str:
            anchor = make_id(name)
            while anchor in taken:
                anchor = f"id{next(numbers)}"
            taken.add(anchor)
            return anchor

        titles: list[tuple[str, str]] = []
        labels: dict[str, str] = {}  # those that wait for what follows them, with their ids
        for number, line in enumerate([*lines, "the end"]):
            if label := _HIDDEN_LABEL.fullmatch(line):
                labels[label[1]] = new_id(label[1])
            elif line.strip():
                title = ""
                if heading := by_line.get(number):
                    title, own = heading.text, new_id(heading.text)
                    titles.append((title, [own, *labels.values()][-1]))
                    slug = f"{outline.name}#{slugs(github_slug(title))}"
                    outline.add("heading", slug, titles[-1][1], title)
                for name, anchor in labels.items():
                    outline.add("ref", name.lower(), anchor, title)
                labels = {}
                for name, defines in _FOOTNOTE.findall(line):
                    if name in notes:
                        new_id(name if defines else "")
        self._reading.note_titles(titles)
        return [anchor for _, anchor in titles]

    def _expanded(self, text: str) -> str:
        lines = deque(text.split("\n"))
        written: list[str] = []
        prose: list[str] = []
        in_comment = in_list = False
        follows_gap = True
        while lines:
            line = lines.popleft()
            if "deflist" in self._inlines.extensions:
                line = _DEFINITION.sub(r"\1-", line)
            if line.strip():
                in_list = bool(_ITEM.match(line)) or (
                    in_list and (line[0] in " \t" or not follows_gap)
                )
            if follows_gap and line.startswith("    ") and not (in_list or in_comment):  # code
                written += [*self._prose(prose), line]
                prose = []
                continue
            follows_gap = not line.strip()
            if in_comment or not (opening := _FENCE.match(line)):
                in_comment = (in_comment or line.lstrip().startswith("<!--")) and "-->" not in line
                prose.append(line)
            else:
                written += [*self._prose(prose), *self._block(opening, lines)]
                prose = []
        return "\n".join(written + self._prose(prose))

    def _prose(self, lines: list[str]) -> list[str]:
        text = _STATED_ID.sub(r"\1(\2)=", _UNSHOWN.sub("", "\n".join(lines)))
        return [self._inlines.converted(_LABEL.sub(r"\1<!--\2-->", text))] if lines else []

    def _block(self, opening: re.Match[str], lines: deque[str]) -> list[str]:
        """Take a fenced block off the lines, and return those that stand in its place."""
        margin, name, argument = opening["margin"], opening["name"], opening["rest"].strip()
        below = re.sub(r"[^\s>]", " ", margin)
        block = list(_fenced_lines(lines, opening["fence"], below))
        if not name and argument in self._reading.config.strings("myst_fence_as_directive"):
            name, argument = argument, ""
        elif not name and opening["fence"][0] == ":":
            name, argument = "div", ""
        if not name:
            return [opening[0], *(below + line for line in [*block, opening["fence"]])]
        new = self._directive(_parsed(name.lower(), argument, dedent("\n".join(block))))
        marker = [margin] if margin != below else []
        return [below, *marker, *(below + line for line in new.strip("\n").split("\n")), below]

    def _directive(self, directive: Directive) -> str:
        """Return the Markdown that stands in place of a directive."""
        reading, (name, argument, options, body) = self._reading, directive
        if name == "eval-rst":
            return self._embedded(rst.Rst(reading, self.included).fragment(body))
        if name == "csv-table":
            stated = "".join(f":{key}: {value}\n" for key, value in options.items())
            table = rst.written(name, argument, f"{stated}\n{body}")
            return self._directive(Directive("eval-rst", "", {}, table))
        if name in CONDITIONS:
            return self._conditional(directive)
        if name == "toctree":
            items = (
                f"- [{escaped(title)}]({to})"
                if "://" in to
                else f"- {rst.doc_role(title, to, '{doc}')}"
                for title, to in reading.toctree(directive)
            )
            listed = "\n".join(items)
            return self._expanded(f"{options.get('caption', '')}\n\n{listed}") if listed else ""
        whole = directive._replace(argument=reading.outline.prefix(directive) + argument)
        with reading.outline.declaring(directive) as anchor:
            if name in rules.INCLUDES or (name == "raw" and "file" in options):
                return reading.include(directive, lambda text: self._file(directive, text))
            return self._shown(whole, anchor)

    def _shown(self, directive: Directive, anchor: str) -> str:
        name, argument, options, body = directive
        if name == "raw" and "html" in argument.split():
            return f"{backticks(body, 3)}{{=html}}\n{body}\n{backticks(body, 3)}"
        if name in rules.UNSEEN or "hide" in options:
            return ""
        if name in rules.CODE_DIRECTIVES or name in ("code-cell", "parsed-literal"):
            language = "" if name == "doctest" else argument.partition(" ")[0]
            return self._captioned(options.get("caption", ""), fenced(body, language))
        if name == "math":
            return "\n".join(filter(None, ["$$", argument, body.strip(), "$$"]))
        if name == "glossary":
            return "\n\n".join(self._glossary(body))
        if name in _NOTES:
            return _note(name, self._expanded(f"{argument}\n{body}"))
        if name in rules.VERSION_NOTES:
            words = f"{rules.VERSION_NOTES[name]} {argument}"
            return _note("", self._captioned(words, self._expanded(body)))
        content = self._expanded(_as_table(body, options) if name == "list-table" else body)
        if name in ("image", "figure"):
            return f"![{escaped(options.get('alt', ''))}](#)\n\n{content}"
        if name in ("table", "list-table", "rubric"):
            return self._captioned(argument, content)
        if name == "admonition":
            return _note("", self._captioned(argument, content))
        if name in _WRAPPERS:
            return content
        mark = rules.generated_mark(name, in_project=True)
        term = escaped(argument) if anchor else self._inlines.converted(argument)
        return _definition(term or name, anchor, f"{content}\n\n{mark}")

    def _captioned(self, caption: str, content: str) -> str:
        return f"{self._inlines.converted(caption)}\n\n{content}"

    def _conditional(self, directive: Directive) -> str:
        is_todo = directive.name == "todo"
        body = f"{directive.argument}\n{directive.body}" if is_todo else directive.body
        if shows := self._reading.config.shows(directive.name, directive.argument):
            return _note("todo", self._expanded(body)) if is_todo else self._expanded(body)
        with self._reading.unshown():
            self._expanded(body)
        return self._embedded(rst.left_out(body, directive, is_known=shows is not None))

    def _file(self, directive: Directive, text: str) -> str:
        if directive.name == "raw":
            return self._shown(directive._replace(body=text), "")
        if is_literal(directive):
            code = fenced(text, language_of(directive))
            return self._captioned(directive.options.get("caption", ""), code)
        return self._expanded(split_front_matter(text, parse=False).body)

    def included(self, text: str) -> str:
        """Convert a file that reStructuredText includes."""
        return self.page(split_front_matter(text, parse=False).body)

    def _embedded(self, text: str) -> str:
        reading = self._reading
        return reading.later(
            lambda index: rules.RST + json.dumps(reading.filled(text, index)), "-/"
        )

    def _glossary(self, body: str) -> Iterator[str]:
        for entry in filter(str.strip, re.split(r"\n(?=[^\s:])", body)):
            term, _, definition = entry.strip().partition("\n")
            term = term.partition(" : ")[0]
            anchor = self._reading.outline.term(re.sub(r"[`*]", "", term))
            content = self._expanded(dedent(re.sub(r"(?m)^:(?= )", " ", definition)))
            yield _definition(self._inlines.converted(term), anchor, content)


def _note(kind: str, content: str) -> str:
    title = f'<p class="title">{kind.capitalize()}</p>' if kind else ""
    return f'<div role="note">{title}\n\n{content}\n\n</div>'


def _definition(term: str, anchor: str, content: str) -> str:
    return f'<dl><dt id="{anchor}">\n\n{term}\n\n</dt><dd>\n\n{content}\n\n</dd></dl>'


def _fenced_lines(lines: deque[str], fence: str, margin: str) -> Iterator[str]:
    """Take the lines up to a fence's end, or its container's, and yield them with no margin."""
    prefix = re.compile(rf"[ \t{'>' * ('>' in margin)}]{{0,{len(margin)}}}")
    while lines and (">" not in margin or lines[0].lstrip().startswith(">")):
        line = prefix.sub("", lines.popleft(), count=1)
        is_closing = line.strip().startswith(fence) and not line.strip().strip(fence[0])
        if is_closing and not line.startswith("    "):
            return
        yield line


def _parsed(name: str, argument: str, block: str) -> Directive:
    """Part a directive's block into its options, in either of their forms, and its body."""
    if name == "eval-rst":
        return Directive(name, argument, {}, block)
    if stated := _YAML_OPTIONS.match(block):
        with suppress(ValueError):
            given = {key: string(value) for key, value in mapping(load(stated[1], "yaml")).items()}
            return Directive(name, argument, given, block[stated.end() :])
    lines, options = deque(block.split("\n")), {}
    while lines and (option := _OPTION.match(lines[0])):
        options[option[1]] = value = (option[2] or "").strip()
        if value[:1] in ("'", '"'):
            with suppress(ValueError):
                options[option[1]] = string(load(value, "yaml"), value)
        lines.popleft()
    return Directive(name, argument, options, "\n".join(lines))


def _as_table(body: str, options: Mapping[str, str]) -> str:
    """Return a `list-table` as a table of Markdown, unless a cell holds blocks."""
    rows = [
        [" ".join(cell.split()).replace("|", r"\|") for cell in _items(f"  {row}")]
        for row in _items(body)
    ]
    if not any(rows) or re.search("```|:::|~~~", body):
        return body
    width = max(map(len, rows))
    header = rows.pop(0) if options.get("header-rows", "0") != "0" else []
    lines = ([*header, *[""] * width][:width], ["-"] * width, *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _items(text: str) -> list[str]:
    """Return the items of a list, each without the two characters of its marker."""
    return re.split(r"(?m)^[-*+](?: |$)", dedent(text))[1:]
