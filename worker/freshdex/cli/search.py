"""Reading the collection: `search` and `export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from freshdex.cli.common import (
    ConfigOption,
    JsonFlag,
    SourceOption,
    emit_json,
    open_runtime,
    say,
)
from freshdex.errors import UsageError
from freshdex.index.protocol import Filters, SearchMode
from freshdex.labels import parse_labels

_LINES_SHOWN = 8


def search(
    words: Annotated[list[str] | None, typer.Argument(metavar="QUERY")] = None,
    k: Annotated[int, typer.Option("-k", min=1, max=1000, help="How many hits.")] = 5,
    mode: Annotated[
        SearchMode, typer.Option(help="By meaning, by words, or both.")
    ] = SearchMode.HYBRID,
    source: SourceOption = None,
    language: Annotated[str | None, typer.Option(help="Only pages in this language.")] = None,
    labels: Annotated[
        list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Only with this label.")
    ] = None,
    parents: Annotated[
        bool, typer.Option("--parents", help="Each hit's whole section, once.")
    ] = False,
    questions: Annotated[
        Path | None, typer.Option(help="Search for every question in a file; prints JSON lines.")
    ] = None,
    as_json: JsonFlag = False,
    config: ConfigOption = None,
) -> None:
    """Search the collection."""
    from freshdex.operations.search import search as find

    if bool(words) == bool(questions):
        raise UsageError("Give either a query or --questions FILE.")
    query = " ".join(words or ())
    filters = Filters(source, language, parse_labels(labels))
    with open_runtime(config) as runtime:

        def hits(text: str) -> list[dict[str, Any]]:
            return find(runtime, text, k, mode=mode, filters=filters, parents=parents)

        if questions:
            from freshdex.evaluate.questions import read_questions

            for question in read_questions(questions):
                emit_json({"id": question.id, "hits": hits(question.question)})
        elif as_json:
            emit_json({"hits": hits(query)})
        else:
            _show(hits(query))


def export(as_json: JsonFlag = False, config: ConfigOption = None) -> None:
    """Print every point, read back from Qdrant, as a line of JSON."""
    from freshdex.operations.search import export as every_point

    with open_runtime(config) as runtime:
        for point in every_point(runtime):
            emit_json(point)


def _show(hits: list[dict[str, Any]]) -> None:
    if not hits:
        say("Nothing was found.")
    for rank, hit in enumerate(hits, 1):
        metadata = hit["metadata"]
        place = " › ".join(metadata["heading_path"]) or metadata.get("title", "Untitled")
        anchor = f"#{metadata['anchor']}" if "anchor" in metadata else ""
        say(f"{rank}. {place}", "bold")
        say(f"   {hit['url']}{anchor}", "cyan")
        lines = [line for line in hit["text"].splitlines() if line.strip()]
        for line in lines[:_LINES_SHOWN] + ["…"] * (len(lines) > _LINES_SHOWN):
            say(f"   {line}")
        say(f"   score {hit['score']:.3f}, id {hit['id']}\n", "dim")
