"""Makes a tree say what a browser would show of it, whatever is content and whatever is not."""

from freshdex.clean.formulas import read_formulas
from freshdex.clean.grids import read_grids
from freshdex.clean.icons import write_states
from freshdex.clean.looks import read_looks
from freshdex.clean.stylesheet import apply_stylesheet
from freshdex.clean.tree import HtmlTree
from freshdex.clean.widgets import drop_unseen


def read_as_shown(page: HtmlTree) -> None:
    """The tree is measured afterwards."""
    apply_stylesheet(page)
    read_formulas(page)
    read_looks(page)
    drop_unseen(page)
    write_states(page)
    read_grids(page)
