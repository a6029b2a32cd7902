"""What the routes of the inspector's forms share."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from freshdex.catalog.admin.actions import Action
from freshdex.errors import Forbidden
from freshdex.web.context import Name

Text = Annotated[Name, Form()]
CHANGED = 409  # the status of a page that shows a plan again, since the confirmed one is outdated


async def _require_own_page(request: Request) -> None:
    """Refuse a form without `Origin`. Browsers send it, and the guard refuses foreign ones."""
    if "origin" not in request.headers:
        raise Forbidden("An action must come from the inspector's own form, with its `Origin`.")


def form_router() -> APIRouter:
    return APIRouter(prefix="/act", dependencies=[Depends(_require_own_page)])


def to_result(action: Action) -> Response:
    return RedirectResponse(f"/activity/{action.id}", 303)
