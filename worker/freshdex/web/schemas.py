"""What the API's routes share in the OpenAPI document: the base of bodies, and the errors."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, ConfigDict

Url = Annotated[str, Query(description="Any alias of it will do.")]


class Body(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, extra="allow")


_MEANINGS = {
    400: "The request makes no sense as it stands.",
    401: "The token is missing, or is none of the server's.",
    403: "The token does not allow it, or no source approves a URL. Nothing was taken.",
    404: "The catalog has no such thing.",
    413: "The body is over 1 MiB, or a document over its source's `fetch.max_bytes`.",
    415: "The document is of a type that cannot be read.",
    422: "A parameter or the body has the wrong shape.",
    503: "The catalog, the index or the model is away. The call is safe to repeat.",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Describe the errors that a route answers with."""
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}
