"""The `freshdex` command: its subcommands, and how errors become exit statuses."""

import sys
from collections.abc import Callable
from copy import copy
from typing import Annotated

import typer

from freshdex import __version__
from freshdex.cli import catalog, sources, tokens, webhooks
from freshdex.cli.ask import ask, gaps
from freshdex.cli.chunk import chunk
from freshdex.cli.clean import clean
from freshdex.cli.common import ConfigOption, before_command
from freshdex.cli.evaluate import evaluate, questions
from freshdex.cli.fleet import doctor, health, scheduler, worker
from freshdex.cli.ingest import enqueue, ingest
from freshdex.cli.inspection import changes, cite, diff, explain, status
from freshdex.cli.output import remark, say
from freshdex.cli.search import export, search
from freshdex.cli.serve import mcp, serve
from freshdex.cli.upkeep import forget, prune, reindex, retry, rollback, verify
from freshdex.cli.usage import Command, Group
from freshdex.errors import FreshdexError, UsageError

app = typer.Typer(
    cls=Group,
    help="Keep a Qdrant collection true to a set of approved sources.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Sync": [ingest, enqueue, worker, scheduler, health, doctor],
    "Read": [search, ask, export, status, explain, cite, diff, changes, gaps, serve, mcp],
    "Maintain": [forget, retry, rollback, verify, reindex, prune],
    "Try things out": [clean, chunk, questions],
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__, cls=Command, rich_help_panel=panel)(command)
app.command("eval", cls=Command, rich_help_panel="Try things out")(evaluate)
app.add_typer(catalog.app, name="catalog", rich_help_panel="Maintain")
app.add_typer(sources.app, name="sources", rich_help_panel="Maintain")
app.add_typer(tokens.app, name="tokens", rich_help_panel="Maintain")
app.add_typer(webhooks.app, name="webhooks", rich_help_panel="Maintain")


def _print_version(given: bool) -> None:
    if given:
        say(f"freshdex {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    config: ConfigOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    before_command["config"] = config


def _narrowed(first_word: list[str]) -> typer.Typer:
    """Return an app with only the named command, since Typer builds them all to run one."""
    named = [each for each in app.registered_commands if [each.name] == first_word]
    if not named:
        return app
    narrowed = copy(app)
    narrowed.registered_commands, narrowed.registered_groups = named, []
    return narrowed


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        _narrowed(arguments[:1])(arguments, prog_name="freshdex")
    except SystemExit as done:
        return int(done.code or 0)
    except (FreshdexError, OSError) as error:
        remark(f"Error: {error}", "red")
        return 2 if isinstance(error, UsageError) else 1
    return 0
