"""Apply the `rewrites` of a VitePress config: patterns such as `docs/:rest*`, or a function."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from freshdex.generators.javascript.evaluation import Evaluator
from freshdex.generators.javascript.expressions import Function
from freshdex.generators.javascript.values import UNKNOWN, compiled

# As the package path-to-regexp has it: a slash or a dot before a parameter is part of it.
_PARAMETER = re.compile(r"([/.]?)(?::(\w+)(?:\(([^()]+)\))?|\(([^()]+)\))([*+?]?)|\\?(.)")


def rewritten(rewrites: Any, name: str) -> str | None:
    """Return the path at which a file is published, or None if only a run could tell."""
    if isinstance(rewrites, Function):
        result = Evaluator(lambda _: None).call(rewrites, name)
        return (result or name) if isinstance(result, str | None) else None
    if not isinstance(rewrites, dict):
        return None if rewrites is UNKNOWN else name
    for source, target in rewrites.items():
        if not isinstance(source, str) or not (pattern := _pattern(source)):
            return None
        if found := pattern.match(name):
            return _filled(target, found) if isinstance(target, str) else None
    return name


@lru_cache(maxsize=4096)
def _pattern(source: str) -> re.Pattern[str] | None:
    def part(found: re.Match[str]) -> str:
        before, name, stated, unnamed, times, plain = found.groups()
        if plain:
            return re.escape(plain)
        one = stated or unnamed or (".+?" if times in ("*", "+") else "[^/]+?")
        group = f"{re.escape(before)}({f'?P<{name}>' if name else ''}{one})"
        return f"(?:{group})?" if times in ("*", "?") else group

    return compiled(source if source.startswith("^") else f"(?i){_PARAMETER.sub(part, source)}$")


def _filled(target: str, source: re.Match[str]) -> str | None:
    named = source.re.groupindex.values()
    unnamed = [at for at in range(1, source.re.groups + 1) if at not in named]

    def part(found: re.Match[str]) -> str:
        before, name, *_, plain = found.groups()
        if plain:
            return str(plain)
        key = unnamed[int(name)] if name and name.isdecimal() else name or unnamed.pop(0)
        return f"{before}{source[key]}" if source[key] else ""

    with suppress(IndexError):  # it names a parameter that its pattern lacks
        return _PARAMETER.sub(part, f"/{target}").lstrip("/")
    return None
