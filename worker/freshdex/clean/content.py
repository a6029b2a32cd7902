"""Finds a page's main content."""

from freshdex.clean.furniture import is_furniture
from freshdex.clean.measure import measure
from freshdex.clean.tree import Node, Page


def main_content(page: Page) -> list[Node]:
    root = page.root
    for node in page.named("noscript"):
        node.dropped = True
    measure(root)
    for node in root.walk():
        if is_furniture(node) and node.prose <= root.prose / 2 and node.chars < root.chars * 0.7:
            node.dropped = True
    measure(root)
    best = max(root.walk(), key=lambda n: n.prose - 0.5 * (n.chars - n.prose))
    for node in root.walk():
        if (node.name == "main" or node.attr("role") == "main") and node.prose >= root.prose / 2:
            return [node]
    return [root]
