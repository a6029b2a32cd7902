"""The dependencies of routes: the caller's runtime, the cached counts and a renderer."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import Depends, Query, Request, Response
from pydantic import AfterValidator

from freshdex.operations.admin.abilities import Abilities
from freshdex.printable import printable
from freshdex.runtime import Runtime
from freshdex.search_options import AS_GROUP
from freshdex.web.count_cache import CountCache
from freshdex.web.rendering import render


def runtime_of(request: Request) -> Runtime:
    """Return the runtime of a request's token, narrowed by any `as_group` in its address."""
    runtime: Runtime = request.state.runtime
    return runtime.as_member_of(request.query_params.getlist("as_group") or None)


async def _runtime(request: Request) -> Runtime:
    return runtime_of(request)


async def _reader(
    request: Request, as_group: Annotated[tuple[str, ...], Query(description=AS_GROUP)] = ()
) -> Runtime:
    """Return the same runtime, and declare `as_group` as a parameter of the route."""
    return runtime_of(request)


async def _count_cache(request: Request) -> CountCache:
    count_cache: CountCache = request.app.state.count_cache
    return count_cache


async def _render(request: Request) -> Callable[..., Response]:
    """Return a renderer that hides what the caller may not do. The operations enforce it."""
    runtime = runtime_of(request)
    can = Abilities(runtime)
    return partial(render, access=runtime.access, can=can, may_add=can.add())


TheRuntime = Annotated[Runtime, Depends(_runtime)]
TheReader = Annotated[Runtime, Depends(_reader)]
TheCountCache = Annotated[CountCache, Depends(_count_cache)]
Render = Annotated[Callable[..., Response], Depends(_render)]
Key = Annotated[int, Query(ge=0, lt=2**63)]  # of a row, to page by
Revision = Annotated[int | None, Query(ge=1)]
Name = Annotated[str, AfterValidator(printable)]  # PostgreSQL takes no NUL
