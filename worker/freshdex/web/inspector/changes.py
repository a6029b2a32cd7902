"""A unified diff as lines to show, with the changed words picked out."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise

_KINDS = {"-": "removed", "+": "added", " ": "same", "@": "gap"}
_TOKEN = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+|\s+|.")  # CJK goes by the character
_MOST_COMPARISONS = 2_000_000  # of tokens, in one diff: comparing two lines is quadratic
_LEAST_ALIKE = 0.5  # below which two lines are not one line edited


@dataclass(slots=True)
class Line:
    kind: str
    parts: list[tuple[str, bool]]  # text, and whether it is what changed


def lines_of(unified: list[str]) -> list[Line]:
    """`unified` starts at its first hunk."""
    lines = [Line(_KINDS[line[0]], [(line[1:], False)]) for line in unified]
    written = (line for line in lines if line.parts[0][0])
    runs = [list(run) for _, run in groupby(written, lambda line: line.kind)]
    budget = _MOST_COMPARISONS
    for old, new in pairwise(runs):
        if (old[0].kind, new[0].kind) == ("removed", "added"):
            for before, after in zip(old, new, strict=False):
                budget -= _pick_out(before, after, budget)
    return lines[1:]


def _pick_out(before: Line, after: Line, budget: int) -> int:
    """Returns the comparisons that it spent."""
    old, new = (_TOKEN.findall(line.parts[0][0]) for line in (before, after))
    if (cost := len(old) * len(new)) > budget:
        return 0
    matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
    if matcher.ratio() >= _LEAST_ALIKE:
        steps = matcher.get_opcodes()
        before.parts = [("".join(old[a:b]), op != "equal") for op, a, b, _, _ in steps if a < b]
        after.parts = [("".join(new[a:b]), op != "equal") for op, _, _, a, b in steps if a < b]
    return cost
