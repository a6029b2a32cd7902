"""Retrieval scores: of one question's hits, and their means over many questions."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import fmean

from freshdex.evaluate.matching import letters, letters_to_find, names_page
from freshdex.evaluate.questions import Question


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    text: str


@dataclass(frozen=True, slots=True)
class Sighting:
    """Where a reader who goes down the hits has seen enough of a quote."""

    letters: int
    rank: int  # from 1


@dataclass(frozen=True, slots=True)
class Reading:
    """What an answerable question's hits held: a sighting, or None, for each of its quotes."""

    question: Question
    sightings: tuple[Sighting | None, ...]
    context_tokens: int  # of the first k hits

    def recall(self, budget: int) -> float:
        return fmean(seen is not None and seen.letters <= budget for seen in self.sightings)

    def ranks(self, k: int) -> list[int]:
        return [seen.rank for seen in self.sightings if seen is not None and seen.rank <= k]


@dataclass(frozen=True, slots=True)
class Scores:
    questions: int
    recall: float  # within the budget
    recall_at_k: float
    hit_rate: float
    mrr: float
    context_tokens: float


def sightings(question: Question, hits: Sequence[Hit]) -> tuple[Sighting | None, ...]:
    """Every hit is charged for, but only text from a quote's own page counts towards it."""
    texts = [letters(hit.text) for hit in hits]
    read = [0, *accumulate(map(len, texts))]
    found = []
    for item in question.evidence:
        own = [(read[n], texts[n]) for n, hit in enumerate(hits) if names_page(item.page, hit.url)]
        needed = letters_to_find(letters(item.quote), own)
        found.append(None if needed is None else Sighting(needed, bisect_left(read, needed)))
    return tuple(found)


def summarise(readings: Sequence[Reading], *, budget: int, k: int) -> Scores:
    """Each question weighs the same, however many quotes it has."""
    ranks = [reading.ranks(k) for reading in readings]
    return Scores(
        questions=len(readings),
        recall=fmean(reading.recall(budget) for reading in readings),
        recall_at_k=fmean(len(reading.ranks(k)) / len(reading.sightings) for reading in readings),
        hit_rate=fmean(map(bool, ranks)),
        mrr=fmean(1 / min(found) if found else 0 for found in ranks),
        context_tokens=fmean(reading.context_tokens for reading in readings),
    )


def summarise_by(
    label: str, readings: Sequence[Reading], *, budget: int, k: int
) -> dict[str, Scores]:
    """Scores for each `kind` or each `language` that the questions name."""
    groups = defaultdict(list)
    for reading in readings:
        if name := getattr(reading.question, label):
            groups[name].append(reading)
    return {name: summarise(groups[name], budget=budget, k=k) for name in sorted(groups)}
