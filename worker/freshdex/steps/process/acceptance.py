"""The commit of the process step: a capture is accepted, and its versions are wanted."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache, partial

from freshdex import log
from freshdex.catalog.content import captures, chunks, versions
from freshdex.catalog.content.captures import Capture
from freshdex.catalog.db.database import Tx
from freshdex.catalog.pages import leases, pages, runs
from freshdex.catalog.pages.pages import Changes, Page
from freshdex.catalog.publishing import generations, publications
from freshdex.catalog.review import losses, volatile_text
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import LossStatus
from freshdex.errors import FreshdexError, PageError
from freshdex.lifecycle import groups, schedule, soft_404, transitions, url_aliases
from freshdex.lifecycle.hashes import recipe_hash
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.steps.error_handling import guarded
from freshdex.steps.process import drafts
from freshdex.steps.process.drafts import Draft, Job
from freshdex_producers.sources import Source
from freshdex_producers.urls import alias_key, host_key


def accept(runtime: Runtime, jobs: Sequence[Job]) -> None:
    """Commit the jobs in one transaction, which writes far less, or if that fails one by one."""
    if len(jobs) > 1:
        try:
            _commit(runtime, jobs)
            return
        except FreshdexError as error:  # such as a lost lease, which its own page meets again
            log.info("accepting the pages one by one", detail=str(error))
        except Exception:
            log.exception("unexpected error; accepting the pages one by one")
    for job in jobs:
        with guarded(runtime, [job.page]):
            _commit(runtime, [job])


def _commit(runtime: Runtime, jobs: Sequence[Job]) -> None:
    hashes = [soft_404.wording_hash_of(job.drafts[0].document, job.page.url) for job in jobs]
    with runtime.catalog.write(durable=False) as tx:
        # Lock hosts and wordings, so that comparing pages misses none that is being accepted.
        # These locks come before those of the rows, since their holder goes on to lock other rows.
        tx.exclusive(*(host_key(job.page.url) for job in jobs if "?" in job.page.url), *hashes)
        if len(jobs) > 1:  # in id order, as the heartbeat renews them, or the two would deadlock
            pages.lock(tx, [job.page.id for job in jobs])
        settings_of = cache(partial(_settings_of, tx))
        for job, wording_hash in zip(jobs, hashes, strict=True):
            page = leases.confirm(tx, job.page)
            source, recipe, generation_count = settings_of(page.source_id)
            if job.recipe_hash == recipe:
                complete = len(job.drafts) == generation_count
                _accept(tx, page, source, job, wording_hash, complete=complete)
            else:  # a setting or a generation came in meanwhile
                leases.refund(tx, page)


def _settings_of(tx: Tx, source_id: int) -> tuple[StoredSource, str, int]:
    source = sources.get(tx, source_id)
    return source, recipe_hash(tx, source), len(generations.by_role(tx))


def _accept(
    tx: Tx, page: Page, source: StoredSource, job: Job, wording_hash: str, *, complete: bool
) -> None:
    """Accept a job's capture, or dismiss its page as a duplicate, a soft 404 or expired."""
    # `complete` is whether every generation has its draft.
    capture, recipe, made = job.capture, job.recipe_hash, job.drafts
    content_hash = made[0].payload["content_hash"]
    url_aliases.learn_sessions(tx, page, content_hash)
    key = url_aliases.key_of(tx, capture.final_url)
    original = url_aliases.preferred_alias(tx, page, key, content_hash)
    if original and not _is_only_redirected(tx, page, capture):
        url_aliases.dismiss_duplicate(tx, page, original)
        return
    not_found = soft_404.error_for(tx, page, wording_hash)
    if not_found and not _was_released(tx, page, capture):
        transitions.dismiss(tx, page, not_found)
        return
    if page.wording_hash is None and page.candidate_id:
        soft_404.probe_if_shared(tx, page, source.spec, wording_hash)
    expires_at = _expiry(page, source.spec, made[0])
    if expires_at is not None and expires_at <= tx.now:
        expired = PageError(Reason.EXPIRED, "It is older than its source's ttl.")
        transitions.dismiss(tx, page, expired)
        return

    changed = content_hash != page.content_hash
    changes = Changes(
        capture_id=capture.id,
        candidate_id=None,
        recipe_hash=recipe,
        content_hash=content_hash,
        wording_hash=wording_hash,
        unread=[asdict(each) for each in made[0].document.unread] or None,
        alias_key=key,
        alias_of=None,
        expires_at=expires_at,
        revision=_store_versions(tx, page, capture, [draft for draft in made if draft.chunks]),
    )
    if not complete:
        # The others catch up at the page's next check, or before they are promoted.
        publications.want_nothing(tx, page.id, but_in=[draft.generation.id for draft in made])
        changes["recipe_hash"] = None
    if any(draft.provisional for draft in made):
        changes["recipe_hash"] = None  # so that its next check processes it again
    if page.candidate_id:  # a check, not a rebuild from what was stored
        changes |= schedule.after_good_check(page, source.spec, tx.now, changed=changed)
    if recipe != page.recipe_hash or (changed and not page.candidate_id):
        volatile_text.delete(tx, page.id)  # the stored word positions no longer fit
    if changed:
        changes["changed_at"] = capture.fetched_at if page.candidate_id else tx.now
        transitions.request_duplicates(tx, page)
    captures.drop_unused(tx, page.id, keep=[capture.id])
    groups.note_accepted(tx, page.id, capture.id)
    transitions.accept(tx, page, changes)


