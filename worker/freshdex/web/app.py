"""The application: its routes, and how errors become statuses."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from freshdex import __version__
from freshdex.errors import FreshdexError, OutageError, PageError, UsageError
from freshdex.operations.history import NotFound
from freshdex.operations.intake import NotApproved
from freshdex.printable import printable
from freshdex.runtime import Runtime
from freshdex.web import api, inspector
from freshdex.web.census import CensusTaker
from freshdex.web.guard import Guard, token_of
from freshdex.web.rendering import render

_RETRY = {"Retry-After": "5"}
_FAULTS_NAMED = 3


def create_app(runtime: Runtime) -> FastAPI:
    app = FastAPI(
        title="Freshdex",
        version=__version__,
        description="Say that pages changed, search the collection, and trace any passage.",
        # FastAPI's own pages load scripts from a CDN; the inspector has one that needs none.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.runtime = runtime
    app.state.census_taker = CensusTaker(runtime)
    app.include_router(api.router)
    app.include_router(api.open_router)
    app.include_router(inspector.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("freshdex.web", "static")]))
    app.add_middleware(Guard, token=token_of(runtime.settings))
    for kind in (FreshdexError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return _problem(request, error.status_code, error.detail, error.headers)
        case RequestValidationError(body=bytes()):
            return _problem(request, 422, "Send JSON, with `Content-Type: application/json`.")
        case RequestValidationError():
            # Without the input itself, which FastAPI would repeat, passwords and all.
            faults = (
                f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."
                for fault in error.errors()[:_FAULTS_NAMED]
            )
            return _problem(request, 422, " ".join(faults))
        case UsageError():
            return _problem(request, 400, str(error))
        case NotApproved():
            return _problem(request, 403, str(error))
        case NotFound():
            return _problem(request, 404, str(error))
        case OutageError():
            return _problem(request, 503, str(error), _RETRY)
        case PageError():  # from a model that gave no usable vector
            return _problem(request, 503, f"{error} {error.reason.remedy}", _RETRY)
    raise error


def _problem(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    detail = printable(detail)
    response: Response = JSONResponse({"detail": detail}, status)
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1/"):
        response = render("problem.html", status, phrase=HTTPStatus(status).phrase, detail=detail)
    response.headers.update(headers or {})
    return response
