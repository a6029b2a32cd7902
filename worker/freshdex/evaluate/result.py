"""The result of a comparison. `--json` prints these values, under these names."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from freshdex.evaluate.answers import AnswerScores
from freshdex.evaluate.cuts import Excerpt
from freshdex.evaluate.misses import Miss, Stage, Stale
from freshdex.evaluate.pasted_settings import ComparedSource
from freshdex.evaluate.scoring import Difference, Scores, Separation, Verdict
from freshdex.evaluate.shape import Shape
from freshdex.model import ModelInfo
from freshdex.search_options import SearchMode


@dataclass(frozen=True, slots=True)
class Run:
    """The conditions that all candidates shared, and the baseline's model and mode."""

    freshdex: str
    chunker_version: int
    at: str
    model: ModelInfo
    tokenizer: str
    mode: SearchMode
    k: int
    budget: int
    pages: int
    pages_left_out: int
    pages_hash: str
    questions: int
    unanswerable: int
    questions_hash: str
    passages_embedded: int  # in this run; the rest came from the cache or the catalog
    chat_model: str | None
    judge_model: str | None


@dataclass(frozen=True, slots=True)
class Outcome:
    name: str
    settings: tuple[dict[str, Any], ...]  # several only for a baseline whose sources differ
    parents: bool
    model: str
    mode: SearchMode
    scores: Scores
    difference: Difference | None  # None for the baseline
    by_kind: dict[str, Scores]
    by_language: dict[str, Scores]
    recall_by_budget: dict[int, float]
    recall_by_question: dict[str, float]
    shape: Shape
    missed: dict[Stage, int]
    misses: tuple[Miss, ...]
    unanswerable: Separation | None  # None if every question has an answer
    model_judged: AnswerScores | None


@dataclass(frozen=True, slots=True)
class Comparison:
    run: Run
    candidates: tuple[Outcome, ...]  # the baseline first, then by recall
    stale: tuple[Stale, ...]
    excerpts: tuple[Excerpt, ...]  # for the report alone
    source: ComparedSource | None = None  # if only its pages were compared

    @property
    def baseline(self) -> Outcome:
        return self.candidates[0]

    @property
    def winner(self) -> Outcome | None:
        """The candidate with the best recall among those clearly ahead of the baseline."""
        return next(iter(self._with_verdict(Verdict.BETTER)), None)

    @property
    def headline(self) -> str:
        if self.winner:
            return f"{self.winner.name} is better than {self.baseline.name}"
        if self._with_verdict(Verdict.WORSE):
            return f"Keep {self.baseline.name}"
        return "No clear difference" if self.candidates[1:] else "Nothing to compare"

    @property
    def reasoning(self) -> str:
        others, worse = len(self.candidates) - 1, len(self._with_verdict(Verdict.WORSE))
        if self.winner and (gain := self.winner.difference):
            claim = (
                f"Its recall is {gain.mean:.3f} higher (95% interval {interval(gain, sign='')})."
            )
            doubt = f" Among {others} candidates that may be luck: confirm it on new questions."
            return claim if gain.beyond_chance else claim + doubt
        if not others:
            return f"Only {self.baseline.name} was tried."
        if worse == others:
            return "It is better than every other candidate."
        if worse:
            return (
                f"It is better than {worse} of the {others} other candidates,"
                " with no clear difference from the rest."
            )
        return f"These questions cannot tell any candidate from the baseline, {self.baseline.name}."

    @property
    def verdict(self) -> str:
        return f"{self.headline}. {self.reasoning}"

    def as_json(self) -> dict[str, Any]:
        fields = asdict(replace(self, excerpts=()))
        del fields["excerpts"]
        fields["source"] = self.source and self.source.name
        return {"verdict": self.verdict, "baseline": self.baseline.name} | fields

    def _with_verdict(self, verdict: Verdict) -> list[Outcome]:
        return [c for c in self.candidates if c.difference and c.difference.verdict is verdict]


def interval(gap: Difference, sign: str = "+") -> str:
    """Write an interval so that an end reads as 0 only if it is, since the verdict goes by that."""

    def written(end: float) -> str:
        return f"{end:{sign}.{3 if abs(end) >= 0.0005 else 6}f}" if end else "0"

    return f"{written(gap.low)} to {written(gap.high)}"
