"""The vectors of the drafts in hand. No text is embedded twice, by this worker or by another."""

from collections.abc import Sequence
from dataclasses import dataclass

from freshdex.catalog import leases, pages, queues, runs, vectors
from freshdex.catalog.captures import Capture
from freshdex.catalog.database import batches
from freshdex.catalog.generations import Generation
from freshdex.catalog.pages import Page
from freshdex.catalog.states import Role
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.steps.drafts import Draft

_TEXTS_PER_SAVE = 256
_TWIN_WAIT_SECONDS = 0.3


@dataclass(frozen=True, slots=True)
class Job:
    page: Page
    capture: Capture
    recipe_hash: str
    drafts: list[Draft]


def embed(runtime: Runtime, jobs: Sequence[Job]) -> set[int]:
    """Returns the generations that had to be left out, since their model is away."""
    needed = {d.generation.id: d.generation for job in jobs for d in job.drafts if d.chunks}
    left_out = set(needed)
    for generation in needed.values():
        if not runtime.absences.of(generation, Reason.MODEL_UNAVAILABLE):
            with runtime.absences.tolerated(generation):
                _embed_for(runtime, generation, jobs)
                left_out.remove(generation.id)
    return left_out


def _embed_for(runtime: Runtime, generation: Generation, jobs: Sequence[Job]) -> None:
    """Embed the texts that have no vector yet, saving as it goes, so that a retry gains."""
    claimed = [job.page for job in jobs]
    needed = {
        draft.vector_key(chunk): (chunk.embedded, job.page.id)
        for job in jobs
        for draft in job.drafts
        if draft.generation.id == generation.id
        for chunk in draft.chunks
    }
    with runtime.catalog.read() as tx:
        present = vectors.present(tx, needed)
    model = runtime.model(generation)
    if generation.role == Role.SERVING:
        runtime.pages_per_batch = model.pages_per_batch
    for keys in batches([key for key in needed if key not in present], _TEXTS_PER_SAVE):
        texts = [needed[key][0] for key in keys]
        floats = model.embed_passages(texts).astype(vectors.FLOATS)
        tokens = dict(zip(keys, map(model.count_tokens, texts), strict=True))
        with runtime.catalog.write() as tx:
            # Fenced, so that a slow worker cannot store vectors of text that has been purged.
            held = leases.still_held(tx, claimed)
            if not held:
                raise leases.LeaseLost
            vectors.store(tx, {key: row.tobytes() for key, row in zip(keys, floats, strict=True)})
            for page in held:
                own = [tokens[key] for key in keys if needed[key][1] == page.id]
                runs.tally(tx, page.id, embedded=len(own), tokens=sum(own))
        runtime.keeper.count("tokens", sum(tokens.values()), vectors="embedded")
    if present:
        reused = sum(model.count_tokens(needed[key][0]) for key in present)
        runtime.keeper.count("tokens", reused, vectors="reused")


def waits_for_twin(runtime: Runtime, page: Page, made: Sequence[Draft]) -> bool:
    """If another worker is embedding the very same text, come back when its vectors are there."""
    if not any(draft.chunks for draft in made):
        return False
    content_hash = made[0].payload["content_hash"]
    with runtime.catalog.write() as tx:
        tx.exclusive(content_hash)
        if queues.is_being_embedded(tx, content_hash, other_than=page):
            leases.refund(tx, page, _TWIN_WAIT_SECONDS)
            return True
        pages.update(tx, leases.confirm(tx, page).id, embedding=content_hash)
    return False
