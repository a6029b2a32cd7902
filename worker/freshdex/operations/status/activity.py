"""Report the actions taken in the inspector, and the progress of unfinished runs."""

from dataclasses import dataclass

from freshdex.access import TokenRole
from freshdex.catalog.admin import actions, telemetry
from freshdex.catalog.admin.actions import Action
from freshdex.catalog.admin.visibility import hides_anything
from freshdex.catalog.pages import runs
from freshdex.errors import NotFound
from freshdex.operations.status.report_types import RunReport
from freshdex.operations.status.reports import run_report
from freshdex.runtime import Runtime

_RUNS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Progress:
    started_at: float
    done: int
    total: int  # which grows while pages are being discovered


@dataclass(frozen=True, slots=True)
class Result:
    action: Action
    finished: bool
    # A run can reach into any source, so a limited caller has neither of these.
    progress: Progress | None = None
    report: RunReport | None = None


def latest_actions(
    runtime: Runtime, limit: int, source: str | None = None, before: int = 0
) -> list[Action]:
    """Return the latest actions, newest first. Only an admin may, since they name tokens."""
    runtime.access.require(TokenRole.ADMIN)
    with runtime.catalog.read() as tx:
        return actions.latest(tx, limit, source=source, before=before)


def result_of(runtime: Runtime, action_id: int) -> Result:
    runtime.access.require(TokenRole.ADMIN)
    with runtime.catalog.read() as tx:
        if (action := actions.get(tx, action_id)) is None:
            raise NotFound(f"No action has the number {action_id}.")
        finished = action.run_id is None or not runs.unfinished(tx, action.run_id)
        if action.run_id is None or hides_anything(tx):
            return Result(action, finished)
        progress = Progress(action.at, *runs.progress(tx, action.run_id))
        return Result(action, finished, progress, run_report(tx, action.run_id))


def under_way(runtime: Runtime) -> list[Progress]:
    """Return the progress of unfinished runs, including those that commands started."""
    with runtime.catalog.read() as tx:
        unfinished = {} if hides_anything(tx) else runs.all_unfinished(tx, _RUNS_SHOWN)
        return [Progress(at, *runs.progress(tx, run_id)) for run_id, at in unfinished.items()]


def has_runner(runtime: Runtime) -> bool:
    """Return whether a watcher, or a worker and a scheduler, are running to take up work."""
    with runtime.catalog.read() as tx:
        roles = {process.role for process in telemetry.alive(tx)}
    return "watcher" in roles or {"worker", "scheduler"} <= roles
