"""AsciiDoc and Asciidoctor. The header holds a manual page's NAME section."""

from freshdex.clean.dom.tree import Node
from freshdex.clean.generators.markup import Markup


def adapt(markup: Markup) -> list[Node]:
    if not markup.generator.startswith("asciidoc") or not markup.all("#content"):
        return []
    markup.drop("#toc")
    return markup.all("#header #content #footnotes")
