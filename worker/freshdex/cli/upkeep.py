"""The commands that maintain the data, from `forget` and `rollback` to `reindex` and `prune`."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from freshdex.cli import runs
from freshdex.cli.common import ConfigOption, JsonFlag, SourceOption, open_or_empty, open_runtime
from freshdex.cli.output import counted, emit, emit_json, remark, say
from freshdex.errors import UsageError
from freshdex.settings.chunk import Strategy

if TYPE_CHECKING:
    from freshdex.runtime import Runtime

Purge = Annotated[
    bool, typer.Option("--purge", help="Also erase stored captures, text and vectors.")
]
_URLS_SHOWN = 10
_URLS_IN_JSON = 1000
_NOTHING_CHANGED = "Nothing was changed. `--yes` does it."


def forget(
    urls: Annotated[list[str] | None, typer.Argument(metavar="URL|FILE")] = None,
    prefix: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Every page at and below this. It says which first."),
    ] = None,
    purge: Purge = False,
    yes: Annotated[bool, typer.Option("--yes", help="With `--prefix`, do not ask.")] = False,
    as_json: JsonFlag = False,
    config: ConfigOption = None,
) -> None:
    """Remove pages. Only naming them to `ingest` or `enqueue` brings them back."""
    from freshdex.operations.read import addresses
    from freshdex.operations.runs import start_run
    from freshdex.operations.upkeep import forgetting

    if bool(urls) == bool(prefix):
        raise UsageError("Give either the pages to forget, or --prefix URL.")
    with open_runtime(config) as runtime:
        if prefix:
            _forget_prefix(runtime, prefix, purge=purge, yes=yes, as_json=as_json)
            return
        run_id = start_run(runtime)
        urls = [url for written in urls or () for url in addresses.every_url_of(runtime, written)]
        page_ids = forgetting.forget(runtime, run_id, urls)
        runs.finish_removal(runtime, run_id, page_ids, purge=purge, as_json=as_json)


def _forget_prefix(
    runtime: "Runtime", prefix: str, *, purge: bool, yes: bool, as_json: bool
) -> None:
    from freshdex.operations.runs import start_run
    from freshdex.operations.upkeep import forgetting

    plan = forgetting.plan_for_prefix(runtime, prefix)
    live, others = plan.live_urls, len(plan.page_ids) - len(plan.live_urls)
    summary: dict[str, Any] = {"prefix": plan.prefix, "live": len(live), "others": others}
    summary["urls"] = live[:_URLS_IN_JSON]
    if not as_json:
        _show_urls("forget", live)
        counts = counted({"in the collection": len(live), "not in it": others})
        say(f"Pages to {'forget and erase' if purge else 'forget'}: {counts}.", "bold")
        say("New pages under the prefix will be indexed, unless their source's `exclude` has them.")
    if not _agreed("Forget them?", yes=yes, as_json=as_json):
        emit({**summary, "forgotten": False}, _NOTHING_CHANGED, as_json=as_json)
        return
    run_id = start_run(runtime)
    forgetting.forget_planned(runtime, run_id, plan)
    runs.finish_removal(
        runtime, run_id, plan.page_ids, purge=purge, as_json=as_json, **summary, forgotten=True
    )


def _agreed(question: str, *, yes: bool, as_json: bool) -> bool:
    return yes or (sys.stdin.isatty() and not as_json and typer.confirm(question, err=True))


def _show_urls(kind: str, urls: Sequence[str]) -> None:
    for url in urls[:_URLS_SHOWN]:
        say(f"{kind}: {url}")
    if len(urls) > _URLS_SHOWN:
        say(f"{kind}: {len(urls) - _URLS_SHOWN:,} more")


def retry(
    source: SourceOption = None,
    reason: Annotated[str | None, typer.Option(help="Only pages with this reason.")] = None,
    as_json: JsonFlag = False,
    config: ConfigOption = None,
) -> None:
    """Check now the pages whose last check failed or was rejected."""
    from freshdex.operations.ingest import installation, syncing
    from freshdex.reasons import Reason

    if reason and reason not in list(Reason):
        raise UsageError(f"{reason!r} is not a reason. `freshdex status` lists those in use.")
    with open_runtime(config) as runtime:
        runtime.serving()
        installation.prepare(runtime)
        run_id = syncing.retry(runtime, source, Reason(reason) if reason else None)
        runs.finish_here(runtime, run_id, "Retrying", fetch=True)
        runs.conclude(runtime, run_id, as_json=as_json)


def verify(
    repair: Annotated[bool, typer.Option("--repair", help="Mend what is found.")] = False,
    as_json: JsonFlag = False,
    config: ConfigOption = None,
) -> None:
    """Compare Qdrant with the catalog. Exit status 1 if a fault remains."""
    from freshdex.operations.status import reports
    from freshdex.operations.upkeep import reconcile
    from freshdex.operations.upkeep import verify as checking

    with open_runtime(config) as runtime:
        serving = runtime.serving()
        made = repair or reports.made_collection(runtime)
        found = left = checking.verify(runtime, serving) if made else checking.Findings()
        if repair:
            finish = partial(runs.finish_here, runtime, description="Repairing", fetch=False)
            reconcile.repair_all(runtime, finish)
            left = checking.verify(runtime, serving)
    faults = {fault: found.faults[fault] for fault in checking.FAULTS}
    clean = not left.faults.total()
    if as_json:
        emit_json({"clean": clean, "points": left.points, **faults, "examples": found.examples})
    else:
        for example in found.examples:
            say(" ".join(filter(None, example.values())), "yellow")
        say(f"Points: {left.points:,}. Faults found: {counted(faults)}.", "bold")
        if found.faults.total():
            advice = f"Left: {counted(left.faults)}." if repair else "`--repair` mends them."
            say("All are mended." if clean else advice)
    raise typer.Exit(0 if clean else 1)


def reindex(
    model: Annotated[str | None, typer.Option(help="In place of `embed.model`.")] = None,
    strategy: Annotated[Strategy | None, typer.Option(help="In place of `chunk.strategy`.")] = None,
    promote: Annotated[bool, typer.Option(help="Switch readers over once it is built.")] = True,
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Serve the previous one again.")
    ] = False,
    drop: Annotated[bool, typer.Option("--drop", help="Delete all but the serving one.")] = False,
    as_json: JsonFlag = False,
    config: ConfigOption = None,
) -> None:
    """Rebuild from stored captures with today's settings, while the old collection serves."""
    from freshdex.operations.runs import start_run
    from freshdex.operations.upkeep import reindex as rebuilding

    builds = bool(model or strategy or not promote)
    if [rollback, drop, builds].count(True) > 1:
        raise UsageError("--rollback and --drop each go alone.")
    with open_runtime(config, embed={"model": model}, chunk={"strategy": strategy}) as runtime:
        runtime.serving()
        run_id = start_run(runtime)
        finish = partial(runs.finish_here, runtime, run_id, "Rebuilding", fetch=False)
        if rollback:
            rebuilding.roll_back(runtime, run_id, finish)
        elif drop:
            rebuilding.drop_all_but_serving(runtime)
        else:
            rebuilding.rebuild(runtime, run_id, finish, then_promote=promote)
        now = [generation.summary() for generation in runtime.generations().values()]
        failed = 0
        if as_json or not (rollback or drop):
            failed = runs.print_report(runtime, run_id, as_json=as_json, generations=now)
    if not as_json:
        _show_generations(now)
    if model or strategy:
        remark("Put the same in your settings, which `ingest` and `enqueue` follow.", "yellow")
    raise typer.Exit(1 if failed else 0)


