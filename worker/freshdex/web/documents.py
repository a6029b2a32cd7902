"""The HTTP API's routes for pushed documents, and for the syncs that `dex.sync` makes of them."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError
from starlette.concurrency import run_in_threadpool

from freshdex.errors import UsageError
from freshdex.labels import parse_choices
from freshdex.operations.ingest import document_sync, documents, offers
from freshdex.pushes import BATCH_BYTES, MAX_AWAITED, MAX_OFFERS, Offer, Receipt, Sync
from freshdex.results import DocumentList, Pushed
from freshdex.runners import inline
from freshdex.web.context import Name, TheReader, TheRuntime
from freshdex.web.guard import DOCUMENTS, OFFERS
from freshdex.web.schemas import Body, Url, problems


class Taken(Body):
    url: str
    """The document's URL, normalized."""
    source: str
    """The name of the source that took it."""
    state: str | None = None
    """With `wait`: `indexed`, `held`, `failed`, or `pending` if 20 seconds were not enough."""
    detail: str | None = None
    """Why it is held or has failed."""


class Offers(Body):
    documents: list[Offer] = Field(max_length=MAX_OFFERS)


class Receipts(Body):
    documents: list[Receipt]
    """One for each document, in their order."""


class Urls(Body):
    urls: list[str]
    """The documents that the sync did not have."""


class Awaited(Body):
    urls: list[Name] = Field(max_length=MAX_AWAITED)
    """Up to 200 URLs, as receipts give them."""


Source = Annotated[Name, Query(description="The source's name.")]
Chosen = Annotated[Name | None, Query(description="Needed if several sources take the URL.")]
StartedAt = Annotated[float, Query(allow_inf_nan=False, description="From `POST /v1/syncs`.")]

router = APIRouter()


def _request_body(media_type: str, schema: object) -> dict[str, object]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


@router.put(
    DOCUMENTS,
    summary="Push a document",
    status_code=202,
    response_model_exclude_none=True,
    response_description="The document is in the catalog, and survives any restart.",
    responses={200: {"description": "With `wait`: its outcome.", "model": Taken}}
    | problems(403, 413, 415, 422),
    openapi_extra=_request_body("*/*", {"type": "string", "format": "binary"}),
)
async def put(
    runtime: TheRuntime,
    request: Request,
    response: Response,
    url: Url,
    source: Chosen = None,
    title: Annotated[str | None, Query(description="In place of the one in the content.")] = None,
    version: Annotated[str | None, Query(description="Stored, for the listing and syncs.")] = None,
    label: Annotated[tuple[str, ...], Query(description="`KEY=VALUE`, for filters.")] = (),
    group: Annotated[
        tuple[str, ...],
        Query(
            description="Only these groups see it. Omitted, it keeps its own; `group=` has none."
        ),
    ] = (),
    wait: Annotated[bool, Query(description="Answer once it is indexed, or has failed.")] = False,
) -> Taken:
    """Store the request's body as a document. Without a `Content-Type`, its suffix gives one."""
    offer = Offer(
        url=offers.identity(url),
        version=version or None,
        content_type=request.headers.get("content-type", ""),
        title=title,
        groups=[] if group == ("",) else list(group) or None,
    )
    try:
        offer = Offer(**offer.model_dump() | {"labels": _labels(label)})
        limit = (await run_in_threadpool(documents.source_of, runtime, url, source)).fetch.max_bytes
        body = bytearray()
        async for part in request.stream():
            body += part
            offers.require_room(len(body), limit)
    except Exception:
        await run_in_threadpool(documents.narrow, runtime, offer, source)
        raise
    offer = offer.model_copy(update={"content": bytes(body)})
    pushed = await run_in_threadpool(documents.push, runtime, offer, source)
    taken = Taken(url=pushed.url, source=pushed.source)
    if wait:
        [receipt] = await run_in_threadpool(inline.wait, runtime, pushed.source, [pushed.url])
        taken.state, taken.detail = receipt.state, receipt.detail
        response.status_code = 202 if receipt.state == "pending" else 200
    return taken


