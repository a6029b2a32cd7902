"""How much text each element holds, and of what sort."""

from bs4 import NavigableString

from freshdex.clean.tree import BLOCKS, HEADINGS, Node

_SENTENCE = 60  # bytes of unlinked text, from which a block reads as prose
_DATA = ("pre", "td", "th", "dt", "dd")


def measure(node: Node) -> None:
    """Set `chars`, `linked` and `prose` on the element and on all that is kept inside it."""
    _measure(node, in_link=False)


def _measure(node: Node, in_link: bool) -> tuple[int, int]:
    """Return the running text that the element adds to the block around it, and its linked part."""
    name = node.name
    in_link = in_link or (name == "a" and "href" in node.attrs)
    own = chars = linked = prose = running = running_linked = 0
    for child in node.contents:
        if type(child) is NavigableString:
            text = child.strip()
            if "  " in text or "\t" in text:
                text = " ".join(text.split())
            own += len(text) if text.isascii() else len(text.encode())
        elif type(child) is Node and not child.dropped:
            more, more_linked = _measure(child, in_link)
            running += more
            running_linked += more_linked
            chars += child.chars
            linked += child.linked
            prose += child.prose
    running += own
    if in_link:
        running_linked += own
        linked += own
    if name in BLOCKS:
        unlinked = running - running_linked
        if name in _DATA:
            prose += unlinked
        elif unlinked >= _SENTENCE and unlinked > running_linked / 2 and name not in HEADINGS:
            prose += running
        running = running_linked = 0
    node.chars, node.linked, node.prose = chars + own, linked, prose
    return running, running_linked
