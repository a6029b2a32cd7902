"""Infers a PDF's headings, paragraphs and code from where its lines are, and in what type."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from freshdex.clean.plain import write_lines
from freshdex.clean.writer import Writer

_PAGE_NUMBER = re.compile(r"\W*(?:page |p\. ?)?(?:\d+|[ivx]+)(?: ?(?:of|/) ?\d+)?\W*", re.I)
_NUMBER = re.compile(r"\d{1,6}")
_LEADER = re.compile(r"(?:\. ?){6}\s*\d+$")  # the end of a line in a table of contents
_HEADING_SCALE = 1.15
_LONGEST_HEADING = 200


@dataclass(frozen=True, slots=True, eq=False)
class Line:
    text: str
    left: float
    right: float
    top: float  # the baselines of its first and last characters, which differ when PDFium
    bottom: float  # has joined two lines at a hyphen
    size: float
    monospaced: bool


def write_pages(pages: list[list[Line]], writer: Writer) -> None:
    lines = [line for page in pages for line in page]
    if not lines:
        return
    weights: Counter[float] = Counter()
    for line in lines:
        weights[line.size] += len(line.text)
    body_size = weights.most_common(1)[0][0]
    leading = _leading(pages, body_size)
    running = _running_lines(pages, body_size, leading)
    large = {line.size for line in lines if line.size >= body_size * _HEADING_SCALE}
    ranks = {size: min(rank, 6) for rank, size in enumerate(sorted(large, reverse=True), 1)}
    typewritten = sum(line.monospaced for line in lines) > 0.9 * len(lines)
    for number, page in enumerate(pages, 1):
        writer.anchor = anchor = f"page={number}"
        kept = [line for line in page if line not in running and not _LEADER.search(line.text)]
        for passage in _passages(kept, leading):
            texts = [line.text for line in passage]
            if passage[0].size in ranks and sum(map(len, texts)) <= _LONGEST_HEADING:
                writer.heading(ranks[passage[0].size], " ".join(texts), anchor)
            elif all(line.monospaced for line in passage) and not typewritten:
                writer.code(_indented(passage))
            else:
                write_lines(texts, writer)


def _leading(pages: list[list[Line]], body_size: float) -> float:
    """The distance between the lines of a paragraph, as a multiple of their size."""
    steps = Counter(
        round((above.bottom - below.top) / body_size, 1)
        for page in pages
        for above, below in pairwise(page)
        if above.size == below.size == body_size and below.text[0].islower()
    )
    return next((step for step, _ in steps.most_common() if 0.9 <= step <= 2.5), 1.3)


def _running_lines(pages: list[list[Line]], body_size: float, leading: float) -> set[Line]:
    """Headers and footers: set apart at a page's edge, and repeated there or counting the pages."""

    def traits(line: Line, page: int) -> set[tuple[int, str | int]]:
        height = round(line.top / 4)
        if line.size >= body_size * _HEADING_SCALE:  # "Chapter 2" is no page number
            return {(height, line.text)}
        words = line.text.split()
        numbers = [int(word) for word in words[:1] + words[-1:] if _NUMBER.fullmatch(word)]
        return {(height, _NUMBER.sub("0", line.text)), *((height, n - page) for n in numbers)}

    gap = 1.25 * leading * body_size
    edges = {
        line: traits(line, number)
        for number, page in enumerate(pages)
        for line in _edges(page, gap)
    }
    seen = Counter(trait for found in edges.values() for trait in found)
    enough = 2 if len(pages) < 6 else 3
    return {
        line
        for line, found in edges.items()
        if any(seen[trait] >= enough for trait in found)
        or (line.size <= body_size and _PAGE_NUMBER.fullmatch(line.text))
    }


def _edges(page: list[Line], gap: float) -> list[Line]:
    """The few lines above the first wide gap, and those below the last."""
    down = sorted(page, key=lambda line: -line.top)
    cuts = [at for at in range(1, len(down)) if down[at - 1].bottom - down[at].top > gap]
    if not cuts:
        return []
    return [line for edge in (down[: cuts[0]], down[cuts[-1] :]) if len(edge) <= 3 for line in edge]


def _passages(lines: list[Line], leading: float) -> list[list[Line]]:
    passages = [[line] for line in lines[:1]]
    for above, line in pairwise(lines):
        step = (above.bottom - line.top) / line.size
        if above.monospaced and line.monospaced:
            parted = not 0 <= step <= 3 * leading
        elif abs(above.size - line.size) > 0.08 * line.size:
            parted = True
        elif step < -0.5:  # the top of the next column
            parted = not line.text[0].islower()
        else:
            indented = line.left - above.left > 0.8 * line.size and above.text.endswith(".")
            parted = step > 1.25 * leading or indented
        if parted:
            passages.append([])
        passages[-1].append(line)
    return passages


def _indented(lines: list[Line]) -> str:
    margin = min(line.left for line in lines)
    longest = max(lines, key=lambda line: len(line.text))
    pitch = max((longest.right - longest.left) / max(len(longest.text) - 1, 1), longest.size / 2)
    return "\n".join(
        " " * min(round((line.left - margin) / pitch), 80) + line.text for line in lines
    )