def _labels(pairs: tuple[str, ...]) -> dict[str, str]:
    choices = parse_choices(pairs)
    for key, values in choices.items():
        if len(values) > 1:
            raise UsageError(f"A document has one value of the label {key!r}. Give it once.")
    return {key: value for key, (value,) in choices.items()}


@router.get(
    DOCUMENTS,
    name="documents",
    summary="List pushed documents",
    response_description="Those that the token sees, by URL.",
    responses=problems(422),
)
def listing(
    runtime: TheReader,
    source: Source,
    cursor: Annotated[str | None, Query(description="From the answer before.")] = None,
    limit: Annotated[
        int, Query(ge=1, le=documents.MAX_LISTED, description="The most to give.")
    ] = documents.MAX_LISTED,
) -> DocumentList:
    """List a source's pushed documents, with the version and the state of each."""
    return documents.listing(runtime, source, cursor, limit)


@router.delete(
    DOCUMENTS,
    summary="Delete a pushed document",
    status_code=202,
    response_description="The deletion is in the catalog, and survives any restart.",
    responses=problems(403, 404, 422),
)
def delete(runtime: TheRuntime, url: Url) -> Pushed:
    """Remove a pushed document from the collection. Its old citations still resolve."""
    return documents.delete(runtime, url)


@router.post(
    "/v1/syncs",
    summary="Start a sync",
    response_description="Nothing is stored, so a sync may be abandoned at any point.",
    responses=problems(403, 422),
)
def start_sync(runtime: TheRuntime, source: Source) -> Sync:
    """Start to bring a source into line with all the documents that a sender has."""
    return inline.start_sync(runtime, source)


@router.post(
    OFFERS,
    summary="Offer documents in a sync",
    response_description="What is not `wanted` or `failed` is in the catalog.",
    responses=problems(403, 413, 422),
    openapi_extra=_request_body(
        "application/json",
        {
            "type": "object",
            "required": ["documents"],
            "properties": {
                "documents": {
                    "type": "array",
                    "description": "Up to 500 documents.",
                    "items": Offer.model_json_schema(),
                }
            },
        },
    ),
)
async def offer(
    runtime: TheRuntime, request: Request, source: Source, started_at: StartedAt
) -> Receipts:
    """Describe up to 500 documents. Then send those that are `wanted` again, with `content`."""
    sync = await run_in_threadpool(document_sync.start, runtime, source)
    limit, body = 2 * (sync.max_bytes + BATCH_BYTES), bytearray()  # room for base64
    async for part in request.stream():
        body += part
        if len(body) > limit:
            raise HTTPException(413, f"The body is over {limit:,} bytes. Send fewer documents.")
    try:
        given = Offers.model_validate_json(body).documents
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    found = await run_in_threadpool(document_sync.offer, runtime, source, started_at, given)
    return Receipts(documents=found)


@router.post(
    "/v1/syncs/finish",
    summary="Finish a sync",
    response_description="The documents that go to the review.",
    responses=problems(403, 422),
)
def finish_sync(runtime: TheRuntime, source: Source, started_at: StartedAt) -> Urls:
    """Say that every document was offered. The source's other pushed documents are losses."""
    return Urls(urls=document_sync.finish(runtime, source, started_at))


@router.post(
    "/v1/syncs/wait",
    summary="Wait for a sync's documents",
    response_description="Those that took more than 20 seconds are still `pending`.",
    responses=problems(403, 413, 422),
)
def await_sync(
    runtime: TheRuntime, source: Source, started_at: StartedAt, awaited: Awaited
) -> Receipts:
    """Return what became of documents. With no workers, the server indexes them meanwhile."""
    found = inline.wait(runtime, source, awaited.urls, since=started_at)
    return Receipts(documents=found)
