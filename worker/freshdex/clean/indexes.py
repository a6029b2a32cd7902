"""The index at the back of a manual. It names every subject and says nothing of any."""

import re
from itertools import islice

from freshdex.clean.rules import Rule
from freshdex.clean.tree import HtmlTree, Node
from freshdex.clean.vocabulary import HEADINGS

_TITLE = re.compile(r"\W*(?:general |concept |alphabetical |[\w-]{1,2}-)?index\b(?! of)", re.I)
_FEWEST_LETTERS = 5


def drop_index(page: HtmlTree, roots: list[Node]) -> None:
    """Leave only its title, or it would match every question that names anything."""
    headings = [node for node in page.nodes if node.name in HEADINGS and node.chars]
    letters = [node for node in headings if node.chars == 1 and node.plain().isalpha()]
    titles = (*page.named("title")[:1], *islice((h for h in headings if h.name == "h1"), 2))
    is_titled = len(letters) >= _FEWEST_LETTERS and any(_TITLE.match(t.plain()) for t in titles)
    if not is_titled and not any("genindextable" in n.classes for n in page.named("table")):
        return  # Sphinx's is known in any language
    title = next((h for h in headings if h.name == "h1" and any(map(h.is_in, roots))), None)
    if title is None:
        title = Node("h1", contents=["Index"])
        title.chars = len("Index")
    for root in roots:
        root.dropped = None if root is title else Rule.INDEX
    roots[:] = [title]
