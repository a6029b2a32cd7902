"""How well the best hit's relevance tells the questions that have no answer from the rest."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from freshdex.evaluate.questions import Question
from freshdex.index.relevance import RELEVANT


@dataclass(frozen=True, slots=True)
class Separation:
    auc: float  # the chance that an answerable question outscores an unanswerable one
    flagged_unanswerable: float  # the share for which search says that nothing is relevant
    flagged_answerable: float
    relevance_by_question: dict[str, float]


def tell_apart(questions: Sequence[Question], relevances: Sequence[float]) -> Separation | None:
    scored = list(zip(questions, relevances, strict=True))
    answerable = [relevance for question, relevance in scored if question.evidence]
    others = sorted(relevance for question, relevance in scored if not question.evidence)
    if not others:
        return None
    beaten = fmean(bisect_left(others, r) + bisect_right(others, r) for r in answerable) / 2
    return Separation(
        auc=beaten / len(others),
        flagged_unanswerable=fmean(relevance < RELEVANT for relevance in others),
        flagged_answerable=fmean(relevance < RELEVANT for relevance in answerable),
        relevance_by_question={str(question.id): relevance for question, relevance in scored},
    )
