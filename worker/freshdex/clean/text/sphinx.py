"""Give a plain reading to the directives, options and roles that docutils does not know.

They are registered for the whole process, so reStructuredText is read in one of its own.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from html import escape
from importlib import import_module
from textwrap import dedent
from typing import Any

from docutils import nodes
from docutils.parsers.rst import Directive, DirectiveError, directives, roles
from docutils.parsers.rst.languages import en
from docutils.statemachine import StringList

from freshdex.clean.limits import Deadline
from freshdex.clean.text.sphinx_rules import (
    ANCHOR,
    CODE_DIRECTIVES,
    HTML_TAGS,
    INCLUDES,
    MARKDOWN,
    REFERENCES,
    UNSEEN,
    VERSION_NOTES,
    WRAPPERS,
    generated_mark,
    plain_reference,
    reference_key,
    tags_hold,
)
from freshdex.clean.unread import unread

LEFT_OUT = "left_out"  # the attribute in which a comment node names its reason
IN_PROJECT = "in_sphinx_project"  # the setting which says that the generator's rules wrote the text

_DIRECTIVE = re.compile(r"(?:\.\.|\|) +([\w:.+-]{1,80}?) ?::(?!\S)")
_ROLE_NAME = r"[\w.+-]{1,40}(?::[\w.+-]{1,40}){0,3}"
_ROLE = re.compile(rf":({_ROLE_NAME}):`|`:({_ROLE_NAME}):")
_OPTION = re.compile(r":([\w-]+):(?:\s+(.*)|$)")
_CONDITIONS = {"only", "ifconfig"}
_ONE_LINE = CODE_DIRECTIVES | WRAPPERS | _CONDITIONS
_NOTES = VERSION_NOTES | {"seealso": "See also", "todo": "To do"}
_LOOKS = re.compile(  # options that say how a directive is drawn, and hold no text
    r"(?:.*-)?(?:class|align|width|height|scale|color|icon|members|lines?|link|sync|margin|padding"
    r"|gutter|columns|shadow|animate|order|name|label|module|language|img|start)(?:-.*)?"
    r"|dedent|options|maxdepth|toctree|template|pyobject|end-before|collapsible"
)


def register_additions(text: str) -> None:
    """Make docutils accept every directive, option and role that the text uses."""
    for name in {name.lower() for name in _DIRECTIVE.findall(text)}:
        is_ours = name in CODE_DIRECTIVES | INCLUDES | UNSEEN.keys() or name == "class"
        known = None if is_ours else en.directives.get(name)
        directives.register_directive(name, _tolerant(known) if known else _SphinxDirective)
    for name in (ANCHOR, MARKDOWN, REFERENCES, "default-role"):
        directives.register_directive(name, _ProjectDirective)
    used = {"".join(name).lower() for name in _ROLE.findall(text)}
    for name in used - en.roles.keys() | {"pep", "rfc"}:
        roles.register_local_role(name, _sphinx_role)


class _AnyOption(defaultdict[str, Callable[[str], Any]]):
    def __bool__(self) -> bool:
        return True


@cache
def _tolerant(name: str) -> type[Directive]:
    """Return a directive of docutils that no unknown option, or bad value of one, makes fail."""
    module, member = directives._directive_registry[name]  # type: ignore[attr-defined]
    strict = getattr(import_module(f"{directives.__name__}.{module}"), member)
    if not strict.option_spec:
        return strict  # type: ignore[no-any-return]
    known = {key: to for key, to in strict.option_spec.items() if key != "loading"}  # of a file

    def run(self: Directive) -> Sequence[nodes.Node]:
        given, self.options = self.options, {}
        for key in given.keys() & known.keys():
            with suppress(ValueError, TypeError):
                self.options[key] = known[key](given[key])
        try:
            result: Sequence[nodes.Node] = strict.run(self)
        except DirectiveError:
            result = [nodes.system_message()]
        failed = result and all(isinstance(node, nodes.system_message) for node in result)
        if failed and given.keys() & {"file", "url"}:
            return [_included(given.get("file") or given.get("url") or "")]
        if failed and name == "list-table":  # its rows differ in length, and stay a list
            return [nodes.paragraph("", " ".join(self.arguments)), _parsed(self, self.content)]
        return [nodes.literal_block("", self.block_text)] if failed else result

    options = _AnyOption(lambda: lambda value: value)
    return type(member, (strict,), {"option_spec": options, "run": run})


class _SphinxDirective(Directive):
    """A directive that takes its block apart itself, so that no form of it is an error."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        name = self.name.lower()
        argument, options, content = self._parts(is_one_line=name in _ONE_LINE)
        if name == "only" and tags_hold(argument, HTML_TAGS):
            self.state_machine.insert_input([*content, ""], "only")  # so that it may have sections
            return []
        if name in _CONDITIONS:
            return [nodes.comment("", "\n".join(content), **{LEFT_OUT: "conditional text"})]
        if name in INCLUDES or (name == "raw" and options.keys() & {"file", "url"}):
            return [_included(options.get("file") or options.get("url") or argument)]
        if name == "raw" and "html" in argument.split():
            return [nodes.raw("", _closed("\n".join(content)), format="html")]
        if name in UNSEEN or (name in CODE_DIRECTIVES and "hide" in options):
            source = "\n".join([argument, *content])
            return [nodes.comment("", source, **{LEFT_OUT: UNSEEN.get(name, "hidden code")})]
        said = [
            self._paragraph(value if key in ("caption", "synopsis") else f"{key}: {value}")
            for key, value in options.items()
            if value and not _LOOKS.fullmatch(key)
        ]
        if name in CODE_DIRECTIVES:
            language, _, label = argument.partition(" ")
            code = escape(dedent("\n".join(content)))
            html = f'<pre class="language-{escape(language)}">{code}</pre>'
            return [self._paragraph(label), *said, nodes.raw("", html, format="html")]
        body = nodes.container("", *said, _parsed(self, content))
        if name in WRAPPERS:
            return [body]
        if name in _NOTES:
            words = f"{_NOTES[name]} {argument}".replace("\n", ": ", 1)  # a version, and what
            return [nodes.admonition("", self._paragraph(words), body)]
        in_project = getattr(self.state.document.settings, IN_PROJECT)
        if mark := generated_mark(name, in_project=in_project):
            body.append(nodes.paragraph("", mark))
        term = nodes.term("", argument.replace("\\\n", "") or name)  # a signature, or a tab's label
        if isinstance(self.state.parent, nodes.substitution_definition):
            return [nodes.Text(" ".join([argument, *content, mark]).strip())]
        item = nodes.definition_list_item("", term, nodes.definition("", body))
        return [nodes.definition_list("", item)]

    def _parts(self, *, is_one_line: bool) -> tuple[str, dict[str, str], StringList]:
        """Return the directive's argument, its options and its content."""
        lines = list(self.content)
        first, second, *_ = [*self.block_text.split("\n", 2), ""]
        at = 1 if first.partition("::")[2].strip() else 0
        if not at and not second.strip():
            return "", {}, self.content
        while at and not is_one_line and at < len(lines) and lines[at][:1] not in ":":
            at += 1
        argument, key = "\n".join(lines[:at]), ""
        options: dict[str, str] = {}
        for line in lines[at:]:
            if option := _OPTION.match(line):
                key = option[1]
                options[key] = f"{options.get(key, '')} {option[2] or ''}".strip()
            elif key and line.startswith(" "):
                options[key] += f" {line.strip()}"
            else:
                break
            at += 1
        return argument, options, self.content[at:]

    def _paragraph(self, text: str) -> nodes.paragraph:
        return nodes.paragraph("", "", *self.state.inline_text(text, self.lineno)[0])


