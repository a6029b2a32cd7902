"""The HTTP API's bodies and routes. Each answers with what its command prints under `--json`."""

import asyncio
import math
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from pydantic import AliasChoices, ConfigDict, Field

from freshdex.ask_options import AskOptions
from freshdex.background import in_background
from freshdex.errors import UsageError
from freshdex.operations.ingest import intake
from freshdex.operations.read import addresses, explanation, history, page_text
from freshdex.operations.read.change_feed import MAX_CHANGES, changes
from freshdex.operations.search import asking
from freshdex.operations.search.search import search
from freshdex.operations.status import reports
from freshdex.reasons import Reason
from freshdex.results import Answer, Changes, Citation, Hit, Notice, PageText, SourceSummary
from freshdex.runtime.chat_gate import ChatLimitError
from freshdex.search_options import MAX_QUERY_CHARACTERS, SearchOptions
from freshdex.suggestions import require_known
from freshdex.web import documents, metrics
from freshdex.web.context import TheCountCache, TheReader, TheRuntime
from freshdex.web.schemas import Body, Url, problems

MAX_URLS = 1000
ANSWERS_AT_ONCE = 32

_PAST_LIMIT = "The token has had its requests to the chat model for this hour."


class Changed(Body):
    model_config = ConfigDict(extra="forbid")

    urls: list[str] = Field(
        min_length=1, max_length=MAX_URLS, examples=[["https://example.com/docs/install"]]
    )
    """Pages that are new, edited or deleted: up to 1,000."""


class Accepted(Body):
    accepted: list[str]
    """The pages that will be checked: normalized, and each once."""


class Search(SearchOptions):
    model_config = ConfigDict(defer_build=False)

    q: str = Field(min_length=1, max_length=MAX_QUERY_CHARACTERS, description="What to look for.")


class Ask(AskOptions):
    model_config = ConfigDict(defer_build=False, extra="forbid")

    question: str = Field(
        min_length=1,
        max_length=MAX_QUERY_CHARACTERS,
        validation_alias=AliasChoices("question", "q"),
        description="What to answer. It may be named `q`, as in a search.",
    )


class Sources(Body):
    sources: list[SourceSummary]
    """Those that the token sees, by name."""


class Hits(Body):
    hits: list[Hit]
    """Best first."""
    notices: list[Notice]
    """What to tell the asker beside the hits."""
    rewrites: list[str] = Field(default_factory=list)
    """With `rewrite`, the wordings that the chat model wrote. Absent if there are none."""


class Health(Body):
    healthy: bool
    """Always true: a fault is answered with 503."""


class Problem(Body):
    detail: str
    """The cause, and its remedy."""


async def _refuse_what_would_be_ignored(request: Request) -> None:
    """Refuse an unknown or repeated query parameter, which FastAPI would silently ignore."""
    operation = request.app.openapi()["paths"][request.scope["route"].path][request.method.lower()]
    known = {p["name"]: p["schema"] for p in operation.get("parameters", ()) if p["in"] == "query"}
    require_known("parameter", request.query_params, known)
    for name in request.query_params:
        kinds = {each.get("type") for each in known[name].get("anyOf", [known[name]])}
        if len(request.query_params.getlist(name)) > 1 and "array" not in kinds:
            raise UsageError(f"The parameter {name!r} takes one value. Give it once.")


# The guard checks the token. This dependency only puts it in the OpenAPI document.
_token = HTTPBearer(
    auto_error=False,
    description="A token that was set or made, or else the one that `serve` leaves for its owner.",
)
router = APIRouter(
    dependencies=[Depends(_token), Depends(_refuse_what_would_be_ignored)],
    responses=problems(400, 401, 503),
)
open_router = APIRouter()


@router.post(
    "/v1/pages",
    summary="Say that pages changed",
    status_code=202,
    response_description="The request is in the catalog, and survives any restart.",
    responses=problems(403, 413, 422),
)
def notify(runtime: TheRuntime, changed: Changed) -> Accepted:
    """Request a check of approved pages, by the scheduler or `freshdex ingest --watch`."""
    urls = list(dict.fromkeys(map(addresses.normalized, changed.urls)))
    intake.notify(runtime, urls)
    return Accepted(accepted=urls)


@router.get(
    "/v1/pages",
    summary="Explain a page",
    response_description="As `freshdex explain --json`.",
    responses=problems(404, 422),
)
def explain(runtime: TheReader, url: Url) -> explanation.Page:
    """Return a page's state and the reason for it, its versions, and what happened when."""
    return explanation.explain(runtime, url)


