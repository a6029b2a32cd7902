"""Write the reference pages from the code: `python -m ops.reference`. A test checks them."""

import ast
import inspect
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from freshdex import ask_options, groups, retrying, search_options
from freshdex.agents import quoting
from freshdex.catalog.admin import queries
from freshdex.chunk import embedded_sentences
from freshdex.chunk import spans as chunking
from freshdex.clean import limits as cleaning
from freshdex.cli import usage
from freshdex.cli.main import app
from freshdex.evaluate import candidates, questions
from freshdex.fetch import robots
from freshdex.generators import data, expansion
from freshdex.generators.jekyll import templates as liquid
from freshdex.lifecycle import faults
from freshdex.operations.ingest import offers
from freshdex.operations.read import change_feed
from freshdex.operations.status import gaps
from freshdex.reasons import Reason, Verdict
from freshdex.runtime import search_log
from freshdex.settings.embed import EnrichSettings
from freshdex.settings.root import Settings, Webhook
from freshdex.settings.section import Section
from freshdex.steps.fetch import redirects
from freshdex.web import api, guard
from freshdex_producers import entries, urls
from freshdex_producers.sources import CRAWL_PAGE_LIMIT, Source

DOCS = Path(__file__).parents[1] / "docs"
_NOTICE = "<!-- Written by `python -m ops.reference`. Change the code, and run that. -->"
_MIB = 2**20

_SETTINGS = """\
# Settings

A flag beats a variable, which beats `freshdex.toml` (or the file in `--config`), which beats the
default. A key's variable is `FRESHDEX_` and its name in capitals, with `__` after its table:
`FRESHDEX_FETCH__MAX_PER_HOST`. In a variable, write a list as JSON. An unknown key is an error, and
an unknown variable is a warning. [`config/freshdex.toml`](../config/freshdex.toml) is an example.

## What is stored

The catalog stores `collection`, `embed`, and each source's `fetch`, `clean` and `chunk`
settings, and workers follow those. Run `ingest` or `enqueue` after a change. A stored key
changes only when a run says so:

| A run | The stored key |
|---|---|
| gives a value, in its file, a variable or a flag | takes that value |
| has the file that gave the key, and the key is no longer in it | goes back to its default |
| sets a variable to `null`, as in `FRESHDEX_FETCH__PROXY=null` | goes back to its default |
| does not mention the key, and has no file or another one | stays |

A source in `[[sources]]` is stored only by a run with its file, or by `reindex`. A new source
starts from the global keys that earlier runs gave, except `fetch.headers_env`. A new
`embed.url`, `embed.enrich.url` or `fetch.proxy` does not inherit the old address's credential.
Another model keeps only `embed.device` and `embed.enrich`."""

_COMMANDS = """\
# Commands

Results go to standard output, and progress and logs to standard error. Every command takes
`--config FILE`, and those marked *JSON* take `--json`, after which standard output holds nothing
else. A flag beats [the setting](settings.md) of the same meaning. Only `ingest`, `enqueue`,
`worker`, `scheduler`, `serve` and `tokens create` make a data folder.

| Exit status | Meaning |
|---|---|
| 0 | Done. A rejected page is reported, and is no failure |
| 1 | A page failed, a line of a URL list was bad, or a check found a fault |
| 2 | Bad usage or settings |
| 130 | Interrupted. The same command carries on |"""

_REASONS = """\
# States and reasons

A page is `new`, `indexed`, `rejected`, `failed` or `removed`. While a good version is live it stays
`indexed`, with the last attempt's reason beside it. A reason has the same code in logs, metrics and
JSON. `freshdex explain URL` adds the evidence."""

_VERDICTS = {
    Verdict.REJECTED: ("Rejected", "Freshdex chose not to index the page. It is no failure."),
    Verdict.FAILED: ("Failed", "The page waits for its next check, which comes later each time."),
    Verdict.TRANSIENT: ("Tried again", "The page is tried a few times, and then has failed."),
    Verdict.REMOVED: ("Removed", "Only these take a page out of the collection."),
    Verdict.OUTAGE: ("Outages", "Work waits, and no page uses up an attempt."),
}


def pages() -> dict[Path, str]:
    parts = {
        "settings": _settings(),
        "commands": _commands(),
        "reasons": _reasons(),
        "limits": _limits(),
    }
    return {
        DOCS / f"{name}.md": "\n\n".join([*text, _NOTICE]) + "\n" for name, text in parts.items()
    }