class _ProjectDirective(Directive):
    """A directive that brings what the generator's rules found elsewhere, or the default role."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        name, argument, document = self.name.lower(), " ".join(self.content), self.state.document
        if name == "default-role":
            document["default_role"] = argument
            own = roles.role(argument, en, self.lineno, document.reporter)[0]  # type: ignore[arg-type]
            roles.register_local_role("", own if own and argument in en.roles else _sphinx_role)
            if not argument:
                roles._roles.pop("")  # type: ignore[attr-defined]
        elif not getattr(document.settings, IN_PROJECT):
            return [nodes.literal_block("", self.block_text)]
        elif name == REFERENCES:
            document[REFERENCES] = json.loads(argument)
        elif name == MARKDOWN:
            return [nodes.raw("", _markdown_html(json.loads(argument)), format="html")]
        elif argument.startswith("module-") and _has_only_title(self.state.parent):
            self.state.parent["ids"].insert(0, argument)  # as Sphinx moves it
        else:
            document.set_id(target := nodes.target(ids=[argument]))
            return [target]
        return []


def _has_only_title(section: nodes.Element) -> bool:
    shown = [child for child in section.children if not isinstance(child, nodes.comment)]
    return isinstance(section, nodes.section) and len(shown) == 1


def _markdown_html(text: str) -> str:
    # Few files need the first, and the second imports this module.
    from freshdex.clean.text.markdown_html import MarkdownConverter
    from freshdex.clean.text.rst import with_rst_converted

    return MarkdownConverter(Deadline(), is_expanded=True).html(with_rst_converted(text).html)


def _parsed(directive: Directive, content: StringList) -> nodes.container:
    body = nodes.container()
    directive.state.nested_parse(content, directive.content_offset, body)
    return body


def _included(name: str) -> nodes.paragraph:
    return nodes.paragraph("", unread(f"the included file {name.rpartition('/')[2]}"))


def _closed(html: str) -> str:
    from freshdex.clean.text.tags import closed_html  # few files need it

    return closed_html(html, [])


def _sphinx_role(
    name: str, _: str, text: str, __: int, inliner: Any, *___: Any, **____: Any
) -> tuple[list[Any], list[Any]]:
    """Return the words that a Sphinx role shows, as a link if its target is known."""
    text, known = nodes.unescape(text), inliner.document.get(REFERENCES, {})
    role = name or inliner.document.get("default_role", "")
    words, url, is_code = known.get(reference_key(role, text)) or plain_reference(role, text)
    shown = nodes.literal("", words) if is_code else nodes.Text(words)
    return [nodes.reference("", "", shown, refuri=url) if url else shown], []
