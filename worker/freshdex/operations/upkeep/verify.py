"""Compare Qdrant with the catalog, and repair it through the ordinary index step."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from freshdex.catalog.content import chunks, vectors, versions
from freshdex.catalog.db.database import Tx, batches
from freshdex.catalog.pages import pages, queues, runs
from freshdex.catalog.pages.pages import Page
from freshdex.catalog.publishing import publications
from freshdex.catalog.publishing.generations import Generation
from freshdex.catalog.publishing.publications import Published
from freshdex.catalog.states import State, Step
from freshdex.index.protocol import Found
from freshdex.lifecycle import transitions
from freshdex.runtime import Runtime, collection_of
from freshdex.steps.index import group_payloads
from freshdex.steps.index.points import metadata_of

FAULTS = ("missing", "stale", "foreign", "altered")
_EXAMPLES = 20
_SAME_DIRECTION = 0.9999


@dataclass
class Findings:
    points: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    examples: list[dict[str, str | None]] = field(default_factory=list)
    page_ids: set[int] = field(default_factory=set)  # whose points need writing again

    def note(self, fault: str, url: str | None, point_id: str | None, count: int = 1) -> None:
        self.faults[fault] += count
        if len(self.examples) < _EXAMPLES:
            self.examples.append({"fault": fault, "url": url, "id": point_id})


def verify(runtime: Runtime, generation: Generation, *, repair: bool = False) -> Findings:
    """Compare the points in Qdrant with the catalog, except those of pages being written.

    With `repair`, the pages at fault are left due at the index step for any runner to write.
    """
    index, collection = runtime.index(generation), collection_of(generation)
    findings = Findings()
    seen: Counter[int] = Counter()  # of each published version's points
    faulty = findings.page_ids
    with runtime.catalog.read() as tx:
        writing = set(queues.all_at(tx, Step.INDEX))
        newest = versions.newest_id(tx)
    exists = index.metadata(collection) is not None

    for batch in batches(index.scroll(collection, vectors=True) if exists else (), 500):
        findings.points += len(batch)
        with runtime.catalog.read() as tx:
            verdicts = list(_judge(tx, generation, batch, seen, writing))
        ahead: dict[int, int] = defaultdict(int)
        for fault, point, page in verdicts:
            findings.note(fault, page.url if page else None, point.id)
            if page is None:
                continue
            revision = point.metadata.get("revision")
            if fault != "foreign":
                faulty.add(page.id)
            elif isinstance(revision, int) and revision >= page.revision:
                ahead[page.id] = max(ahead[page.id], revision)
        if repair:
            # What is ahead is replaced before it is deleted, so that the page is never absent.
            to_delete = [
                point.id
                for fault, point, page in verdicts
                if fault == "foreign" and not (page and page.id in ahead)
            ]
            index.delete_foreign(collection, to_delete)
            _restart(runtime, ahead)

    for page_id, url, version_id, expected in _published(runtime, generation, newest):
        if seen[version_id] < expected and page_id not in writing:
            findings.note("missing", url, None, expected - seen[version_id])
            faulty.add(page_id)
    if repair:
        for page_ids in batches(sorted(faulty)):
            with runtime.catalog.write() as tx:
                transitions.rewrite(tx, generation.id, page_ids)
    return findings


def rewrite_all(runtime: Runtime, generation: Generation) -> int:
    """Queue every published page to be written again, and return how many there are."""
    total = 0
    for batch in batches(_published(runtime, generation, None)):
        with runtime.catalog.write() as tx:
            transitions.rewrite(tx, generation.id, [page_id for page_id, *_ in batch])
        total += len(batch)
    return total


def _judge(
    tx: Tx, generation: Generation, batch: Sequence[Found], seen: Counter[int], writing: set[int]
) -> Iterator[tuple[str, Found, Page | None]]:
    """Yield the fault, point and page of each faulty point. Updates `seen` and `writing`."""
    stored = chunks.by_id(tx, [point.id for point in batch])
    version_ids = {chunk.version_id for chunk in stored.values()}
    made = {version_id: versions.get(tx, version_id) for version_id in version_ids}
    floats = vectors.load(tx, {chunk.vector_key for chunk in stored.values()})
    claims = {str(point.metadata.get("url")) for point in batch}
    claimed = pages.by_urls(tx, set(filter(str.isprintable, claims)))
    page_ids = {version.page_id for version in made.values()}
    owners = {page.id: page for page in pages.by_ids(tx, page_ids)}
    published = publications.published(tx, generation.id, list(owners))
    groups = group_payloads.expected(tx, generation, owners.values())
    for point in batch:
        if (chunk := stored.get(point.id)) is None:
            yield "foreign", point, claimed.get(str(point.metadata.get("url")))
            continue
        version = made[chunk.version_id]
        page, live = owners[version.page_id], published.get(version.page_id)
        if page.step == Step.INDEX or page.id in writing:
            writing.add(page.id)
        elif live is None or live.id != version.id:
            intact = point.metadata == metadata_of(version, chunk)
            yield "stale" if intact else "foreign", point, page
        else:
            seen[version.id] += 1
            same = (point.document, point.metadata) == (chunk.document, metadata_of(version, chunk))
            same &= groups.get(page.id) in (None, list(point.groups))
            if not same or not _same_vector(point, floats.get(chunk.vector_key)):
                yield "altered", point, page


def _same_vector(point: Found, stored: bytes | None) -> bool:
    import numpy as np

    if point.vector is None or stored is None:
        return False
    return bool(np.frombuffer(stored, dtype=vectors.FLOATS) @ point.vector > _SAME_DIRECTION)


def _published(runtime: Runtime, generation: Generation, newest: int | None) -> Iterator[Published]:
    after = 0
    while True:
        with runtime.catalog.read() as tx:
            batch = publications.with_points(tx, generation.id, after=after, settled_by=newest)
        if not batch:
            return
        yield from batch
        after = batch[-1].page_id


def _restart(runtime: Runtime, ahead: dict[int, int]) -> None:
    """Make each page's next revision higher than the one found in Qdrant, and have it checked."""
    if not ahead:
        return
    with runtime.catalog.write() as tx:
        for page_id, revision in sorted(ahead.items()):
            transitions.restart_above(tx, page_id, revision)
        found = pages.by_ids(tx, ahead)
        transitions.request(
            tx, [page.id for page in found if page.check_at or page.state == State.NEW]
        )


def await_repairs(runtime: Runtime) -> int:
    """Start a run of all the pages now at the process or index step, and return its id."""
    with runtime.catalog.write() as tx:
        run_id = runs.start(tx)
        on_its_way = queues.all_at(tx, Step.PROCESS, Step.INDEX)
        for batch in batches(on_its_way):
            runs.await_pages(tx, run_id, batch, fetched=False)
        return run_id
