"""`gaps`: what was asked and not found, with like questions together. It is for admins only."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from freshdex.access import TokenRole
from freshdex.catalog.admin import queries
from freshdex.catalog.admin.queries import KeptQuery
from freshdex.catalog.content.blobs import digest
from freshdex.catalog.states import Role
from freshdex.embed.baseline_queries import baseline_vectors
from freshdex.model import Vectors
from freshdex.runtime import Runtime
from freshdex.runtime.search_log import DAY_SECONDS
from freshdex.times import parse_time, rfc3339

MAX_WORDINGS = 500  # each is embedded

# The share of the way from the likeness of unrelated questions to that of equal ones.
_ALIKE = 0.6


@dataclass(frozen=True, slots=True)
class Gap:
    question: str  # the wording that was asked most
    count: int  # of all its wordings
    last_asked: str
    reasons: list[str]
    wordings: list[str]  # the others


@dataclass(frozen=True, slots=True)
class Gaps:
    gaps: list[Gap]  # the most asked first
    keep_days: float
    more: bool  # whether rarer wordings were left out


def gaps(runtime: Runtime, since: str | None = None) -> Gaps:
    runtime.access.require(TokenRole.ADMIN)
    runtime.searches.expire_soon()
    runtime.searches.flush()
    keep_days = runtime.settings.queries.keep_days
    by_wording = defaultdict(list)
    with runtime.catalog.read() as tx:
        oldest = parse_time(since, tx.now) if since else 0
        if "keep_days" in runtime.settings.queries.model_fields_set:  # the deletion may be waiting
            oldest = max(oldest, tx.now - keep_days * DAY_SECONDS)
        for query in queries.visible(tx, oldest):
            if any(map(str.isalnum, query.text)):
                by_wording[query.text.casefold().rstrip("?!. ")].append(query)
    wordings = sorted(by_wording.values(), key=len, reverse=True)
    texts = [asked[0].text for asked in wordings[:MAX_WORDINGS]]
    found = [_gap([wordings[n] for n in group]) for group in _alike(runtime, texts)]
    found.sort(key=lambda gap: (gap.count, gap.last_asked), reverse=True)
    return Gaps(found, keep_days, more=len(wordings) > MAX_WORDINGS)


def as_questions(found: Sequence[Gap]) -> Iterator[dict[str, Any]]:
    """Yield gaps as lines of a question file. Until they get evidence, they are unanswerable."""
    for gap in found:
        name = f"gap-{digest(gap.question.casefold())[:12]}"
        yield {"id": name, "question": gap.question, "kind": "gap", "evidence": []}


def _gap(wordings: Sequence[Sequence[KeptQuery]]) -> Gap:
    every = [query for asked in wordings for query in asked]
    question, *others = (asked[0].text for asked in wordings)
    last_asked = rfc3339(max(query.at for query in every))
    return Gap(question, len(every), last_asked, sorted({q.reason for q in every}), others)


def _alike(runtime: Runtime, texts: Sequence[str]) -> list[list[int]]:
    """Group texts by meaning. Each joins the group whose first is nearest, if that is near."""
    if len(texts) < 2 or not (generation := runtime.generations().get(Role.SERVING)):
        return [[n] for n in range(len(texts))]
    model = runtime.model(generation)

    def vector(text: str) -> Vectors:
        key = generation.fingerprint, text
        known = runtime.query_vectors.get(key)
        return runtime.query_vectors.put(key, model.embed_query(text)) if known is None else known

    vectors, unrelated = np.stack([vector(text) for text in texts]), baseline_vectors(model)
    by_chance = float(np.median(vectors @ unrelated.T))
    likeness, enough = vectors @ vectors.T, by_chance + _ALIKE * (1 - by_chance)
    groups: dict[int, list[int]] = {}
    for n, row in enumerate(likeness):
        nearest = max(groups, key=row.__getitem__, default=n)
        groups.setdefault(nearest if row[nearest] >= enough else n, []).append(n)
    return list(groups.values())
