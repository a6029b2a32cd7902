"""Seeing a run through, and reporting on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import typer

from freshdex.cli.common import counted, emit_json, say
from freshdex.cli.progress import progress_bar

if TYPE_CHECKING:
    from freshdex.runtime import Runtime

_PROBLEMS_SHOWN = 10


def start_run(runtime: Runtime) -> int:
    from freshdex.catalog import runs

    with runtime.catalog.write() as tx:
        return runs.start(tx)


def finish_here(runtime: Runtime, run_id: int, description: str, *, fetch: bool) -> None:
    from freshdex.runners.embedded import EmbeddedRunner

    with progress_bar(description) as update:
        EmbeddedRunner(runtime, fetch=fetch).finish(run_id, update)


def conclude(runtime: Runtime, run_id: int, *, as_json: bool, **extra: Any) -> None:
    """Print the run's report, and exit with status 1 if a page failed."""
    if print_report(runtime, run_id, as_json=as_json, **extra):
        raise typer.Exit(1)


def print_report(runtime: Runtime, run_id: int, *, as_json: bool, **extra: Any) -> int:
    """Returns how many pages failed."""
    from freshdex.operations.reports import close_run

    report = close_run(runtime, run_id) | extra
    if as_json:
        emit_json(report)
    else:
        _describe(report)
    return int(report["pages"]["failed"])


def _describe(report: dict[str, Any]) -> None:
    problems = [problem for problem in report["problems"] if not problem["held"]]
    explained = set()
    for problem in problems[:_PROBLEMS_SHOWN]:
        reason = problem["reason"]
        colour = "red" if problem["outcome"] == "failed" else "yellow"
        say(f"{problem['outcome']}: {problem['url']}", colour)
        if reason is None:
            say("  It was not finished, and is still due. The log says why.")
            continue
        say(f"  {reason}: {problem['detail']}")
        if reason not in explained:
            say(f"  {reason.remedy}", "dim")
            explained.add(reason)
    if len(problems) > _PROBLEMS_SHOWN:
        say("There are more; `freshdex status` counts them by reason.")
    if len(problems) < len(report["problems"]):
        say(
            "The site may be at fault, so pages keep their text. `freshdex status` says why.",
            "yellow",
        )
        say("  If the change is meant, run `freshdex sources release NAME`.", "dim")
    for skip in report["skipped"]:
        links = "link" if skip["count"] == 1 else "links"
        say(f"skipped {skip['count']:,} {links}: {skip['reason']}, such as {skip['example']}")
    say(f"Pages: {counted(report['pages'])}.", "bold")
    say(f"Chunks: {counted(report['chunks'])}. Tokens embedded: {report['tokens_embedded']:,}.")