@router.get(
    "/v1/search",
    name="search",
    summary="Search the collection",
    response_model=Hits,
    response_description="As `freshdex search --json`.",
    responses=problems(422),
)
def find(runtime: TheRuntime, options: Annotated[Search, Query()]) -> JSONResponse:
    """Search the published revisions of pages. Before the first ingest there are no hits."""
    return JSONResponse(search(runtime, options.q, options).as_json())


@router.post(
    "/v1/ask",
    summary="Answer a question",
    response_description="As `freshdex ask --json`.",
    responses=problems(413, 422) | {429: {"description": _PAST_LIMIT, "model": Problem}},
)
async def ask(request: Request, runtime: TheReader, asked: Ask) -> Answer:
    """Have the chat model answer from the passages that a search finds, with checked quotes."""
    # On threads of their own: in the pool, slow answers would keep every other request waiting.
    async with request.app.state.answering:
        answer = in_background(partial(asking.ask, runtime, asked.question, asked))
        try:
            return await asyncio.wrap_future(answer)
        except ChatLimitError as error:
            retry = {"Retry-After": str(math.ceil(error.wait or 0))}
            raise HTTPException(429, str(error), retry) from None


@router.get(
    "/v1/text",
    summary="Read a page",
    response_description="The text that its hits are cut from.",
    responses=problems(404, 422),
)
def read(runtime: TheReader, url: Url) -> PageText:
    """Return a page's live text, or that of the page it moved to. A removed page is 404."""
    return page_text.read(runtime, url)


@router.get(
    "/v1/changes",
    name="changes",
    summary="Follow the changes",
    response_description="As `freshdex changes --json`.",
    responses=problems(422),
)
def follow(
    runtime: TheReader,
    since: Annotated[
        str | None, Query(description="An RFC 3339 time, or an age such as `2h`.")
    ] = None,
    cursor: Annotated[str | None, Query(description="From the answer before.")] = None,
    source: Annotated[tuple[str, ...], Query(description="Only these sources.")] = (),
    limit: Annotated[
        int | None, Query(ge=1, le=MAX_CHANGES, description="The most to give.")
    ] = None,
) -> Changes:
    """List the pages that were added, edited or removed. A cursor never skips or repeats one."""
    return changes(runtime, since=since, cursor=cursor, source=source, limit=limit)


@router.get(
    "/v1/sources",
    summary="List the sources",
    response_model=Sources,
    response_description="As `freshdex sources --json`.",
    responses=problems(422),
)
def sources(runtime: TheReader) -> JSONResponse:
    """List the sources, with the names and labels that a search can filter by."""
    return JSONResponse({"sources": reports.list_sources(runtime)})


@router.get(
    "/v1/chunks/{id}",
    summary="Resolve a citation",
    response_description="As `freshdex cite --json`.",
    responses=problems(404, 422),
)
def cite(
    runtime: TheReader,
    chunk_id: Annotated[str, Path(alias="id", description="The id of a hit or a point.")],
) -> Citation:
    """Return the exact text of any chunk ever served, and whether it is still current."""
    return history.cite(runtime, chunk_id)


router.include_router(documents.router)


@router.get(
    "/metrics",
    name="metrics",
    summary="Read the metrics",
    response_class=PlainTextResponse,
    response_description="Prometheus's text format.",
    responses=problems(403),
)
def expose(runtime: TheRuntime, count_cache: TheCountCache) -> PlainTextResponse:
    """Return the metrics of the whole installation, whichever machines its workers are on."""
    return PlainTextResponse(
        metrics.exposition(runtime, count_cache), media_type=metrics.MEDIA_TYPE
    )


@open_router.head("/healthz", include_in_schema=False)
@open_router.get(
    "/healthz",
    summary="Check the server",
    response_description="The server is up, and can read the catalog.",
    responses={503: {"description": "The catalog is away.", "model": Problem}},
)
async def health(count_cache: TheCountCache) -> Health:
    """Check that the server can read the catalog, for load balancers. It needs no token."""
    if not await count_cache.catalog_answers():
        # Anybody may ask, so the detail, which says where the database is, stays out.
        raise HTTPException(503, f"The catalog is away. {Reason.CATALOG_UNAVAILABLE.remedy}")
    return Health(healthy=True)
