"""Find a Markdown file's front matter, and read its plain fields even if the rest is invalid."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Literal, NamedTuple

_FENCED = re.compile(r"\s*+(---|\+\+\+)[ \t]*\n((?:.*?\n)??)(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.S)
_COMMENTS = re.compile(r"\A(?:\s*#.*)*\s*")
_FIRST_FIELD = re.compile(r"""["']?[\w.-]+["']? *[:=]|\[[\w.\[\]-]+\]\n|\{\s*"|\Z""")
_PROSE = re.compile(r"\n\n(?:#+ .*\n\n)?[^\W\d][^\n:=]{40,}$", re.M)  # between rules, and no field
_JSON_START = re.compile(r'\s*+(?=\{\s*+")')
_FIELD = re.compile(r"""^["']?(\w+)["']? *[:=] *(.*)$""", re.M)
_USUAL_KEYS = {"title", "date", "draft", "published", "slug", "weight"}  # else JSON is an example
_UNPUBLISHED = {"draft": ("true", "yes"), "published": ("false", "no")}


class FrontMatter(NamedTuple):
    syntax: Literal["yaml", "toml", "json"]
    text: str
    end: int  # where the file's body begins

    def plain_fields(self) -> dict[str, str]:
        """Return the first line of each outermost value, by its key in lower case."""
        if self.text.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                fields = json.loads(self.text).items()
                return {k.lower(): str(v) for k, v in fields if isinstance(v, str | bool)}
        own = f"\n{self.text}".partition("\n[")[0]  # in TOML, later keys belong to a table
        return {key.lower(): value.strip("\"' \t") for key, value in _FIELD.findall(own)}


def find_front_matter(text: str) -> FrontMatter | None:
    """Return the YAML, TOML or JSON that opens a text. Prose between two rules is none."""
    if fenced := _FENCED.match(text):
        fields = fenced[2].removesuffix("\n")
        if _FIRST_FIELD.match(_COMMENTS.sub("", fields, count=1)) and not _PROSE.search(fields):
            return FrontMatter("yaml" if fenced[1] == "---" else "toml", fields, fenced.end())
    elif start := _JSON_START.match(text):
        with suppress(ValueError, RecursionError):
            values, end = json.JSONDecoder().raw_decode(text, start.end())
            if values.keys() & _USUAL_KEYS and not text[end:].partition("\n")[0].strip():
                return FrontMatter("json", text[start.end() : end], end)
    return None


def why_unpublished(fields: Mapping[str, str]) -> str | None:
    """Return the reason if these plain fields mark their page as one that no site would show."""
    for key, words in _UNPUBLISHED.items():
        if (value := fields.get(key, "").partition("#")[0].strip("\"' \t").lower()) in words:
            return f"its front matter says `{key}: {value}`"
    now = datetime.now(UTC)
    if (start := parse_time(fields.get("publishdate", ""))) and start > now:
        return f"its `publishDate`, {start:%Y-%m-%d}, has not come"
    if (end := parse_time(fields.get("expirydate", ""))) and end <= now:
        return f"its `expiryDate`, {end:%Y-%m-%d}, has passed"
    return None


def parse_time(value: str, zone: tzinfo = UTC) -> datetime | None:
    """Parse a date or a time, which is in `zone` unless it states its own."""
    written = re.sub(r" ?(?:UTC|GMT)$| (?=[+-]\d\d:?\d\d$)", "", value.strip())
    with suppress(ValueError):
        parsed = datetime.fromisoformat(re.sub(r"(?<=[- T])(\d)(?=[-: T]|$)", r"0\1", written))
        return parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)
    return None
