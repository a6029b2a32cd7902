"""The process step: check, clean, chunk and embed a capture, and record the versions to publish."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from freshdex import log
from freshdex.catalog.content import captures
from freshdex.catalog.content.captures import Capture
from freshdex.catalog.pages import leases
from freshdex.catalog.pages.pages import Changes, Page
from freshdex.catalog.publishing import generations, publications
from freshdex.catalog.publishing.generations import Recipe
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import Kind, Step
from freshdex.document import Document
from freshdex.embed import supports_language
from freshdex.errors import PageError
from freshdex.lifecycle import soft_404, transitions
from freshdex.lifecycle.hashes import hash_of_recipes
from freshdex.model import ModelInfo
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.settings.clean import CleanSettings
from freshdex.steps.claims import claim_pages
from freshdex.steps.error_handling import guarded
from freshdex.steps.process import (
    acceptance,
    cutting,
    drafts,
    embedding,
    enrichment,
    loss_detection,
    volatile_text,
)
from freshdex.steps.process.drafts import Draft, Job
from freshdex.steps.process.pool import NO_POOL, Pool


def process(
    runtime: Runtime, page_id: int, *, among: Sequence[int] = (), pool: Pool | None = None
) -> bool:
    """Process this page and others, or only pages `among` these. Return whether any was due."""
    started = time.monotonic()
    batch = claim_pages(runtime, Step.PROCESS, page_id, runtime.pages_per_batch, among=among)
    if batch is None:
        return False
    with runtime.heartbeat.holding(batch):
        jobs = []
        for page in batch:
            with guarded(runtime, [page]):
                if job := _prepare(runtime, page, pool or NO_POOL):
                    jobs.append(job)
        if jobs:
            with guarded(runtime, [job.page for job in jobs]):
                _embed_and_accept(runtime, embedding.without_duplicates(runtime, jobs))
    runtime.heartbeat.observe("step_seconds", time.monotonic() - started, step=Step.PROCESS)
    return True


def _embed_and_accept(runtime: Runtime, jobs: Sequence[Job]) -> None:
    if jobs:  # guarded again, so that an error is not recorded for the postponed pages too
        with guarded(runtime, [job.page for job in jobs]):
            left_out = embedding.embed(runtime, jobs)
            acceptance.accept(runtime, [job.without(left_out) for job in jobs])


def _prepare(runtime: Runtime, page: Page, pool: Pool) -> Job | None:
    """Clean and chunk a page's capture. Return None if the page has been sent elsewhere."""
    with runtime.catalog.read() as tx:
        source = sources.get(tx, page.source_id)
        recipes = generations.recipes_of(tx, source.id)
        recipe = hash_of_recipes(source, *recipes)
        wanted = publications.wanted(tx, page.id)
        capture = captures.get(tx, page.candidate_id or page.capture_id)
        body = captures.body(tx, capture) if capture else b""
    if capture is None:
        with runtime.catalog.write(durable=False) as tx:
            transitions.rest_unchanged(tx, leases.confirm(tx, page), Changes())
        return None

    if page.kind == Kind.PROBE:
        answer = drafts.clean_capture(source.spec, capture, body, recipes[0].clean, checks=False)
        with runtime.catalog.write(durable=False) as tx:
            soft_404.record_answer(tx, page, answer, capture.final_url)
        return None

    @cache
    def document(settings_json: str) -> Document:  # generations mostly clean alike
        settings = CleanSettings.model_validate_json(settings_json)
        checks = page.candidate_id is not None  # an accepted capture has passed them
        delivered = bool(page.channel)
        return drafts.clean_capture(
            source.spec, capture, body, settings, checks=checks, delivered=delivered, pool=pool
        )

    try:
        made = []
        for each in recipes:
            cleaned = document(each.clean.model_dump_json())
            made.append(drafts.describe(page, source, capture, cleaned, each))
    except PageError as error:
        if error.reason == Reason.SOFT_404 and source.fetch.method == "scrapeless":
            # This vendor does not pass the status on, so this is how a 404 looks.
            raise PageError(Reason.NOT_FOUND, f"It is a not-found page: {error.detail}") from None
        if error.reason != Reason.JS_SHELL or source.fetch.method != "auto" or page.render:
            raise
        with runtime.catalog.write(durable=False) as tx:
            transitions.fetch_in_browser(tx, leases.confirm(tx, page))
        return None
    if _is_screened_out(runtime, page, source, capture, made[0], recipes[0].clean, recipe):
        return None
    ready = []
    for draft, each in zip(made, recipes, strict=True):
        if drafts.is_current(draft, wanted):
            ready.append(draft)
        elif not runtime.generation_outages.of(each.generation, Reason.MODEL_UNAVAILABLE):
            with runtime.generation_outages.tolerated(each.generation):
                model = runtime.model(each.generation)
                _warn_of_language(source.spec.name, draft.payload.get("language"), model.info)
                cut = enrichment.enrich(runtime, page, _cut(runtime, draft, each, pool), model)
                ready.append(replace(cut, chunks=[]) if drafts.is_current(cut, wanted) else cut)
    return Job(page, capture, recipe, ready)


def _cut(runtime: Runtime, draft: Draft, recipe: Recipe, pool: Pool) -> Draft:
    model, embed = runtime.model(recipe.generation), runtime.embed_settings(recipe.generation)
    chunks = cutting.chunks_of(draft.document, recipe.chunk, model, embed, pool)
    if not chunks:
        raise PageError(Reason.EMPTY, "Nothing is left of it to index.")
    return replace(draft, chunks=chunks)


def _is_screened_out(
    runtime: Runtime,
    page: Page,
    source: StoredSource,
    capture: Capture,
    draft: Draft,
    settings: CleanSettings,
    recipe: str,
) -> bool:
    """Withhold a change that is volatile text or a loss, and return whether it was withheld."""

    def clean_again(earlier: Capture) -> Document:
        with runtime.catalog.read() as tx:
            body = captures.body(tx, earlier)
        return drafts.clean_capture(source.spec, earlier, body, settings, checks=False)

    if page.content_hash in (None, draft.payload["content_hash"]) or capture.id == page.capture_id:
        return False
    may_be_volatile = recipe == page.recipe_hash and not page.channel
    if may_be_volatile and volatile_text.withholds(runtime, page, source.spec, capture, draft):
        return True
    return loss_detection.goes_to_review(
        runtime, page, source.spec, capture, draft.document, clean_again
    )


@cache
def _warn_of_language(source: str, language: str | None, model: ModelInfo) -> None:
    if not supports_language(model, language):
        log.warning(
            "the model was not trained for this language; `reindex --model` a multilingual one",
            source=source,
            language=language,
            model=model.name,
        )
