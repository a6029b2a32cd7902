"""The geometry of the report's plots. The template draws it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from freshdex.evaluate.result import Comparison

WIDTH, HEIGHT = 520, 330
LEFT, RIGHT, TOP, BOTTOM = 64, 496, 16, 284
DOT_ROOM = 19  # numbered dots closer than this would hide each other
_COLOURS, _DASHES = 5, 3  # in report.css


@dataclass(frozen=True, slots=True)
class Axis:
    """An axis of a plot: round tick values, laid out between two positions."""

    ticks: Sequence[float]
    first: float
    last: float

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.first + share * (self.last - self.first), 1)


@dataclass(frozen=True, slots=True)
class Dot:
    x: float
    y: float
    label_x: float
    label_y: float


@dataclass(frozen=True, slots=True)
class Plot:
    """A plot with one dot or one line for each candidate, in the comparison's order."""

    x: Axis
    y: Axis
    dots: Sequence[Dot] = ()
    lines: Sequence[str] = ()


def axis(low: float, high: float, first: float, last: float) -> Axis:
    rough = (high - low or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    start, stop = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return Axis([round(n * step, 9) for n in range(start, max(stop, start + 1) + 1)], first, last)


def recall_against_cost(comparison: Comparison) -> Plot:
    points = [(c.shape.tokens_embedded, c.scores.recall) for c in comparison.candidates]
    costs, recalls = zip(*points, strict=True)
    x = axis(0, max(costs) * 1.05, LEFT, RIGHT)
    y = axis(max(min(recalls) - 0.04, 0), min(max(recalls) + 0.04, 1), BOTTOM, TOP)
    dots: list[Dot] = []
    for cost, recall in points:
        dots.append(_labelled(x.at(cost), y.at(recall), dots))
    return Plot(x, y, dots=dots)


def recall_against_budget(comparison: Comparison) -> Plot:
    x = axis(0, max(comparison.baseline.recall_by_budget), LEFT, RIGHT)
    y = axis(0, 1, BOTTOM, TOP)
    lines = [
        " ".join(f"{x.at(budget)},{y.at(recall)}" for budget, recall in c.recall_by_budget.items())
        for c in comparison.candidates
    ]
    return Plot(x, y, lines=lines)


def style_of(number: int) -> str:
    """Return the CSS classes of a candidate's line. The baseline, number 0, has its own."""
    dash, colour = divmod(number - 1, _COLOURS)
    return f"colour-{colour} dash-{dash % _DASHES}" if number else "baseline"


def interval_axis(comparison: Comparison) -> Axis:
    """Return the axis for confidence intervals, in percent of a cell's width, centred on zero."""
    gaps = [c.difference for c in comparison.candidates if c.difference]
    reach = max([0.05, *(abs(end) for gap in gaps for end in (gap.low, gap.high))])
    return Axis([-reach, 0, reach], 3, 97)


def _labelled(x: float, y: float, placed: Sequence[Dot]) -> Dot:
    """Return a dot whose label is on its point, or at the nearest free place around it."""
    for ring in range(5):
        for step in range(max(8 * ring, 1)):
            angle = math.tau * step / max(8 * ring, 1)
            reach = ring * (DOT_ROOM + 6)
            spot = round(x + reach * math.cos(angle), 1), round(y + reach * math.sin(angle), 1)
            inside = LEFT <= spot[0] <= RIGHT + 8 and TOP <= spot[1] <= BOTTOM
            if inside and all(math.dist(spot, (d.label_x, d.label_y)) >= DOT_ROOM for d in placed):
                return Dot(x, y, *spot)
    return Dot(x, y, x, y)
