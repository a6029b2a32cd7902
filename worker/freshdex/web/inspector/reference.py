"""The OpenAPI document as a page."""

from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response
from markupsafe import Markup

from freshdex.web.rendering import render

router = APIRouter()


@router.get("/docs")
def reference(request: Request) -> Response:
    return render("reference.html", api=request.app.openapi(), type_of=_type_of)


def _type_of(schema: Mapping[str, Any]) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return Markup(" or ").join(map(_type_of, schema["anyOf"]))
    if "items" in schema:
        return Markup("list of ") + _type_of(schema["items"])
    return Markup.escape(schema.get("type", "any"))