def prune(
    capture_days: Annotated[
        float, typer.Option(min=0, help="Keep replaced captures this long.")
    ] = 90,
    vector_days: Annotated[float, typer.Option(min=0, help="Keep unused vectors this long.")] = 30,
    version_days: Annotated[
        float | None,
        typer.Option(min=0, help="Keep replaced versions, for `cite`. Unset: for ever."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Delete without asking.")] = False,
    as_json: JsonFlag = False,
    config: ConfigOption = None,
) -> None:
    """Delete history that is past its retention. It says what it would delete first."""
    from freshdex.operations.upkeep import forgetting

    def confirm(counts: dict[str, int]) -> bool:
        if not as_json:
            say(f"To delete: {counted(counts)}.")
        asks = any(counts.values()) and sys.stdin.isatty() and not as_json
        return yes or (asks and typer.confirm("Delete them?", err=True))

    with open_or_empty(config) as runtime:
        counts, deleted = forgetting.prune(
            runtime,
            capture_days=capture_days,
            version_days=version_days,
            vector_days=vector_days,
            confirm=confirm,
        )
    if as_json:
        emit_json({**counts, "deleted": deleted})
    elif any(counts.values()):
        say("Deleted." if deleted else "Nothing was deleted. `--yes` does it.")


def _show_generations(generations: list[dict[str, str]]) -> None:
    advice = {
        "standby": "It follows edits, for `reindex --rollback`, until `reindex --drop`.",
        "building": "It follows edits. `search --standby` tries it; `reindex` again promotes it.",
    }
    for each in generations:
        say(f"{each['role'].title()}: {each['collection']} ({each['model']})")
        if each["role"] in advice:
            say(f"  {advice[each['role']]}", "dim")


def rollback(
    source: Annotated[str, typer.Option(metavar="NAME", help="The source to put back.")],
    to: Annotated[
        str, typer.Option(metavar="TIME", help="An RFC 3339 time, or an age such as `2h`.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Roll back without asking.")] = False,
    as_json: JsonFlag = False,
    config: ConfigOption = None,
) -> None:
    """Publish a source's pages as they were, and pause it. It says what would change first."""
    from freshdex.operations.runs import start_run
    from freshdex.operations.upkeep import reconcile
    from freshdex.operations.upkeep import rollback as rolling
    from freshdex.times import rfc3339

    with open_runtime(config) as runtime:
        runtime.serving()
        then = rolling.past_moment(runtime, to)
        changes = {str(kind): urls for kind, urls in rolling.preview(runtime, source, then).items()}
        plan: dict[str, Any] = {
            "to": rfc3339(then),
            "changes": {kind: len(urls) for kind, urls in changes.items()},
            "urls": {kind: urls[:_URLS_IN_JSON] for kind, urls in changes.items()},
        }
        if not as_json:
            _show_rollback(source, rfc3339(then), changes)
        if not _agreed("Roll back, and pause the source?", yes=yes, as_json=as_json):
            emit({**plan, "rolled_back": False}, _NOTHING_CHANGED, as_json=as_json)
            return
        run_id = start_run(runtime)
        rolling.roll_back(runtime, run_id, source, then)
        runs.finish_here(runtime, run_id, "Rolling back", fetch=False)
        reconcile.mark_progress(runtime)
        failed = runs.print_report(runtime, run_id, as_json=as_json, **plan, rolled_back=True)
    if not as_json:
        say(f"It is paused. Once the site is right: freshdex sources resume {shlex.quote(source)}")
    if failed or changes[rolling.Change.PRUNED]:
        raise typer.Exit(1)


def _show_rollback(source: str, then: str, changes: Mapping[str, Sequence[str]]) -> None:
    for kind, urls in changes.items():
        _show_urls(kind, urls)
    if changes["pruned"]:
        say(
            "What the pruned pages said then is no longer kept, so they stay as they are.", "yellow"
        )
    counts = {f"to {kind}": len(urls) for kind, urls in changes.items() if kind != "pruned"}
    say(f"Pages of {source}, to be as at {then}: {counted(counts)}.", "bold")
