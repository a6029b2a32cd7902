"""Scores how likely a hit is to answer its query, on one scale for all models and collections.

A cosine alone cannot say: one model gives 0.7 to unrelated texts, and another 0. So it is measured
against baseline queries that the collection does not answer, in units of their standard deviation.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from freshdex.index.ranking import names_held, passage_terms, query_terms

if TYPE_CHECKING:
    from freshdex.model import Vectors

SAMPLE = 256  # passages: enough to know a mean and a spread
RELEVANT = 0.5

# These two are in spreads.
_EVEN_ODDS = 6.5  # what a baseline query seldom reaches, even among thousands of passages
_NAMES = {1: 1.0, 0: 0.0, -1: -3.0}  # by `names_held`: lacking one says more than having it

_MOST_TERMS = 12


@dataclass(frozen=True, slots=True)
class Calibration:
    """The mean and spread of the cosines between a collection's passages and baseline queries."""

    mean: float
    spread: float

    @classmethod
    def of(cls, baseline: Vectors, passages: Vectors) -> Calibration:
        return cls.of_cosines(baseline @ passages.T)

    @classmethod
    def of_cosines(cls, cosines: Vectors) -> Calibration:
        """Calibrate by a row of cosines for each baseline query, with a column for each passage."""
        # The nearer half, since a model may hold texts apart merely for their languages.
        nearer = cosines[cosines.mean(axis=1).argsort()[len(cosines) // 2 :]]
        least = float(cosines.std()) / 2  # a page or two hardly vary
        return cls(float(nearer.mean()), max(float(nearer.std()), least, 1e-3))

    def relevance(self, query: str, passage: str, cosine: float) -> float:
        # The more that a question says, the less like it any one passage is, even its answer.
        length = math.log1p(min(len(query_terms(query).indices), _MOST_TERMS))
        names = _NAMES[names_held(query, passage)]
        evidence = (cosine - self.mean) / self.spread + length + names - _EVEN_ODDS
        return round((1 + math.tanh(evidence / 2)) / 2, 4)  # the logistic, which cannot overflow


@dataclass(frozen=True)
class Sample:
    """The cosines of some passages with the baseline queries, and the groups that see each."""

    cosines: Vectors  # a column for each passage
    columns: Mapping[str | None, Sequence[int]]  # by group; those under None are open to all

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.of_cosines(self.cosines)

    def columns_for(self, groups: Sequence[str]) -> list[int]:
        return sorted({each for name in (None, *groups) for each in self.columns.get(name, ())})


def share_of_terms(query: str, passage: str) -> float:
    """Return the share of the query's terms in a passage: the relevance of a keyword hit."""
    terms = set(query_terms(query).indices)
    return round(len(terms.intersection(passage_terms(passage).indices)) / max(len(terms), 1), 4)
