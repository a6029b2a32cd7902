"""The routes for programs. Each answers with what its command prints under `--json`."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Path, Query
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer

from freshdex.errors import UsageError
from freshdex.index.protocol import Filters, SearchMode
from freshdex.labels import parse_labels
from freshdex.operations import history, intake
from freshdex.operations.search import MAX_HITS, MAX_QUERY_CHARACTERS, search
from freshdex.reasons import Reason
from freshdex.web import bodies, metrics
from freshdex.web.context import TheCensusTaker, TheRuntime
from freshdex_producers.urls import InvalidUrl, normalize

_MEANINGS = {
    400: "The request makes no sense as it stands.",
    401: "The server has a token, and this is not it.",
    403: "No source approves one of the URLs, so none was taken.",
    404: "The catalog has no such thing.",
    413: "The body is over 1 MiB.",
    422: "A parameter or the body has the wrong shape.",
    503: "The catalog, the index or the model is away. The call is safe to repeat.",
}


def _problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


# The guard checks the token. This dependency only puts it in the OpenAPI document.
_token = HTTPBearer(auto_error=False, description="FRESHDEX_API_TOKEN, if the server has one.")
router = APIRouter(dependencies=[Depends(_token)], responses=_problems(400, 401, 503))
open_router = APIRouter()


@router.post(
    "/v1/pages",
    summary="Say that pages changed",
    status_code=202,
    response_description="The request is in the catalog, and survives any restart.",
    responses=_problems(403, 413, 422),
)
def notify(runtime: TheRuntime, changed: bodies.Changed) -> bodies.Accepted:
    """The scheduler, or `freshdex ingest --watch`, has them checked. It never widens a scope."""
    try:
        urls = list(dict.fromkeys(map(normalize, changed.urls)))
    except InvalidUrl as error:
        raise UsageError(str(error)) from None
    intake.notify(runtime, urls)
    return bodies.Accepted(accepted=urls)


@router.get(
    "/v1/pages",
    summary="Explain a page",
    response_model=bodies.Page,
    response_description="As `freshdex explain --json`.",
    responses=_problems(404, 422),
)
def explain(
    runtime: TheRuntime, url: Annotated[str, Query(description="In any spelling.")]
) -> JSONResponse:
    """Its state and why, its versions, and what happened when."""
    return JSONResponse(history.explain(runtime, url))


@router.get(
    "/v1/search",
    name="search",
    summary="Search the collection",
    response_model=bodies.Hits,
    response_description="As `freshdex search --json`.",
    responses=_problems(422),
)
def find(
    runtime: TheRuntime,
    q: Annotated[
        str, Query(min_length=1, max_length=MAX_QUERY_CHARACTERS, description="What to look for.")
    ],
    k: Annotated[int, Query(ge=1, le=MAX_HITS, description="How many hits.")] = 5,
    mode: Annotated[
        SearchMode, Query(description="By meaning, by words, or both.")
    ] = SearchMode.HYBRID,
    source: Annotated[str, Query(description="Only this source.")] = "",
    language: Annotated[str, Query(description="Only pages in this language.")] = "",
    label: Annotated[
        tuple[str, ...], Query(description="Only pages with this `KEY=VALUE`. It can be repeated.")
    ] = (),
    parents: Annotated[bool, Query(description="Each hit's whole section, once.")] = False,
) -> JSONResponse:
    """Only the published revision of a page is found. Before the first ingest there are no hits."""
    filters = Filters(source or None, language or None, parse_labels([*filter(None, label)]))
    if not runtime.generations():
        return JSONResponse({"hits": []})
    hits = search(runtime, q, k, mode=mode, filters=filters, parents=parents)
    return JSONResponse({"hits": hits})


@router.get(
    "/v1/chunks/{id}",
    summary="Resolve a citation",
    response_model=bodies.Citation,
    response_description="As `freshdex cite --json`.",
    responses=_problems(404, 422),
)
def cite(
    runtime: TheRuntime,
    chunk_id: Annotated[str, Path(alias="id", description="The id of a hit or a point.")],
) -> JSONResponse:
    """The exact text of any chunk ever served, and whether it is still current."""
    return JSONResponse(history.cite(runtime, chunk_id))


@router.get(
    "/metrics",
    name="metrics",
    summary="Read the metrics",
    response_class=PlainTextResponse,
    response_description="Prometheus's text format.",
)
def expose(runtime: TheRuntime, taker: TheCensusTaker) -> PlainTextResponse:
    """They cover the whole installation, whichever machines its workers are on."""
    return PlainTextResponse(metrics.exposition(runtime, taker), media_type=metrics.MEDIA_TYPE)


@open_router.head("/healthz", include_in_schema=False)
@open_router.get(
    "/healthz",
    summary="Check the server",
    response_description="The server is up, and can read the catalog.",
    responses={503: {"description": "The catalog is away.", "model": bodies.Problem}},
)
async def health(taker: TheCensusTaker) -> bodies.Health:
    """For load balancers and container health checks. It needs no token."""
    if not await taker.catalog_answers():
        # Anybody may ask, so the detail, which says where the database is, stays out.
        raise HTTPException(503, f"The catalog is away. {Reason.CATALOG_UNAVAILABLE.remedy}")
    return bodies.Health(healthy=True)
