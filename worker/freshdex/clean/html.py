"""An HTML page, from markup to a checked document."""

from freshdex.clean.checks import check_page
from freshdex.clean.content import main_content
from freshdex.clean.limits import Deadline
from freshdex.clean.measure import measure
from freshdex.clean.metadata import read_metadata
from freshdex.clean.render import render
from freshdex.clean.tree import HtmlTree, Node
from freshdex.clean.widgets import drop_unseen
from freshdex.clean.writer import Writer
from freshdex.document import Document
from freshdex.errors import PageError
from freshdex.reasons import Reason
from freshdex.settings.clean import CleanSettings


def clean_html(
    html: str, url: str, settings: CleanSettings, checks: bool, deadline: Deadline
) -> Document:
    page = HtmlTree(
        html, deadline, exact=bool(settings.select or settings.drop or settings.require)
    )
    drop_unseen(page)
    unwanted = page.matching(settings.drop)
    for node in unwanted:
        node.dropped = True
    if unwanted:
        measure(page.root)
    selected = _outermost(page.matching(settings.select), unwanted)
    for node in selected:
        node.dropped = False  # the operator knows better than any sign that it is hidden
        measure(node)
    writer = Writer(deadline)
    render(selected or main_content(page), writer)
    document = writer.document(read_metadata(page, url, writer.headline))
    if checks:
        # First, because a block page also breaks the contract, and says more about the cause.
        check_page(page, document)
        if settings.select and not selected:
            raise _unmet("select", ", ".join(settings.select))
        for selector in settings.require:
            if page.select_one(selector) is None:
                raise _unmet("require", selector)
    elif settings.select and not selected:
        raise PageError(Reason.EMPTY, _unmet("select", ", ".join(settings.select)).detail)
    return document


def _outermost(nodes: list[Node], unwanted: list[Node]) -> list[Node]:
    """Those that are inside no other, and neither are nor are inside anything unwanted."""
    barred = set(map(id, unwanted))
    covered = barred | set(map(id, nodes))
    return [
        node
        for node in nodes
        if id(node) not in barred and not any(id(outer) in covered for outer in node.parents)
    ]


def _unmet(setting: str, selector: str) -> PageError:
    return PageError(Reason.CONTRACT_UNMET, f"nothing matches `clean.{setting}` {selector!r}")
