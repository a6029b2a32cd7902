"""The three steps (fetch, process, index), and the function by which the runners call them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from freshdex import log
from freshdex.catalog.states import Step
from freshdex.errors import OutageError

if TYPE_CHECKING:  # the processes of the pool import this package, and need no catalog
    from freshdex.runtime import Runtime
    from freshdex.steps.process.pool import Pool


def run_step(
    runtime: Runtime, step: Step, target: int, *, scheduled: bool = True, pool: Pool | None = None
) -> bool:
    """Run one step and return whether it had work. Each is imported only when first needed."""
    runtime.heartbeat.note_activity()
    try:
        if step == Step.FETCH:
            from freshdex.steps.fetch.fetching import fetch

            return fetch(runtime, target, scheduled=scheduled)
        if step == Step.PROCESS:
            from freshdex.steps.process.processing import process

            return process(runtime, target, pool=pool)
        from freshdex.steps.index.indexing import index

        return index(runtime, target)
    except OutageError as error:  # before any claim: the work is simply still due
        runtime.outage = error
        log.warning("paused", step=step, reason=error.reason, detail=error.detail)
        return False
