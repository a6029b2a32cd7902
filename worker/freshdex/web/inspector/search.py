"""The inspector's search box, which also takes a page's URL or a chunk's id."""

import re
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from freshdex.errors import UsageError
from freshdex.operations.read import history, lookup, page_text
from freshdex.operations.read.explanation import explain
from freshdex.operations.read.line_diff import unified
from freshdex.operations.search.search import search
from freshdex.results import Hit
from freshdex.runtime import Runtime
from freshdex.search_options import MAX_WORDINGS, SearchMode, SearchOptions
from freshdex.web.context import Render, TheCountCache, TheRuntime
from freshdex.web.inspector.diffs import lines_of
from freshdex.web.inspector.live_links import LiveLinks, pdf_page
from freshdex.web.inspector.passages import chunk_link, marking, typeset
from freshdex.web.rendering import link

router = APIRouter()

_HITS_SHOWN = 20
_NO_OPTIONS = ("q", "words", "standby")
_CHUNK_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)


@router.get("/search")
def find(
    count_cache: TheCountCache,
    request: Request,
    render: Render,
    q: str = "",
    words: bool = False,
    standby: bool = False,
) -> Response:
    """Search, or go to the page or chunk that `q` names. With `words`, always search."""
    q, filled_options = q.strip(), _filled_options(request)
    # The form sends an empty `as_group`, which elsewhere stands for no group.
    runtime: Runtime = request.state.runtime.as_member_of(filled_options.get("as_group"))
    pasted = "" if words else q.strip("\"'<>`")
    if _CHUNK_ID.fullmatch(pasted):
        return RedirectResponse(link("/chunk", id=pasted), 303)
    hits, fault = None, ""
    try:
        if isinstance(place := lookup.locate(runtime, pasted), str):
            return RedirectResponse(link("/page", url=place), 303)
        if place:
            return render("absent.html", 404, absent=place, q=q)
        given = {name: each[0] if len(each) == 1 else each for name, each in filled_options.items()}
        options = SearchOptions.of(**{"k": None if "budget" in given else _HITS_SHOWN, **given})
        hits = search(runtime, q, options, standby=standby, record=False) if q else None
    except UsageError as error:
        fault = str(error)
    rewrites = [] if hits is None else hits.rewrites
    return render(
        "search.html",
        400 if fault else 200,
        q=q,
        asked=filled_options | ({"standby": ["true"]} if standby else {}),
        hits=hits,
        rewrites=rewrites,
        fault=fault,
        modes=list(SearchMode),
        choices=count_cache.choices(runtime),
        can_rerank=runtime.settings.rerank.model is not None,
        can_rewrite=runtime.settings.chat.url is not None,
        has_standby=len(runtime.generations()) > 1,
        most_wordings=MAX_WORDINGS,
        usual_hits=_HITS_SHOWN,
        marked=marking(" ".join([q, *filled_options.get("also", ()), *rewrites])),
        typeset=typeset,
        chunk_link=chunk_link,
        pdf_page=pdf_page,
        live_links=_live_links(runtime, hits or ()),
    )


@router.get("/chunk")
def chunk(
    runtime: TheRuntime, render: Render, chunk_id: Annotated[str, Query(alias="id")]
) -> Response:
    cited = history.cite(runtime, chunk_id)
    if cited.current:
        return RedirectResponse(chunk_link(cited.metadata), 303)
    now = history.replacement_of(runtime, cited)
    return render(
        "replaced.html",
        page_info=explain(runtime, cited.metadata["url"]),
        cited=cited,
        now=now,
        lines=lines_of(unified(cited.text, now.text)) if now else [],
        typeset=typeset,
        chunk_link=chunk_link,
    )


def _live_links(runtime: Runtime, hits: Sequence[Hit]) -> dict[str, str]:
    """Return each hit's link to its passage, by its id. A file with no web address has none."""
    linked = [hit for hit in hits if hit.url.startswith("http")]
    pages = {key: LiveLinks(text) for key, text in page_text.texts_of(runtime, linked).items()}
    return {h.id: pages[h.metadata["content_hash"]].to(h.text, h.metadata) for h in linked}


def _filled_options(request: Request) -> dict[str, list[str]]:
    """Return the search options in the query string, without the form's empty fields."""
    given = request.query_params
    filled = {name: [*filter(None, given.getlist(name))] for name in given}
    return {name: each for name, each in filled.items() if each and name not in _NO_OPTIONS}
