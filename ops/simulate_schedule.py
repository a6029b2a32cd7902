"""The adaptive schedule against a fixed one, on a fake clock: `python -m ops.simulate_schedule`.

Pages change at random moments (a Poisson process) and start with no history. No sitemap, feed or
hook helps either schedule.
"""

import math
import random
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from freshdex.lifecycle.schedule import History, next_interval
from freshdex_producers.sources import Source

HOUR, DAY = 3600, 86_400
HORIZON = 2 * 365 * DAY
PAGES_PER_RATE = 40
NEVER = 1e6 * 365 * DAY
PERIODS = (HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY, NEVER)  # the mean time between changes
MIXES = {  # the shares of pages that change hourly, daily, weekly, monthly, yearly and never
    "even": (1, 1, 1, 1, 1, 1),
    "a manual": (1, 2, 7, 20, 30, 40),
    "an archive": (1, 1, 1, 2, 15, 80),
}
MEASURES = ("hours until a change is seen", "mean age of the copy, hours", "share of time stale")

Floats = NDArray[np.float64]


def adaptive_intervals(period: float) -> Iterator[float]:
    defaults, history, now = Source(name="defaults"), History(), 0.0
    while now < HORIZON:
        interval = next_interval(history, defaults.min_interval, defaults.max_interval)
        history = history.after(interval, changed=random.expovariate(1 / period) < interval)
        now += interval
        yield interval


def staleness(intervals: Floats, period: float) -> Floats:
    """A page's changes a second times their delay, its mean age, and its share of time stale."""
    x = np.maximum(intervals / period, 1e-4)  # below that, the sums drown in rounding
    seen = -np.expm1(-x) / x
    lateness, age, stale = intervals / 2 / period, intervals * (0.5 - (1 - seen) / x), 1 - seen
    return np.average([lateness, age, stale], axis=1, weights=intervals)


def overall(schedules: Sequence[Floats], shares: Sequence[float]) -> Floats:
    """The three measures for a site, from the intervals of its pages at each rate."""
    each = list(map(staleness, schedules, PERIODS))
    lateness, age, stale = np.average(each, axis=0, weights=shares)
    changes = np.average([1 / period for period in PERIODS], weights=shares)
    return np.array([lateness / changes / HOUR, age / HOUR, stale])


def fixed_interval(measure: int, value: float, shares: Sequence[float]) -> float:
    """The one interval for all pages that is just as stale."""
    low, high = 1.0, float(HORIZON)
    while high / low > 1.001:
        middle = math.sqrt(low * high)
        fresher = overall([np.array([middle])] * len(PERIODS), shares)[measure] < value
        low, high = (middle, high) if fresher else (low, middle)
    return low


def main() -> None:
    random.seed(0)
    schedules = [
        np.array([gap for _ in range(PAGES_PER_RATE) for gap in adaptive_intervals(period)])
        for period in PERIODS
    ]
    for name, shares in MIXES.items():
        requests = np.average([1 / gaps.mean() for gaps in schedules], weights=shares)
        print(f"{name}: {requests * DAY:.2f} requests a page a day")
        for measure, value in enumerate(overall(schedules, shares)):
            ratio = requests * fixed_interval(measure, value, shares)
            print(f"  {MEASURES[measure]:<30}{value:7.3f}, for {ratio:.2f} of the fixed requests")


if __name__ == "__main__":
    main()
