"""Write a candidate's settings as the TOML that applies them to the pages that were compared."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from freshdex.catalog.sources import sources
from freshdex.runtime import Runtime
from freshdex_producers.secrets import scrubbed


@dataclass(frozen=True, slots=True)
class ComparedSource:
    name: str
    # Its keys, if no settings file has it: a table with its name replaces its whole definition.
    definition: Mapping[str, Any] | None


def compared_source(runtime: Runtime, name: str) -> ComparedSource:
    with runtime.catalog.read() as tx:
        source = sources.require(tx, name)
    keys = source.spec.model_dump(mode="json", exclude_defaults=True)
    return ComparedSource(name, None if source.from_file else keys)


def as_toml(chunk: Mapping[str, Any], source: ComparedSource | None) -> str:
    if source is None:
        return "\n".join(["[chunk]", *_pairs(chunk)])
    own = _pairs(source.definition or {"name": source.name}, but="chunk")
    others = [] if source.definition else ["# Its other keys stay as they are."]
    return "\n".join(["[[sources]]", *own, *others, *_pairs({"chunk": chunk})])


def _pairs(table: Mapping[str, Any], but: str | None = None) -> list[str]:
    return [
        f"{key if key.isidentifier() and key.isascii() else _value(key)} = {_value(value)}"
        for key, value in table.items()
        if key != but and value is not None
    ]


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    # A report is passed around, so no secret in an address goes into it.
    return json.dumps(scrubbed(value) if isinstance(value, str) else value, ensure_ascii=False)
