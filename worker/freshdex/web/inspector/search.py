"""The search box. It also takes what an operator has to hand: a page's URL, or a chunk's id."""

from contextlib import suppress
from dataclasses import asdict

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from freshdex.errors import NotFound, UsageError
from freshdex.index.protocol import SearchMode
from freshdex.operations import history
from freshdex.operations.search import search
from freshdex.operations.search_options import SearchOptions
from freshdex.runtime import Runtime
from freshdex.web.context import TheRuntime
from freshdex.web.inspector.passages import chunk_link, live_link
from freshdex.web.inspector.typeset import marking, typeset
from freshdex.web.rendering import link, render

router = APIRouter()

_HITS_SHOWN = 20


@router.get("/search")
def find(runtime: TheRuntime, request: Request, q: str = "") -> Response:
    if place := _place_of(runtime, q := q.strip()):
        return RedirectResponse(place, 303)
    asked = _asked(request)
    options = SearchOptions.of(**{"k": _HITS_SHOWN, **asked})
    marked = marking(q)
    hits = [
        asdict(hit)
        | {
            "inside": chunk_link(hit.metadata),
            "live": live_link(hit.text, hit.metadata),
            "typeset": typeset(hit.text, marked),
        }
        for hit in (search(runtime, q, options) if q else ())
    ]
    kept = [
        (name, v) for name, v in request.query_params.multi_items() if name not in ("q", "mode")
    ]
    return render(
        "search.html", q=q, mode=options.mode, modes=list(SearchMode), kept=kept, hits=hits
    )


def _asked(request: Request) -> dict[str, str | list[str]]:
    """A form sends its empty fields too."""
    given = request.query_params
    filled = {name: [*filter(None, given.getlist(name))] for name in given if name != "q"}
    return {name: each[0] if len(each) == 1 else each for name, each in filled.items() if each}


def _place_of(runtime: Runtime, text: str) -> str | None:
    with suppress(UsageError, NotFound):
        return chunk_link(history.cite(runtime, text).metadata)
    with suppress(UsageError, NotFound), runtime.catalog.read() as tx:
        return link("/page", url=history.page_at(tx, text).url)
    return None
