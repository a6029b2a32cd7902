"""Convert reStructuredText to HTML with docutils, keeping the text of what it cannot parse."""

import json
import re
from html import escape
from textwrap import indent

from docutils import nodes
from docutils.core import publish_doctree, publish_from_doctree

from freshdex.clean.markup import Markup
from freshdex.clean.text.labels import list_label
from freshdex.clean.text.sphinx import IN_PROJECT, LEFT_OUT, register_additions
from freshdex.clean.text.sphinx_rules import RST
from freshdex.clean.unread import unread
from freshdex.clean.writer import backticks
from freshdex.document import LeftOut

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,  # `include` and `:url:` would read whatever they name
    "raw_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "line_length_limit": 10**9,  # past it, docutils gives an empty document
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "embed_stylesheet": False,
    "footnote_backlinks": False,
    "syntax_highlight": "none",
    "math_output": "MathJax unused",
    "output_encoding": "unicode",
}
_EMBEDDED = re.compile(rf'^(?P<margin>[ \t>]*+){RST}(?P<text>".*")$', re.M)
_ERROR = 3  # the level of the messages that stand in the place of their text
_ADORNMENT = r"(?P<sign>[!-/:-@\[-`{-~])(?P=sign)+ *"
_TITLE = re.compile(rf"(?P<over>[!-/:-@\[-`{{-~]+ *\n)?(?P<title> *+\S.*+)\n{_ADORNMENT}")
_SECTION = re.compile(rf"(?:\A|\n\n)(?=\S){_TITLE.pattern}$", re.M)


def rst_markup(text: str, *, in_project: bool = False) -> Markup:
    """Convert a file. One that is `in_project` gets the ids that Sphinx gives."""
    register_additions(text)
    own = {IN_PROJECT: in_project, "auto_id_prefix": "id" if in_project else "%"}
    tree = publish_doctree(text, settings_overrides=_SETTINGS | own)
    left_out = []
    styles = list(dict.fromkeys(map(_style, _SECTION.finditer(text))))
    for node in list(tree.findall(nodes.Element)):
        if isinstance(node, nodes.literal):
            node["classes"].append("code")  # or it is written as a <span>
        elif isinstance(node, nodes.section) and in_project:
            ids = node["ids"]  # Sphinx links to the first, unless that looks like a mere number
            node["ids"] = ids[1:2] if len(ids) > 1 and ids[0].startswith("id") else ids[:1]
        elif isinstance(node, nodes.problematic) and in_project and node.astext()[:1] == "|":
            node[:] = [nodes.Text(unread(f"the substitution {node.astext()}"))]
        elif isinstance(node, nodes.image):
            node.setdefault("alt", "")  # or its address is written as one
        elif isinstance(node, nodes.enumerated_list) and node["enumtype"] != "arabic":
            _write_labels(node)
        elif isinstance(node, nodes.comment):
            left_out.append(LeftOut(node.get(LEFT_OUT, "comment"), node.astext()))
            node.parent.remove(node)
        elif isinstance(node, nodes.system_message) and node["level"] >= _ERROR:
            for source in node.children[1:2]:
                if isinstance(source, nodes.literal_block):
                    html = _unparsed(source.astext(), node.children[0].astext(), styles)
                    node.parent.replace(node, nodes.raw("", html, format="html"))
    page: str = publish_from_doctree(tree, writer="html5", settings_overrides=_SETTINGS)
    return Markup(page.partition("<body>")[2].rpartition("</body>")[0], left_out=tuple(left_out))


def with_rst_converted(markdown: str) -> Markup:
    """Return a page of MyST with HTML in place of its blocks of reStructuredText."""
    left_out: list[LeftOut] = []

    def convert(block: re.Match[str]) -> str:
        markup = rst_markup(json.loads(block["text"]), in_project=True)
        left_out.extend(markup.left_out)
        fence = backticks(markup.html, 3)
        html = re.sub(r"</?main>", "", markup.html).strip()
        return indent(f"{fence}{{=html}}\n{html}\n{fence}", block["margin"], lambda _: True)

    return Markup(_EMBEDDED.sub(convert, markdown), left_out=tuple(left_out))


def _write_labels(items: nodes.enumerated_list) -> None:
    """Make a lettered list a plain one with the letters in its text, by which prose cites them."""
    for number, item in enumerate(items.children, items.get("start", 1)):
        label = f"{items['prefix']}{list_label(number, items['enumtype'])}{items['suffix']} "
        if paragraph := item.next_node(nodes.paragraph):
            paragraph.insert(0, nodes.Text(label))
    items.replace_self(nodes.bullet_list("", *items.children))


def _unparsed(source: str, message: str, styles: list[tuple[bool, str]]) -> str:
    """Return the HTML for text that docutils refused: a misplaced title, or else its source."""
    if "title" in message.lower() and (title := _TITLE.fullmatch(source.strip("\n"))):
        rank = min(6, [*styles, _style(title)].index(_style(title)) + 1)
        words = title["title"].strip().replace("``", "")
        return f'<h{rank} id="{nodes.make_id(words)}">{escape(words)}</h{rank}>'
    if "File and URL access deactivated" in message:
        return f"<p>{unread('an included file')}</p>"
    return f"<pre>{escape(source)}</pre>"


def _style(title: re.Match[str]) -> tuple[bool, str]:
    return bool(title["over"]), title["sign"]
