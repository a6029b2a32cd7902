"""The process step: check, clean, chunk and embed a capture, and record the versions to publish."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from freshdex import log
from freshdex.catalog import (
    captures,
    generations,
    leases,
    pages,
    publications,
    queues,
    runs,
    sources,
    vectors,
)
from freshdex.catalog.captures import Capture
from freshdex.catalog.database import batches
from freshdex.catalog.generations import Recipe
from freshdex.catalog.pages import Changes, Page
from freshdex.catalog.sources import StoredSource
from freshdex.catalog.states import Kind, Role, Step
from freshdex.clean import clean
from freshdex.document import Document
from freshdex.embed import suits
from freshdex.errors import PageError
from freshdex.lifecycle import faults, not_found, transitions
from freshdex.lifecycle.identity import recipe_hash
from freshdex.model import ModelInfo
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.settings.clean import CleanSettings
from freshdex.steps import acceptance, calming, drafts, screening
from freshdex.steps.drafts import Draft
from freshdex.steps.guard import guarded

_TEXTS_PER_SAVE = 256
_TWIN_WAIT_SECONDS = 0.3


@dataclass(frozen=True, slots=True)
class _Job:
    page: Page
    source: StoredSource
    capture: Capture
    recipe_hash: str
    drafts: list[Draft]


def process(runtime: Runtime, page_id: int) -> bool:
    """Process this page, or else whichever has waited longest. Returns whether there was one."""
    started = time.monotonic()
    with runtime.catalog.write() as tx:
        limit, seconds = runtime.pages_per_batch, runtime.settings.lease_seconds
        claimed = leases.claim_batch(tx, Step.PROCESS, page_id, limit, seconds)
        living = faults.drop_exhausted(tx, claimed)
    with runtime.keeper.holding(living):
        jobs = []
        for page in living:
            with guarded(runtime, [page]):
                if job := _prepare(runtime, page):
                    jobs.append(job)
        if jobs:
            with guarded(runtime, [job.page for job in jobs]):
                _embed(runtime, jobs)
                for job in jobs:
                    with guarded(runtime, [job.page]), runtime.catalog.write() as tx:
                        acceptance.accept(tx, job.page, job.capture, job.recipe_hash, job.drafts)
    if claimed:
        runtime.keeper.observe("step_seconds", time.monotonic() - started, step=Step.PROCESS)
    return bool(claimed)


def _prepare(runtime: Runtime, page: Page) -> _Job | None:
    """Clean and chunk. None if the page has been dealt with some other way."""
    with runtime.catalog.read() as tx:
        source = sources.get(tx, page.source_id)
        # The hash is read first: should a recipe change between the two, the commit sees it.
        recipe = recipe_hash(tx, source)
        recipes = generations.recipes_of(tx, source.id)
        wanted = publications.wanted(tx, page.id)
        capture = captures.get(tx, page.candidate_id or page.capture_id)
        body = captures.body(tx, capture) if capture else b""
    if capture is None:
        with runtime.catalog.write() as tx:
            transitions.rest_unchanged(tx, leases.confirm(tx, page), Changes())
        return None

    if page.kind == Kind.PROBE:
        answer = _clean(source, capture, body, recipes[0].clean, checks=False)
        with runtime.catalog.write() as tx:
            not_found.record_answer(tx, page, answer, capture.final_url)
        return None

    @cache
    def document(settings_json: str) -> Document:  # generations mostly clean alike
        settings = CleanSettings.model_validate_json(settings_json)
        # An accepted capture has passed the checks.
        return _clean(source, capture, body, settings, checks=page.candidate_id is not None)

    try:
        made = [
            drafts.describe(
                page, source.spec, capture, document(each.clean.model_dump_json()), each
            )
            for each in recipes
        ]
    except PageError as error:
        if error.reason != Reason.JS_SHELL or source.fetch.method != "auto" or page.render:
            raise
        with runtime.catalog.write() as tx:
            transitions.fetch_in_browser(tx, leases.confirm(tx, page))
        return None
    if _is_screened_out(runtime, page, source, capture, made[0], recipes[0].clean, recipe):
        return None
    made = [
        draft if drafts.is_current(draft, wanted) else _cut(runtime, source, draft, each)
        for draft, each in zip(made, recipes, strict=True)
    ]
    if _waits_for_twin(runtime, page, made):
        return None
    return _Job(page, source, capture, recipe, made)


def _is_screened_out(
    runtime: Runtime,
    page: Page,
    source: StoredSource,
    capture: Capture,
    draft: Draft,
    settings: CleanSettings,
    recipe: str,
) -> bool:
    """Whether the text is not to be published now, and the page has been sent on accordingly."""

    def clean_again(earlier: Capture) -> Document:
        with runtime.catalog.read() as tx:
            body = captures.body(tx, earlier)
        return _clean(source, earlier, body, settings, checks=False)

    if page.content_hash in (None, draft.payload["content_hash"]) or capture.id == page.capture_id:
        return False
    if recipe == page.recipe_hash and calming.withholds(runtime, page, source.spec, capture, draft):
        return True
    return screening.goes_to_review(
        runtime, page, source.spec, capture, draft.document, clean_again
    )


def _clean(
    source: StoredSource, capture: Capture, body: bytes, settings: CleanSettings, *, checks: bool
) -> Document:
    document = clean(
        body,
        content_type=capture.content_type,
        url=capture.final_url,
        settings=settings,
        checks=checks,
    )
    return drafts.with_language(document, source.spec)


def _cut(runtime: Runtime, source: StoredSource, draft: Draft, recipe: Recipe) -> Draft:
    model = runtime.model(recipe.generation)
    _warn_of_language(source.spec.name, draft.document.metadata.language, model.info)
    return drafts.cut(draft, recipe, model)


def _waits_for_twin(runtime: Runtime, page: Page, made: Sequence[Draft]) -> bool:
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


def _embed(runtime: Runtime, jobs: Sequence[_Job]) -> None:
    """Embed the texts that have no vector yet, saving as it goes, so that a retry gains."""
    claimed = [job.page for job in jobs]
    for generation in {draft.generation for job in jobs for draft in job.drafts if draft.chunks}:
        needed = {
            draft.vector_key(chunk): (chunk.embedded, job.page.id)
            for job in jobs
            for draft in job.drafts
            if draft.generation == generation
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
                vectors.store(
                    tx, {key: row.tobytes() for key, row in zip(keys, floats, strict=True)}
                )
                for page in held:
                    own = [tokens[key] for key in keys if needed[key][1] == page.id]
                    runs.tally(tx, page.id, embedded=len(own), tokens=sum(own))
            runtime.keeper.count("tokens", sum(tokens.values()), vectors="embedded")
        if present:
            reused = sum(model.count_tokens(needed[key][0]) for key in present)
            runtime.keeper.count("tokens", reused, vectors="reused")


@cache
def _warn_of_language(source: str, language: str | None, model: ModelInfo) -> None:
    if not suits(model, language):
        log.warning(
            "the model was not trained for this language; `reindex --model` a multilingual one",
            source=source,
            language=language,
            model=model.name,
        )
