"""What routes are handed: the runtime as their caller has it, and the census."""

from typing import Annotated

from fastapi import Depends, Request

from freshdex.runtime import Runtime
from freshdex.web.census import CensusTaker


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.state.runtime
    return runtime


async def _census_taker(request: Request) -> CensusTaker:
    taker: CensusTaker = request.app.state.census_taker
    return taker


TheRuntime = Annotated[Runtime, Depends(_runtime)]
TheCensusTaker = Annotated[CensusTaker, Depends(_census_taker)]
