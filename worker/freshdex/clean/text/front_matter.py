"""Find a Markdown file's front matter, and read its plain fields even if the rest is invalid."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

_FENCED = re.compile(r"\s*+(---|\+\+\+)[ \t]*\n((?:.*?\n)??)(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.S)
_COMMENTS = re.compile(r"\A(?:\s*#.*)*\s*")
_FIRST_FIELD = re.compile(r"""["']?[\w.-]+["']? *[:=]|\[[\w.\[\]-]+\]\n|\{\s*"|\Z""")
_PROSE = re.compile(r"\n\n(?:#+ .*\n\n)?[^\W\d][^\n:=]{40,}$", re.M)  # between rules, and no field
_JSON_START = re.compile(r'\s*+(?=\{\s*+")')
_FIELD = re.compile(r"""^["']?(\w+)["']? *[:=] *(.*)$""", re.M)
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
            _, end = json.JSONDecoder().raw_decode(text, start.end())
            if text[end:].strip() and not text[end:].partition("\n")[0].strip():
                return FrontMatter("json", text[start.end() : end], end)
    return None


def why_unpublished(fields: Mapping[str, str]) -> str | None:
    """Return the reason if these plain fields mark their page as one that no site would show."""
    for key, words in _UNPUBLISHED.items():
        if (value := fields.get(key, "").partition("#")[0].strip("\"' \t").lower()) in words:
            return f"its front matter says `{key}: {value}`"
    return None
