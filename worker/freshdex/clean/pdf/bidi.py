"""Arabic and Hebrew. PDFium's order of their letters is unreliable, so their places decide."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from freshdex.clean.pdf.parts import Direction, Word

_RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_PRESENTATION_FORM = re.compile("[\ufb1d-\ufdff\ufe70-\ufefc]+")
# Over the kinds of a line's letters: Right to left, Left to right, Digit, Unit and other.
_FORWARD_RUN = re.compile(r"L[^R]*[LD]|L|D(?:[Do]?D)*U?")
_BACKWARD_RUN = re.compile(r"R(?:[^L]*R)?")
_OPENING, _CLOSING = "([{«", ")]}»"
_TURNED = str.maketrans(_OPENING + _CLOSING, _CLOSING + _OPENING)


def has_right_to_left(text: str) -> bool:
    return bool(_RIGHT_TO_LEFT.search(text))


def in_reading_order(direction: Direction, letters: list[Word]) -> tuple[Direction, list[Word]]:
    """One word for each piece of a line. A page that reads from the right is mirrored."""
    kinds = "".join(_kind(letter.text) for letter in letters)
    mirrored = kinds.count("R") > kinds.count("L")
    words = []
    for line in _lines(letters):
        pieces = [_joined(piece, mirrored) for piece in _pieces(_shapes(line))]
        if mirrored:
            pieces = [replace(each, left=-each.right, right=-each.left) for each in pieces[::-1]]
        words += pieces
    return direction._replace(mirrored=mirrored), words


def _lines(letters: list[Word]) -> Iterator[list[Word]]:
    line = letters[:1]
    for letter in letters[1:]:
        if abs(letter.y - line[0].y) > 0.55 * max(letter.size, line[0].size) and not _is_mark(
            letter
        ):
            yield line
            line = []
        line.append(letter)
    yield line


def _shapes(line: list[Word]) -> list[Word]:
    """From left to right, with the letters of a ligature, and a letter's marks, as one."""
    bases = [letter for letter in line if not _is_mark(letter)] or line
    shapes = []
    for _, same in groupby(bases, key=lambda letter: (letter.left, letter.right)):
        parts = list(same)
        shapes.append(replace(parts[0], text="".join(part.text for part in parts)))
    for mark in filter(_is_mark, line) if bases is not line else ():
        centre = mark.left + mark.right
        min(shapes, key=lambda shape: abs(shape.left + shape.right - centre)).text += mark.text
    return sorted(shapes, key=lambda shape: shape.left + shape.right)


def _pieces(shapes: list[Word]) -> Iterator[list[Word]]:
    piece = shapes[:1]
    for before, shape in pairwise(shapes):
        if shape.left - before.right > 0.85 * shape.size:
            yield piece
            piece = []
        piece.append(shape)
    yield piece


def _joined(shapes: list[Word], mirrored: bool) -> Word:
    texts = [shapes[0].text]
    for before, shape in pairwise(shapes):
        texts += [" "] * (shape.left - before.right > 0.17 * shape.size)
        texts += ["^"] * (shape.size < 0.88 * before.size and before.y - shape.y > 0.2 * shape.size)
        texts.append(shape.text)
    kinds = "".join(map(_kind, texts))
    backward = [(0, len(texts))] if mirrored else [r.span() for r in _BACKWARD_RUN.finditer(kinds)]
    for start, end in backward:
        for run in _FORWARD_RUN.finditer(kinds, start, end):
            texts[run.start() : run.end()] = texts[run.start() : run.end()][::-1]
        texts[start:end] = texts[start:end][::-1]
    text = _PRESENTATION_FORM.sub(
        lambda form: unicodedata.normalize("NFKC", form[0]), "".join(texts)
    )
    largest = max(shapes, key=lambda shape: shape.size)
    return replace(largest, text=text, left=shapes[0].left, right=shapes[-1].right, spaced=True)


def _kind(text: str) -> str:
    if _RIGHT_TO_LEFT.match(text):
        return "R"
    if text.isalnum():
        return "D" if text.isdigit() else "L"
    return {" ": " ", "%": "U"}.get(text, "o")


def _is_mark(letter: Word) -> bool:
    return bool(letter.text and unicodedata.combining(letter.text[0]))
