"""What cleaning leaves out of a page's last capture, under its source's settings."""

from contextlib import suppress

from fastapi import APIRouter, Response

from freshdex.catalog import generations
from freshdex.clean.omissions import Omission, omissions
from freshdex.errors import NotFound, PageError
from freshdex.operations import history
from freshdex.web.context import TheRuntime
from freshdex.web.rendering import render

router = APIRouter()

_ROWS_SHOWN = 200


@router.get("/omitted")
def omitted(runtime: TheRuntime, url: str) -> Response:
    story = history.explain(runtime, url)
    found: list[Omission] | None = None
    with runtime.catalog.read() as tx:
        page = history.page_at(tx, url)
        recipe = generations.recipes_of(tx, page.source_id)[0]
    with suppress(NotFound, PageError):
        body, content_type = history.raw_capture(runtime, url)  # for admins alone
        found = omissions(body, content_type, page.url, recipe.clean)
    return render("omitted.html", story=story, omissions=found, most=_ROWS_SHOWN)
