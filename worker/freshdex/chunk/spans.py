"""Stretches of text, as offsets."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int


def trim(text: str, start: int, end: int) -> Span:
    """The span without the white space at its ends, which may leave it empty."""
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return Span(start, end)


def between(text: str, cuts: Iterable[int]) -> list[Span]:
    """The trimmed, non-empty spans from each offset to the next."""
    spans = (trim(text, start, end) for start, end in pairwise(cuts))
    return [span for span in spans if span.start < span.end]
