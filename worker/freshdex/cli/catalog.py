"""`freshdex catalog`: copy and reopen."""

from typing import Annotated

import typer

from freshdex.cli.common import ConfigOption, JsonFlag, open_runtime, read_settings
from freshdex.cli.output import emit, progress_bar
from freshdex.cli.usage import Command, Group

app = typer.Typer(cls=Group, help="Move the catalog to another database.", no_args_is_help=True)


@app.command(cls=Command)
def copy(
    url: Annotated[str, typer.Argument(metavar="URL")],
    as_json: JsonFlag = False,
    config: ConfigOption = None,
) -> None:
    """Copy the whole catalog into an empty SQLite or PostgreSQL database.

    The original then takes no more writes. Give a password in PGPASSWORD, which `ps` does not show.
    """
    from freshdex.operations.upkeep.copying import copy_catalog

    settings = read_settings(config)
    with progress_bar("Copying") as update:
        copied = copy_catalog(settings, url, update)
    told = (
        f"Copied {copied['rows']:,} rows to {copied['to']}. Set FRESHDEX_DATABASE_URL to it for "
        f"every process.\nThe original, {copied['from']}, takes no more writes. Delete it once "
        "the copy is in use, since no purge will reach it."
    )
    emit(copied, told, as_json=as_json)


@app.command(cls=Command)
def reopen(as_json: JsonFlag = False, config: ConfigOption = None) -> None:
    """Let a catalog that was copied take writes again. Stop using the copy first."""
    from freshdex.operations.upkeep.copying import reopen_catalog

    with open_runtime(config) as runtime:
        reopened = reopen_catalog(runtime)
    told = "The catalog takes writes again." if reopened else "The catalog takes writes already."
    emit({"reopened": reopened}, told, as_json=as_json)
