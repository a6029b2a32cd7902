"""Write out an MDX page as Markdown: with its partials, its imported code and its constants."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import unescape
from textwrap import dedent
from typing import Any

from tree_sitter import Node

from freshdex.clean.html.dom.tree import names
from freshdex.clean.text.anchors import UniqueAnchors, github_slug
from freshdex.clean.text.components import draws_own_text
from freshdex.clean.unread import unread
from freshdex.generators.data import dig, string
from freshdex.generators.docusaurus.mdx_modules import Modules, imported_path
from freshdex.generators.docusaurus.mdx_syntax import Expression, Fence, Piece, Tag, split
from freshdex.generators.expansion import Expansion
from freshdex.generators.javascript import syntax, values
from freshdex.generators.javascript.config import Options
from freshdex.generators.markdown import Heading, blocks, escaped, with_anchors
from freshdex.generators.project import split_front_matter
from freshdex.generators.snippets import fenced, indented, lines_in

_HELD = re.compile("\ufdda(\\d+)\ufddb")
_BREAK = "\ufddc"  # after a tag: Markdown needs a blank line there, where MDX does not
_BREAK_AT_END = re.compile(f"^([ \\t>]*+)(.*){_BREAK}[ \\t]*+$", re.M)
_PREFIX = re.compile(r"[ \t>]*+(?:(?:[-+*]|\d++[.)]) ++)?")
_COMMENT = re.compile(r"\s*+(?:(?:/\*(?:(?!\*/).)*+\*/|//[^\n]*+)\s*+)*+", re.S)
_COMMENTED_ID = re.compile(r"\s*/\*\s*#([^\s*]+)")
_FIRST_NAME = re.compile(r"[\s({]*+([^\W\d][\w$]*+)?")
_IMPORTED_CODE = re.compile(r"""(?:^|\s)file=["']?([^\s#"']+)(?:#L(\d{1,9})(-?)L?(\d{0,9}))?""")
_PICTURES = re.compile(r"\.svg$|icons?\b|lucide", re.I)  # where a component comes from
_GLOBALS = names("require Date Math JSON Object Array String new true false null undefined")
_HOLD_MARKDOWN = names(
    "details summary div section article aside center figure blockquote p li td dd"
)
_UNSHOWN = names("head Head style script")


@dataclass(frozen=True, slots=True)
class MarkdownOptions:
    format: str  # "mdx", "md", or "detect" by the file's name
    keeps_case: bool  # in anchors
    is_preprocessed: bool  # by a function, which may fill in any braces


class _Markdown(str):
    """A value that is written out already, such as the children that a partial is given."""


def expand_page(expansion: Expansion, options: MarkdownOptions) -> str:
    path = expansion.page.path
    source = expansion.project.document(path)
    file = _File(expansion, options, Modules(expansion), path, source.fields, {})
    return file.written(source.body) if file.is_commonmark else _dedented(file.written(source.body))


class _File:
    """One use of a page or a partial. Each has its own names, and numbers its own anchors.

    An anchor is made from a heading as it is written. So each result is held back behind an opaque
    word until this file's headings and links are done.
    """

    def __init__(
        self,
        expansion: Expansion,
        options: MarkdownOptions,
        modules: Modules,
        path: str,
        fields: dict[str, Any],
        props: values.Object,
    ) -> None:
        self._expansion, self._options, self._modules = expansion, options, modules
        self._scope = modules.scope(path, frontMatter=fields, props=props)
        self._imports: dict[str, str] = {}  # what each name is the default export of
        self._held: list[tuple[str, Any]] = []  # the code of each, and its value
        self._unique = UniqueAnchors()
        stated = string(dig(fields, "mdx", "format")) or options.format
        self.is_commonmark = stated == "md" or (stated == "detect" and not path.endswith(".mdx"))

    def written(self, body: str) -> str:
        body = re.sub("[\ufdda-\ufddc]", "", body)  # no text needs these, which mark what is held
        if self.is_commonmark:
            return self._finished(body)
        pieces = split(body)
        for program in (piece for piece in pieces if isinstance(piece, Node)):
            self._declare(program)
        # The open elements that are replaced whole, each with its content so far.
        stack: list[tuple[Tag | None, list[str]]] = [(None, [])]
        for piece in pieces:
            opened, content = stack[-1]
            if not isinstance(piece, Tag) or not self._is_replaced(piece):
                content.append(self._piece(piece))
            elif piece.is_empty:
                content.append(self._element(piece, ""))
            elif not piece.is_end:
                stack.append((piece, []))
            elif opened and opened.name == piece.name:
                stack.pop()
                stack[-1][1].append(self._element(opened, "".join(content)))
        parts = (each for tag, content in stack for each in (tag.source if tag else "", *content))
        return self._finished("".join(parts))

    def _declare(self, program: Node) -> None:
        self._modules.run(program, self._scope)
        for statement in syntax.children(program):
            specifier = syntax.text(statement.child_by_field_name("source"))[1:-1]
            for name, imported in syntax.imported_names(statement).items():
                if imported == "default":
                    self._imports[name] = specifier

    def _is_replaced(self, tag: Tag) -> bool:
        return tag.name in _UNSHOWN or self._is_code(tag) or self._is_partial(tag)

    def _is_code(self, tag: Tag) -> bool:
        return self._imports.get(tag.name, tag.name).rpartition("/")[2] == "CodeBlock"

    def _is_partial(self, tag: Tag) -> bool:
        return self._imports.get(tag.name, "").endswith((".md", ".mdx"))

    def _piece(self, piece: Piece) -> str:
        match piece:
            case str():
                return piece.replace("](pathname://", "](")
            case Fence():
                return piece.source if piece.code.strip() else self._empty_fence(piece)
            case Expression():
                return self._hold(self._value(piece), piece.code)
            case Tag():
                return self._tag(piece)
        return ""

    def _value(self, expression: Expression) -> Any:
        code = expression.code
        if _COMMENT.fullmatch(code):
            return None
        first = _FIRST_NAME.match(code)
        name = first[1] if first else None
        is_bound = not name or name in _GLOBALS or name in self._scope.names
        if is_bound and (node := syntax.parse_expression(code)):
            return self._modules.value(node, self._scope)
        # This would fail the build, unless it is text, as braces were before Docusaurus 3.
        is_code = self._options.is_preprocessed or ("(" in code and syntax.parse_expression(code))
        return values.UNKNOWN if is_code else _Markdown(f"{{{code}}}")

    def _props(self, tag: Tag) -> values.Object:
        props: values.Object = {}
        for name, value in tag.attributes.items():
            if isinstance(value, str):
                props[name] = unescape(value)
            else:
                found = self._modules.value(syntax.parse_expression(value.code), self._scope)
                values.assign(props, {name: found} if name else found)
        return props

    def _tag(self, tag: Tag) -> str:
        """Return a tag with only the attributes that are text, for the cleaner to read."""
        if not tag.name:
            return ""
        props, name = self._props(tag), tag.name
        stated = {k: text for k, v in props.items() if isinstance(text := values.as_text(v), str)}
        source = self._imports.get(name, "")
        if name == "Link" or source == "@docusaurus/Link":
            target = stated.get("to") or stated.get("href", "")
            name, stated = "a", {"href": self._expansion.link(target, self._scope.path)}
        elif name[0].isupper() and tag.is_empty:
            has_data = any(not isinstance(each, str | float | bool) for each in props.values())
            if not _PICTURES.search(source) and draws_own_text(name, stated, has_data=has_data):
                return unread(f"the component {name}")
            if not stated:
                return ""
        elif not tag.is_end and not re.search("[={]", tag.source) and name not in _HOLD_MARKDOWN:
            return f"<{name.capitalize()}>" if name in self._scope.names else tag.source
        if name in self._scope.names:
            name = name.capitalize()  # as the cleaner expects of a component
        flags = [f" {key}" for key, value in props.items() if value is True]
        pairs = (f' {key}="{_attribute(text)}"' for key, text in stated.items() if text)
        written = f"<{name}{''.join((*pairs, *flags))}{' /' if tag.is_empty else ''}>"
        written = f"</{name}>" if tag.is_end else written
        return written + _BREAK if name in _HOLD_MARKDOWN else written

    def _element(self, tag: Tag, content: str) -> str:
        """Return what stands for a partial, a block of code or an element that is not shown."""
        props = self._props(tag)
        if self._is_partial(tag):
            if content.strip():
                props["children"] = _Markdown(self._finished(dedent(content)).strip())
            path = imported_path(self._expansion.project, self._imports[tag.name], self._scope.path)
            written = self._expansion.include(path, lambda text: self._partial(path, text, props))
        elif self._is_code(tag):
            code = _HELD.sub(lambda word: self._text(word, is_code=True), dedent(content).strip())
            code = code or self._modules.shown(props.get("children"), "children")
            stated = Options(props)
            written = f"\n{fenced(code, stated.get('language', ''), stated.get('title', ''))}\n"
        else:
            return ""
        return self._hold(_Markdown(written))

    def _partial(self, path: str, text: str, props: values.Object) -> str:
        source = split_front_matter(text, parse=False)
        fields = self._expansion.project.document(path, strict=False).fields
        file = _File(self._expansion, self._options, self._modules, path, fields, props)
        return file.written(source.body).strip()

    def _empty_fence(self, fence: Fence) -> str:
        """Fill a fence that names a file, as the plugin remark-code-import does."""
        language, _, rest = fence.info.partition(" ")
        prefix = re.split("[`~]", fence.source)[0]
        if not (found := _IMPORTED_CODE.search(fence.info)):
            return prefix + unread("a block of code") if re.search("[/=]", rest) else fence.source
        name, first, dash, last = found.groups()
        wanted = int(first or 1), int(last) if last else None if dash or not first else int(first)
        specifier = name.replace("<rootDir>", "@site") if name[0] in "<." else f"./{name}"
        path = imported_path(self._expansion.project, specifier, self._scope.path)
        code = self._expansion.include(
            path, lambda text: fenced(lines_in(text, [wanted]), language)
        )
        return prefix + self._hold(_Markdown(code))

    def _hold(self, value: Any, code: str = "") -> str:
        self._held.append((code, value))
        return f"\ufdda{len(self._held) - 1}\ufddb"

    def _text(self, word: re.Match[str], *, is_code: bool = False) -> str:
        code, value = self._held[int(word[1])]
        if isinstance(value, _Markdown):
            return self._modules.counted(value)
        text = self._modules.shown(value, code)
        return text if is_code else escaped(text)

    def _finished(self, text: str) -> str:
        """Write the anchors and the links of a text, and put in what was held back."""
        has_code = self.is_commonmark
        text = _BREAK_AT_END.sub(r"\1\2\n\1", text).replace(_BREAK, "")
        if re.search("#|[-=]$", text, re.M):
            text = with_anchors(text, self._anchors, indented_code=has_code)
        text = self._expansion.with_links(text, self._scope.path, indented_code=has_code)
        return "\n".join(map(self._filled, text.split("\n")))

    def _filled(self, line: str) -> str:
        if "\ufdda" not in line:
            return line
        start = _PREFIX.match(line)
        prefix = re.sub(r"[^\t>]", " ", start[0] if start else "")
        is_alone = start and _HELD.fullmatch(line[start.end() :].rstrip())

        def fill(word: re.Match[str]) -> str:
            text = self._text(word)
            if "\n" in text and not is_alone and not line.lstrip().startswith("|"):
                text = f"\n{text}\n"
            return indented(text, prefix)

        return _HELD.sub(fill, line)

    def _anchors(self, headings: Sequence[Heading]) -> Iterator[str | None]:
        for heading in headings:
            codes = [self._held[int(at)][0] for at in _HELD.findall(heading.source)]
            comment = _COMMENTED_ID.match(codes[-1]) if codes else None
            words = _HELD.sub(lambda word: self._held[int(word[1])][0], heading.text)
            anchor = heading.id or (comment and comment[1]) or self._unique(self._slug(words))
            yield anchor if heading.level > 1 else None  # the theme gives a title none

    def _slug(self, words: str) -> str:
        if not self._options.keeps_case:
            return github_slug(words)
        return "".join(each for each in words if github_slug(each)).replace(" ", "-")


def _attribute(text: str) -> str:
    return " ".join(text.split()).replace('"', "'")


def _dedented(text: str) -> str:
    """Take the indentation off what Markdown would show as code, since MDX does not."""
    for _ in range(8):
        spans = [each.map for each in blocks(text) if each.type == "code_block" and each.map]
        if not spans:
            break
        lines = text.split("\n")
        for number in (number for span in spans for number in range(*span)):
            lines[number] = re.sub(r"^((?: {0,3}> ?)*)(?: {4}| {0,3}\t)", r"\1", lines[number])
        text = "\n".join(lines)
    return text
