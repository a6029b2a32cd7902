"""One page, in three views: its chunks, its history, and its raw capture."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from w3lib.encoding import html_to_unicode

from freshdex import chunk as chunking
from freshdex.catalog import captures, versions
from freshdex.catalog.pages import Page
from freshdex.catalog.versions import Version
from freshdex.document import Block
from freshdex.errors import FreshdexError, NotFound
from freshdex.operations import history, stored
from freshdex.runtime import Runtime
from freshdex.settings.chunk import ChunkSettings, Strategy
from freshdex.web.context import TheRuntime
from freshdex.web.inspector import changes, drawing, omitted
from freshdex.web.inspector.passages import CHUNKS_SHOWN, live_link
from freshdex.web.inspector.typeset import typeset
from freshdex.web.rendering import render

router = APIRouter(prefix="/page")
router.include_router(omitted.router)

_LONGEST_ANALYSED = 300_000  # characters, which take some seconds to segment
_CHARACTERS_SHOWN = 500_000
_LINES_SHOWN = 2000

Revision = Annotated[int | None, Query(ge=1)]


@dataclass(frozen=True, slots=True)
class Analysis:
    """What the catalog does not keep, and is worked out again from the capture."""

    blocks: tuple[Block, ...] = ()
    similarities: list[tuple[int, float]] = field(default_factory=list)
    rivals: list[drawing.Span] = field(default_factory=list)
    obstacle: str | None = None


@router.get("")
def chunks(
    runtime: TheRuntime,
    url: str,
    revision: Revision = None,
    against: Strategy | None = None,
    start: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    story = history.explain(runtime, url)
    with runtime.catalog.read() as tx:
        page = history.page_at(tx, url)
        worded = [v for v in versions.of_page(tx, page.id) if v.content_hash]
        live = history.live_version(tx, page.id)
        fitting = [v for v in [*worded, live] if v and revision in (None, v.revision)]
        if not fitting and revision:
            raise NotFound(f"No text of revision {revision} of {page.url} is kept.")
        if not fitting:
            return render("chunks.html", story=story, version=None)
        version = fitting[-1]
        text = captures.text(tx, str(version.content_hash))
        kept = versions.chunks_of(tx, version.id)
        earlier = [v for v in worded if v.revision < version.revision]
        before = {c.document for v in earlier[-1:] for c in versions.chunks_of(tx, v.id)}

    if start >= len(kept):
        raise NotFound(f"Revision {version.revision} has only {len(kept)} chunks.")
    shown = range(start, min(start + CHUNKS_SHOWN, len(kept)))
    spans = [(chunk.payload["start_char"], chunk.payload["end_char"]) for chunk in kept]
    usual = Strategy.RECURSIVE
    against = against or (Strategy.STRUCTURED if version.payload["chunker"] == usual else usual)
    found = _analyse(runtime, page, version, text, against)
    texts = drawing.pieces(text, spans, shown, found.blocks, found.rivals)
    rows: list[dict[str, Any]] = [
        {
            "chunk": chunk,
            "pieces": pieces,
            "changed": bool(before) and chunk.document not in before,
            "live": live_link(chunk.document, version.payload | chunk.payload),
        }
        for chunk, pieces in zip(kept[shown.start : shown.stop], texts, strict=True)
    ]
    return render(
        "chunks.html",
        story=story,
        version=version,
        current=live is not None and live.id == version.id,
        rows=rows,
        shown=shown,
        step=CHUNKS_SHOWN,
        plot=drawing.plot(text, spans, shown, found.similarities, found.rivals),
        analysis=found,
        against=against,
        strategies=list(Strategy),
        typeset=typeset,
    )


@router.get("/history")
def changed(
    runtime: TheRuntime,
    url: str,
    old: Annotated[int | None, Query(ge=1, alias="from")] = None,
    new: Annotated[int | None, Query(ge=1, alias="to")] = None,
) -> Response:
    story = history.explain(runtime, url)
    change = history.diff(runtime, url, old, new) if story["versions"] else None
    unified = change["diff"].split("\n")[2:] if change else []  # past the two names
    lines = changes.lines_of(unified[:_LINES_SHOWN])
    cut_short = len(unified) > _LINES_SHOWN
    return render("history.html", story=story, change=change, lines=lines, cut_short=cut_short)


@router.get("/capture")
def capture(runtime: TheRuntime, url: str, revision: Revision = None) -> Response:
    story, shown = history.explain(runtime, url), None
    with suppress(NotFound):
        body, content_type = history.raw_capture(runtime, url, revision)
        text = "" if body.startswith(b"%PDF") else html_to_unicode(content_type, body)[1]
        shown = {
            "type": content_type,
            "size": len(body),
            "text": text[:_CHARACTERS_SHOWN].replace("\r\n", "\n"),
            "whole": 0 < len(text) <= _CHARACTERS_SHOWN,
        }
    return render("capture.html", story=story, capture=shown, revision=revision)


def _analyse(
    runtime: Runtime, page: Page, version: Version, text: str, against: Strategy
) -> Analysis:
    if len(text) > _LONGEST_ANALYSED:
        return Analysis(obstacle="The page is too long to cut again here. `freshdex chunk` can.")
    try:
        document = stored.stored_page(
            runtime, replace(page, capture_id=version.capture_id)
        ).document
        if document.text != text:
            return Analysis(obstacle="Today's settings clean this capture into a different text.")
        model = runtime.serving_model()
        rivals = chunking.chunk(document, ChunkSettings(strategy=against), model)
        similarities = chunking.sentence_similarities(document, model)
    except FreshdexError as error:
        return Analysis(obstacle=str(error))
    return Analysis(document.blocks, similarities, [(chunk.start, chunk.end) for chunk in rivals])