def _was_released(tx: Tx, page: Page, capture: Capture) -> bool:
    loss = losses.last_decided(tx, page.id)
    return loss is not None and (loss.standing, loss.capture_id) == (
        LossStatus.RELEASED,
        capture.id,
    )


def _is_only_redirected(tx: Tx, page: Page, capture: Capture) -> bool:
    """Whether a page that had its own text redirects only temporarily, which removes nothing."""
    own = alias_key(page.url)
    if not (page.content_hash and capture.temporary) or alias_key(capture.final_url) == own:
        return False
    final_urls = (version.payload.get("final_url") for version in versions.of_page(tx, page.id))
    return any(url and alias_key(url) == own for url in final_urls)


def _store_versions(tx: Tx, page: Page, capture: Capture, new: Sequence[Draft]) -> int:
    """Store the new versions as wanted, and return the page's highest revision."""
    wanted = publications.wanted(tx, page.id)
    highest = page.revision
    for draft in new:
        own = wanted.get(draft.generation.id)
        # A generation that differs only in where it lives shares the other's version, and its ids.
        alike = (
            version
            for version in wanted.values()
            if version.version == draft.version and (own is None or version.revision > own.revision)
        )
        if (version := next(alike, None)) is None:
            highest = page.revision + 1
            version = versions.add(
                tx,
                page_id=page.id,
                chunk_count=len(draft.chunks),
                revision=highest,
                version=draft.version,
                content_hash=captures.store_text(tx, draft.document.text, after=page.content_hash),
                capture_id=capture.id,
                fingerprint=draft.generation.fingerprint,
                payload={**draft.payload, "version": draft.version, "revision": highest},
            )
            placed = drafts.placed_passages(draft, page.url, highest)
            chunks.add(tx, version.id, placed, after=own.id if own else None)
        wanted[draft.generation.id] = version
        publications.want(tx, draft.generation.id, version)
        runs.tally(tx, page.id, chunks=version.chunk_count)
    return highest


def _expiry(page: Page, source: Source, draft: Draft) -> float | None:
    """Return when a page expires, counted from its stated date or, if earlier, its creation."""
    if source.ttl is None:
        return None
    born = page.created_at
    if published := draft.document.metadata.published_at:
        date = datetime.fromisoformat(published)
        born = min(born, date.replace(tzinfo=date.tzinfo or UTC).timestamp())
    return born + source.ttl
