"""Finds a page's main content."""

from bs4 import NavigableString

from freshdex.clean.tree import Node, Page, names

_TAGS = names("nav footer dialog noscript")
_ROLES = names("navigation banner contentinfo search dialog")
_WORDS = names("navheader navfooter toc nav menu footer sidebar cookie related newsletter")


def measure(node: Node) -> None:
    node.chars = 0
    for child in node.contents:
        if type(child) is NavigableString:
            node.chars += len(child.strip())
        elif type(child) is Node and not child.dropped:
            measure(child)
            node.chars += child.chars


def main_content(page: Page) -> list[Node]:
    measure(page.root)
    for node in page.root.walk():
        named = node.name in _TAGS or node.attr("role") in _ROLES or node.words & _WORDS
        if named and node.chars < page.root.chars / 2:
            node.dropped = True
    measure(page.root)
    for node in page.root.walk():
        if node.name == "main" or node.attr("role") == "main" or node.attr("id") == "content":
            return [node]
    return [page.root]