def settings() -> Iterator[tuple[str, str, FieldInfo, str]]:
    """Each setting's TOML header, key, field and description."""
    fields = Settings.model_fields
    tables: dict[str, type[BaseModel]] = {"": Settings}
    tables |= {
        f"[{key}]": type(field.default)
        for key, field in fields.items()
        if isinstance(field.default, Section)
    }
    tables |= {"[embed.enrich]": EnrichSettings, "[[sources]]": Source, "[[webhooks]]": Webhook}
    nested = {header.strip("[]") for header in tables}
    for header, model in tables.items():
        described = _strings_under_fields(model)
        for key, field in model.model_fields.items():
            if f"{header.strip('[]')}.{key}".lstrip(".") not in nested:
                yield header, key, field, described[key]


def _strings_under_fields(model: type[BaseModel]) -> dict[str, str]:
    """Pydantic can read these itself, but every command would then pay for it at its start."""
    (definition,) = ast.parse(inspect.getsource(model)).body
    described = {}
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                described[key] = text
    return described


def commands() -> Iterator[tuple[str, Any]]:
    for name, command in typer.main.get_command(app).commands.items():  # type: ignore[attr-defined]
        members = getattr(command, "commands", {})
        yield from [(f"{name} {k}", member) for k, member in members.items()] or [(name, command)]


def _settings() -> Iterator[str]:
    yield _SETTINGS
    for header, keys in groupby(settings(), key=lambda setting: setting[0]):
        yield f"## `{header}`" if header else "## Top level"
        rows = (
            (f"`{key}`", _default(field), usage.meaning(description, field.annotation))
            for _, key, field, description in keys
        )
        yield _table(("Key", "Default", "Meaning"), rows)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, (), {}) else f"`{json.dumps(value, default=str)}`"


def _commands() -> Iterator[str]:
    yield _COMMANDS
    of_ingest: list[usage.Option] = []
    for name, command in commands():
        options = list(usage.options(command))
        has_json = any(option.flags == ["--json"] for option in options)
        own = [each for each in options if each.flags not in (["--json"], ["--config PATH"])]
        about = " ".join(command.help.split())
        if name == "ingest":
            of_ingest = own
        elif name == "enqueue":
            lacking = " and ".join(f"`{each.flags[0]}`" for each in of_ingest if each not in own)
            about += f" It has the options of `ingest` but for {lacking}."
            own = [each for each in own if each not in of_ingest]
        yield f"## `freshdex {name} {usage.usage(command)}".strip() + "`"
        yield about + " *JSON*" * has_json
        if own:
            rows = ((", ".join(f"`{s}`" for s in o.flags), o.default, o.meaning) for o in own)
            yield _table(("Option", "Default", "Meaning"), rows)


def _reasons() -> Iterator[str]:
    yield _REASONS
    for verdict, (heading, meaning) in _VERDICTS.items():
        yield f"## {heading}\n\n{meaning}"
        rows = ((f"`{reason}`", reason.remedy) for reason in Reason if reason.verdict == verdict)
        yield _table(("Reason", "What to do"), rows)


