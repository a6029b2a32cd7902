"""Search that shows only published revisions, whatever is being written meanwhile."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from freshdex.catalog import captures, publications, versions
from freshdex.catalog.generations import Generation
from freshdex.catalog.states import Role
from freshdex.errors import OutageError, UsageError
from freshdex.index.protocol import Filters, Found, Query, SearchMode
from freshdex.runtime import Runtime, collection_of
from freshdex_producers.secrets import public

MAX_HITS = 1000
MAX_QUERY_CHARACTERS = 10_000
_SPARE_HITS = 10  # to stand in for points that are written but not yet published
_CHILDREN_PER_PARENT = 4
_TRIES = 5

Hit = dict[str, Any]


def search(
    runtime: Runtime,
    text: str,
    limit: int,
    *,
    mode: SearchMode = SearchMode.HYBRID,
    filters: Filters | None = None,
    parents: bool = False,
) -> list[Hit]:
    if not text.strip():
        raise UsageError("The query is empty. Give some words to search for.")
    if len(text) > MAX_QUERY_CHARACTERS:
        raise UsageError(f"The query is over {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
    depth = limit * (_CHILDREN_PER_PARENT if parents else 1)
    query = Query(text, None, mode, depth + _SPARE_HITS, filters or Filters())
    generation = runtime.serving()
    try:
        found = _published(runtime, generation, query, depth)
    except OutageError:
        if runtime.serving().id == generation.id:
            raise
        found = _published(runtime, runtime.serving(), query, depth)  # it was replaced under us
    if parents:
        found = _parents(runtime, found)
    return [
        {
            "id": p.id,
            "score": p.score,
            "url": p.metadata["url"],
            "text": p.document,
            "metadata": p.metadata,
        }
        for p in found[:limit]
    ]


def export(runtime: Runtime) -> Iterator[dict[str, Any]]:
    """Every point, as Qdrant has it."""
    if serving := runtime.generations().get(Role.SERVING):
        for point in map(_as_public, runtime.index(serving).scroll(collection_of(serving))):
            yield {"id": point.id, "document": point.document, "metadata": point.metadata}


def _as_public(point: Found) -> Found:
    """A point from an earlier release or an older snapshot has its secrets until it is repaired."""
    addresses = {key: point.metadata.get(key) for key in ("url", "final_url", "canonical_url")}
    shown = {key: public(url) for key, url in addresses.items() if isinstance(url, str)}
    return replace(point, metadata=point.metadata | shown)


def _published(runtime: Runtime, generation: Generation, query: Query, enough: int) -> list[Found]:
    if query.mode != SearchMode.KEYWORD:
        query = replace(query, vector=runtime.model(generation).embed_query(query.text))
    for _ in range(_TRIES):
        found = runtime.index(generation).search(collection_of(generation), query)
        found = list(map(_as_public, found))
        with runtime.catalog.read() as tx:
            urls = {str(point.metadata.get("url")) for point in found}
            revisions = publications.published_revisions(
                tx, generation.id, filter(str.isprintable, urls)
            )
        ages = [_age(point, revisions) for point in found]
        current = [point for point, age in zip(found, ages, strict=True) if age == 0]
        superseded = [point.id for point, age in zip(found, ages, strict=True) if age > 0]
        if not superseded and (len(current) >= enough or len(found) < query.limit):
            break
        # A page was published after the index answered, so its new points may have been missed.
        query = replace(query, without_ids=[*query.without_ids, *superseded], limit=query.limit * 2)
    return current


def _age(point: Found, published: dict[str, int]) -> int:
    """Above zero if a point is superseded, and below if it is not published or not ours."""
    url, revision = str(point.metadata.get("url")), point.metadata.get("revision")
    return published[url] - revision if url in published and isinstance(revision, int) else -1


def _parents(runtime: Runtime, found: Sequence[Found]) -> list[Found]:
    """Each section once, under the id and score of its best child."""
    best: dict[str, Found] = {}
    for point in found:
        best.setdefault(point.metadata.get("parent_id", point.id), point)
    sections = []
    with runtime.catalog.read() as tx:
        chunks = versions.chunks_by_id(tx, [point.id for point in best.values()])
        for point in best.values():
            chunk = chunks.get(point.id)
            if chunk and chunk.parent_start is not None:
                text = captures.text(tx, point.metadata["content_hash"])
                span = {"start_char": chunk.parent_start, "end_char": chunk.parent_end}
                section = text[chunk.parent_start : chunk.parent_end]
                point = replace(point, document=section, metadata=point.metadata | span)
            sections.append(point)
    return sections
