"""Recognises what surrounds a page's content, by tag, by role and by the words in its class."""

import re

from freshdex.clean.tree import HEADINGS, Node, names
from freshdex.clean.widgets import is_note

_TAGS = names("nav dialog footer")
_ROLES = names(
    "navigation banner contentinfo search dialog alertdialog menu menubar toolbar tooltip tablist"
)
WORDS = names(
    """nav navbar navigation navheader navfooter menu megamenu submenu dropdown breadcrumb
    breadcrumbs footer masthead topbar toolbar sidebar pagination pager toc skip modal popup
    drawer offcanvas newsletter subscribe signup login share sharing social related recommended
    recommendations trending popular promo advert advertisement ad ads sponsored byline tags
    feedback copyright signature cookie cookies consent gdpr onetrust cookiebot cmplz"""
)


def is_furniture(node: Node) -> bool:
    if node.name in _TAGS or node.attr("role") in _ROLES:
        return True
    return (node.name == "aside" or not node.words.isdisjoint(WORDS)) and not is_note(node)
