"""Show the OpenAPI document as a page of the inspector, with examples from the caller's data."""

import json
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from markupsafe import Markup

from freshdex.access import TokenRole
from freshdex.operations.read.samples import DOCUMENT, SANDBOX, samples
from freshdex.runtime import Runtime
from freshdex.web.context import Render, TheRuntime
from freshdex_producers.owner import token_file

router = APIRouter()

# By the routes' names. A test runs each request, and holds the answer against this one.
_EXAMPLES = json.loads((files("freshdex.web") / "examples.json").read_text("utf-8"))

_PAGE = "https://example.com/docs/backups"
_SANDBOX_PREFIX = "https://example.com/pushed/"
_SANDBOX_TABLE = f'[[sources]]\nname = "{SANDBOX}"\npush = true\nallow = "{_SANDBOX_PREFIX}"'
_STAND_INS = {
    "words": "backups",
    "page": _PAGE,
    "web_page": _PAGE,
    "chunk": "CHUNK_ID",
    "source": SANDBOX,
    "sandbox": SANDBOX,
    "document": _SANDBOX_PREFIX + DOCUMENT,
}
# What an example takes, by the name of a value in it or an entry of its `needs`.
_NEEDS = {
    **dict.fromkeys(["page", "chunk"], "an indexed page"),
    "web_page": "an indexed page of the web, in a source that is not paused",
    **dict.fromkeys(["source", "document"], "a source that takes pushes"),
    "sandbox": f"a source named `{SANDBOX}`, since it removes the documents that were not offered",
    "write": "a token with the role `write`",
    "unlimited": "a token with no limits",
    "chat": "a chat model, in `[chat]`",
}


@dataclass(frozen=True, slots=True)
class _Example:
    request: str
    answer: str
    lacks: list[str]  # what keeps it from running here


@router.get("/docs")
def reference(runtime: TheRuntime, request: Request, render: Render) -> Response:
    origin, own = str(request.base_url).rstrip("/"), samples(runtime)
    met = own.keys() | _granted(runtime)
    examples = {name: _shown(example, origin, own, met) for name, example in _EXAMPLES.items()}
    return render(
        "reference.html",
        api=request.app.openapi(),
        examples=examples,
        token_file=_owners_token_file(runtime, request),
        sandbox=None if "sandbox" in own else _SANDBOX_TABLE,
        type_of=_type_of,
    )


def _owners_token_file(runtime: Runtime, request: Request) -> str | None:
    if runtime.access.may_act and not runtime.access.limited:
        with suppress(OSError, RuntimeError):  # there is no such file, or no home folder
            return str(token_file(*request.scope["server"]).resolve(strict=True))
    return None


def _granted(runtime: Runtime) -> set[str]:
    holds = {
        "write": runtime.access.role != TokenRole.READ,
        "unlimited": not runtime.access.limited,
        "chat": runtime.settings.chat.url is not None,
    }
    return {name for name in holds if holds[name]}


def _shown(
    example: Mapping[str, Any], origin: str, own: Mapping[str, str], met: set[str]
) -> _Example:
    values = _STAND_INS | dict(own)
    in_url = {name: quote(value, safe=":/") for name, value in values.items()}
    # An option's value stands in JSON, within the shell's single quotes.
    in_json = {name: json.dumps(v)[1:-1].replace("'", r"\u0027") for name, v in values.items()}
    path, *options = map(Template, [example["path"], *example.get("options", ())])
    lines = [
        f"curl {shlex.quote(origin + path.substitute(in_url))}",
        '-H "Authorization: Bearer $TOKEN"',
        *(option.substitute(in_json) for option in options),
    ]
    needs = [name for part in (path, *options) for name in part.get_identifiers()]
    lacks = (_NEEDS.get(name) for name in (*needs, *example.get("needs", ())) if name not in met)
    answer = example["answer"]
    return _Example(
        " \\\n  ".join(lines),
        answer if isinstance(answer, str) else json.dumps(answer, indent=2),
        [*dict.fromkeys(filter(None, lacks))],
    )


def _type_of(schema: Mapping[str, Any]) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return Markup(" or ").join(map(_type_of, schema["anyOf"]))
    if "items" in schema:
        return Markup("list of ") + _type_of(schema["items"])
    return Markup.escape(schema.get("type", "any"))
