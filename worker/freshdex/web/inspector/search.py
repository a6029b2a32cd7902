"""The search box. It also takes what an operator has to hand: a page's URL, or a chunk's id."""

from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from freshdex.errors import UsageError
from freshdex.index.protocol import Filters, SearchMode
from freshdex.operations import history
from freshdex.operations.search import search
from freshdex.runtime import Runtime
from freshdex.web.context import TheRuntime
from freshdex.web.inspector.passages import chunk_link, live_link
from freshdex.web.inspector.typeset import marking, typeset
from freshdex.web.rendering import link, render

router = APIRouter()

_HITS_SHOWN = 20


@router.get("/search")
def find(
    runtime: TheRuntime, q: str = "", mode: SearchMode = SearchMode.HYBRID, source: str = ""
) -> Response:
    if place := _place_of(runtime, q := q.strip()):
        return RedirectResponse(place, 303)
    hits = []
    if q and runtime.generations():
        hits = search(runtime, q, _HITS_SHOWN, mode=mode, filters=Filters(source or None))
        marked = marking(q)
        for hit in hits:
            hit["inside"] = chunk_link(hit["metadata"])
            hit["live"] = live_link(hit["text"], hit["metadata"])
            hit["typeset"] = typeset(hit["text"], marked)
    return render("search.html", q=q, mode=mode, modes=list(SearchMode), source=source, hits=hits)


def _place_of(runtime: Runtime, text: str) -> str | None:
    with suppress(UsageError, history.NotFound):
        return chunk_link(history.cite(runtime, text)["metadata"])
    with suppress(UsageError, history.NotFound), runtime.catalog.read() as tx:
        return link("/page", url=history.page_at(tx, text).url)
    return None
