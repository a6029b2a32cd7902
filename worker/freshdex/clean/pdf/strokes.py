"""Short lines that belong to the text: TeX's underscores, and the line through a struck word."""

from bisect import bisect
from dataclasses import replace

from freshdex.clean.pdf.parts import Rule, Word


def with_strokes(words: list[Word], strokes: list[Rule]) -> list[Word]:
    if not strokes:
        return words
    heights = [stroke.at for stroke in strokes]

    def between(word: Word, top: float, bottom: float) -> list[Rule]:
        start, end = (bisect(heights, word.y + word.size * shift) for shift in (top, bottom))
        return strokes[start:end]

    marked: list[Word] = []
    struck: set[int] = set()
    for word in words:
        for stroke in between(word, -0.08, 0.05):
            if marked and _is_underscore(marked[-1], stroke, word):
                marked[-1] = replace(marked[-1], text=f"{marked[-1].text}_", right=word.left)
        if any(_strikes(stroke, word, words) for stroke in between(word, -0.42, -0.18)):
            struck.add(len(marked))
        marked.append(word)
    for at in struck:
        joins = [n in struck and marked[n].y == marked[at].y for n in (at - 1, at + 1)]
        text = "~~" * (not joins[0]) + marked[at].text + "~~" * (not joins[1])
        marked[at] = replace(marked[at], text=text)
    return marked


def _is_underscore(before: Word, stroke: Rule, word: Word) -> bool:
    fits = before.right - 0.5 < stroke.start and stroke.end < word.left + 0.5
    return fits and word.left - before.right < 0.8 * word.size and abs(before.y - word.y) < 1


def _strikes(stroke: Rule, word: Word, words: list[Word]) -> bool:
    """It covers the word, and ends where words do. A line of a drawing goes on past them."""
    if not (stroke.start < word.left + 1 and word.right - 1 < stroke.end):
        return False
    line = [other for other in words if other.y == word.y]
    near = 0.4 * word.size
    return any(abs(other.left - stroke.start) < near for other in line) and any(
        abs(other.right - stroke.end) < near for other in line
    )
