"""Lists of links and of teasers: clutter around an article, but all there is to an index."""

import re
from itertools import accumulate, islice

from freshdex.clean.measure import discount, parts, preceding
from freshdex.clean.tree import HEADINGS, Node, names

_LISTS = names("ul ol table")
_CONTAINERS = _LISTS | names("div section td p")
_CARDS = names("a article div li section")
_LONGEST_TEASER = 600
_ARTICLE = 1_500  # bytes of prose, from which a page stands without its links
_ELSEWHERE = re.compile(
    r"related|recommended|popular|trending|latest|recent|(?:read|up) next|read (?:more|also)"
    r"|more (?:from|in|on|like|stories|articles)|you (?:may|might)|share|follow us"
    r"|on this page|in this article|(?:table of )?contents$",
    re.I,
)
_PROMOTION = re.compile(
    r"(?:related|similar|recommended|more|popular|trending|latest|recent|featured|other) "
    r"(?:items|products|posts|articles|stories|news|threads|topics|content|reads)"
    r"|you (?:may|might) (?:also )?(?:like|love|enjoy|be interested in).*|customers (?:also|who) .*"
    r"|recently viewed.*|frequently bought together|most (?:popular|read)|more from .*"
    r"|(?:\d+ )?(?:customer|product) reviews.{0,12}|\d+ reviews|ratings (?:and|&) reviews"
    r"|(?:seller|buyer) feedback.{0,12}",
    re.I,
)


def drop_promotions(frame: Node) -> None:
    """Drop the boxes whose own heading says that they are about other things than the page."""
    for node in parts(frame):
        if node.name not in HEADINGS or node.name == "h1" or node.chars > 60:
            continue
        if not _PROMOTION.fullmatch(node.plain().rstrip(":.…")):
            continue
        box = _box_under(node, frame)
        if box and not box.dropped and frame.chars - box.chars > 200:
            box.dropped = True
            discount([box])


def _box_under(heading: Node, frame: Node) -> Node | None:
    """The largest element that opens with the heading and has no other of its rank."""
    box = None
    for outer in islice(heading.lineage(), 1, None):
        before = accumulate(node.chars for node in preceding(heading, outer))
        peers = (n for n in outer.walk() if n.name in HEADINGS and n.name <= heading.name)
        if outer is frame or any(chars > 20 for chars in before):
            break
        if any(peer is not heading and not peer.linked for peer in peers):
            break
        box = outer
    return box


def is_index(node: Node) -> bool:
    return node.prose < min(0.4 * node.chars, _ARTICLE)


def drop_teasers(frame: Node) -> list[Node]:
    """Drop grids of cards that follow an article. Return those that are the page's point."""
    grids = []
    for node in parts(frame):
        cards = [child for child in node.elements() if _is_teaser(child)]
        if len(cards) > 1 and sum(card.chars for card in cards) > 0.7 * node.chars:
            node.dropped = True
            grids.append(node)
    if not grids:
        return []
    rest = frame.prose - sum(grid.prose for grid in grids)
    largest = max(grids, key=lambda grid: grid.chars)
    leads = largest.chars > rest / 4 and sum(n.prose for n in preceding(largest, frame)) < 500
    if leads or rest < max(_ARTICLE, sum(grid.chars for grid in grids)):
        for grid in grids:
            grid.dropped = False
        return grids
    for grid in grids:
        drop_heading_of(grid)
    discount(grids)
    return []


def _is_teaser(node: Node) -> bool:
    """A little text under a headline, or beside a picture, that leads to another page."""
    if node.linked < 15 or node.chars > _LONGEST_TEASER or node.name not in _CARDS:
        return False
    inside = list(node.walk())
    if any(inner.name in ("pre", "code", "h1") for inner in inside):
        return False
    for inner in inside:
        if inner.name in HEADINGS and inner.linked == inner.chars > 0:
            return not _stays_on_page(inner)
    return node.linked > 0.3 * node.chars and any(inner.name == "img" for inner in inside)


def drop_link_lists(region: Node, title: Node | None, grids: list[Node]) -> None:
    """Drop menus that nothing marks as such. A list that the text goes on after is part of it."""
    index = is_index(region)
    spared = {id(inner) for grid in grids for inner in (*grid.walk(), *grid.parents)}
    spared |= set(map(id, title.lineage() if title else [region]))
    above_title = title is not None and any(outer is region for outer in title.lineage())
    followed: set[int] = set()  # elements with prose later in the same parent
    for node in parts(region):
        above_title = above_title and node is not title
        children = node.elements()
        while children and not children.pop().prose:
            pass
        followed.update(map(id, children))
        if node is region or id(node) in spared or not _is_link_list(node):
            continue
        if above_title or (region.prose and drop_heading_of(node)):
            node.dropped = True
        elif not index and node.chars < region.chars / 2:
            in_text = id(node) in followed or _is_introduced(node)
            cited = node.name in _LISTS and in_text and not _stays_on_page(node)
            node.dropped = not cited and node.name != "p"
            if cited:
                spared.update(map(id, node.walk()))


def _is_link_list(node: Node) -> bool:
    if node.name not in _CONTAINERS or node.linked <= 0.6 * node.chars:
        return False
    if node.prose >= min(0.3 * node.chars, _LONGEST_TEASER):
        return False
    inside = [inner.name for inner in node.walk()]
    return inside.count("a") > 1 and "pre" not in inside and "th" not in inside


def _is_introduced(node: Node) -> bool:
    """A sentence leads into it, or the item that it belongs to is one."""
    before = node.find_previous_sibling()
    if isinstance(before, Node) and before.name == "p" and before.prose:
        return before.plain().endswith((":", "："))
    return node.up is not None and node.up.name == "li" and node.up.prose > 0


def _stays_on_page(node: Node) -> bool:
    return any(inner.attr("href").startswith(("#", "javascript:")) for inner in node.walk())


def drop_heading_of(node: Node) -> bool:
    """Drop the heading over a list if it points the reader elsewhere, and say whether it did."""
    heading = node.find_previous_sibling()
    if not isinstance(heading, Node) or heading.name not in HEADINGS - {"h1"}:
        return False
    if elsewhere := bool(_ELSEWHERE.match(heading.plain())):
        heading.dropped = True
    return elsewhere