def _limits() -> Iterator[str]:
    yield "# Limits\n\nThese are fixed. Those that you can change are [settings](settings.md)."
    rows = [
        ("Characters in a URL", urls.MAX_URL_LENGTH, "`invalid_url`"),
        ("Redirects of a page", redirects.MAX_REDIRECTS, "`redirect_loop`"),
        ("Attempts at one step", faults.MAX_ATTEMPTS, "failed until its next check"),
        ("Pages of a crawl with no `max_pages`", CRAWL_PAGE_LIMIT, "`page_limit`"),
        ("MiB of a sitemap or feed, unpacked", entries.MAX_LISTING_BYTES // _MIB, "refused"),
        ("Bytes of a robots.txt", robots.ROBOTS_MAX_BYTES, "the rest is not read"),
        ("Seconds of a Crawl-delay", robots.MAX_CRAWL_DELAY_SECONDS, "taken as the limit"),
        ("Seconds of a Retry-After", retrying.MAX_RETRY_AFTER_SECONDS, "taken as the limit"),
        ("Bytes of HTML, Markdown or text", cleaning.MAX_TEXT_BYTES, "`too_large`"),
        (
            "Bytes of a PDF, Office file or EPUB, if `fetch.max_bytes` allows",
            cleaning.MAX_FILE_BYTES,
            "`too_large`",
        ),
        ("Bytes that one of those unpacks to", cleaning.MAX_UNPACKED_BYTES, "`too_large`"),
        ("Files within one of those", cleaning.MAX_ARCHIVE_FILES, "`too_complex`"),
        ("Pages of a PDF", cleaning.MAX_PDF_PAGES, "`too_complex`"),
        ("Characters on one of its pages", cleaning.MAX_PDF_PAGE_CHARACTERS, "`too_complex`"),
        ("Scanned pages of a PDF", cleaning.MAX_SCANNED_PAGES, "the rest are not read"),
        ("Characters of cleaned text", cleaning.MAX_CHARACTERS, "`too_complex`"),
        ("Elements in a page; up to 3 attributes are one", cleaning.MAX_ELEMENTS, "`too_complex`"),
        ("Lines of Markdown or text", cleaning.MAX_LINES, "`too_complex`"),
        ("Tokens of Markdown's syntax", cleaning.MAX_MARKDOWN_TOKENS, "`too_complex`"),
        ("Paragraphs and other blocks in a page", cleaning.MAX_BLOCKS, "`too_complex`"),
        ("Sentences and rows in a page", chunking.MAX_SENTENCES, "`too_complex`"),
        ("Chunks of a page", chunking.MAX_CHUNKS, "`too_complex`"),
        ("Depth of nested elements", cleaning.MAX_DEPTH, "`too_complex`"),
        ("Cells of a table or a sheet, once expanded", cleaning.MAX_TABLE_CELLS, "`too_complex`"),
        ("CPU seconds to clean a page", cleaning.MAX_SECONDS, "`too_complex`"),
        ("CPU seconds to read a PDF", cleaning.MAX_PDF_SECONDS, "`too_complex`"),
        (
            "Seconds of a file's reader, with Tesseract",
            cleaning.MAX_READER_SECONDS,
            "`too_complex`",
        ),
        ("Bytes of its memory", cleaning.MAX_READER_BYTES, "`too_complex`"),
        ("Depth of includes in a documentation project", expansion.MAX_INCLUDE_DEPTH, "incomplete"),
        ("Includes and templates in one of its pages", expansion.MAX_INCLUDES, "incomplete"),
        ("Characters that they bring in", expansion.MAX_INCLUDED_CHARACTERS, "incomplete"),
        ("Values in one of its YAML files", data.MAX_VALUES, "`bad_site_config`"),
        ("Steps of Liquid in one Jekyll page", liquid.MAX_STEPS, "`too_complex`"),
        (
            "Characters of a query, within the model's tokens",
            search_options.MAX_QUERY_CHARACTERS,
            "refused",
        ),
        ("Other wordings of a question, in `also`", search_options.MAX_WORDINGS, "refused"),
        ("Hits of a search", search_options.MAX_HITS, "refused"),
        ("Chunks on either side with `expand`", search_options.MAX_EXPAND, "refused"),
        ("Passages that `ask` reads", ask_options.MAX_PASSAGES, "refused"),
        ("Queries that are kept", queries.MAX_KEPT, "the oldest go"),
        ("Characters of a kept query", search_log.MAX_KEPT_CHARACTERS, "the rest is cut"),
        ("Wordings that `gaps` groups", gaps.MAX_WORDINGS, "the rarest are left out"),
        ("Changes in one answer, or in a run's JSON", change_feed.MAX_CHANGES, "follow the cursor"),
        ("Characters of an MCP tool's result", quoting.MAX_CHARACTERS, "it says how to go on"),
        ("Bytes of a file of questions", questions.MAX_BYTES, "refused"),
        ("Candidates in one `eval`", candidates.MAX_CANDIDATES, "refused"),
        ("MiB of ready-made vectors for `chunk`", embedded_sentences.MAX_BYTES // _MIB, "refused"),
        ("Labels of a pushed document", offers.MAX_LABELS, "refused"),
        ("Characters of its title, version or label", offers.MAX_ATTRIBUTE_CHARACTERS, "refused"),
        ("Groups of a document or a caller", groups.MAX_GROUPS, "refused"),
        ("URLs in one `POST /v1/pages`", api.MAX_URLS, "422"),
        ("MiB of a request's body, but for a pushed document", guard.MAX_BODY_BYTES // _MIB, "413"),
    ]
    yield _table(("What", "Limit", "Past it"), ((a, f"{n:,.0f}", b) for a, n, b in rows))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(c.replace("|", "\\|") for c in r) + " |" for r in (headings, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
