"""Whether a difference between two chunkers is more than the luck of the questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

RESAMPLES = 10_000
RISK = 0.05
# A coin can fall the same way five times running more often than RISK, yet a bootstrap of five
# equal differences has no spread at all and would call them certain.
FEWEST_DIFFERING = 6


class Standing(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "no clear difference"


@dataclass(frozen=True, slots=True)
class Difference:
    """A candidate's recall minus the baseline's, with its 95% interval."""

    mean: float
    low: float
    high: float
    wins: int
    losses: int
    verdict: Standing
    beyond_chance: bool  # the verdict stands with the risk shared out among all the candidates


def paired_difference(
    candidate: Sequence[float], baseline: Sequence[float], *, comparisons: int = 1
) -> Difference:
    """Resample the questions, keeping each one's two scores together."""
    differences = np.subtract(candidate, baseline)
    # Differences take few values, and drawing how often each comes up costs the same for any
    # number of questions. The seed makes a rerun give the same interval.
    values, counts = np.unique(differences, return_counts=True)
    size = len(differences)
    draws = np.random.default_rng(0).multinomial(size, counts / size, RESAMPLES)
    means = np.round(draws @ values / size, 12)
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())

    def interval(risk: float) -> tuple[float, float]:
        return float(np.quantile(means, risk / 2)), float(np.quantile(means, 1 - risk / 2))

    def standing(low: float, high: float) -> Standing:
        if wins + losses < FEWEST_DIFFERING or low <= 0 <= high:
            return Standing.UNCLEAR
        return Standing.BETTER if low > 0 else Standing.WORSE

    low, high = interval(RISK)
    return Difference(
        mean=float(differences.mean()),
        low=low,
        high=high,
        wins=wins,
        losses=losses,
        verdict=standing(low, high),
        beyond_chance=standing(*interval(RISK / comparisons)) is not Standing.UNCLEAR,
    )
