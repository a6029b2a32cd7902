"""JavaScript's values as Python's, and the few built-in functions with which configs join them.

Both `null` and `undefined` are None. What only a run could tell is UNKNOWN.
"""

import json
import posixpath
import re
from contextlib import suppress
from enum import Enum
from typing import Any, Final

Unknown = Enum("Unknown", ["VALUE"])
UNKNOWN: Final = Unknown.VALUE
# An object has UNKNOWN as a key if it may have more keys than are known.
Object = dict[Any, Any]

_LONGEST = 1_000_000  # characters or items: a few lines can double a value again and again
_LONGEST_PATH = 300
_WRAPPER = re.compile(
    r"(?:\w+\.)?(?:define|extend|with)[A-Z]\w*|Object\.freeze|require\.resolve|fileURLToPath"
)
_JOINS_PATHS = re.compile(r"(?:path\.)?(?:posix\.)?(?:join|resolve)")


def as_text(value: Any) -> str | Unknown:
    """Return a string or a number as JavaScript prints it."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return UNKNOWN
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def joined(values: list[Any], separator: str = "") -> str | Unknown:
    texts = [text for text in map(as_text, values) if text is not UNKNOWN]
    if len(texts) < len(values) or sum(map(len, texts)) + len(separator) * len(texts) > _LONGEST:
        return UNKNOWN
    return separator.join(texts)


def is_true(value: Any) -> bool:
    return isinstance(value, list | dict) or bool(value)


def member(value: Any, key: Any) -> Any:
    """Return `value[key]`."""
    if (name := as_text(key)) is UNKNOWN:
        return UNKNOWN
    if isinstance(value, dict):
        return value.get(name, value.get(UNKNOWN))
    if isinstance(value, list) and UNKNOWN not in value:
        if name == "length":
            return len(value)
        if name.isdecimal() and len(name) < 9:
            return value[int(name)] if int(name) < len(value) else None
    return None if value is None else UNKNOWN


def spread(items: list[Any], value: Any) -> None:
    """Append to `items` what `...value` does in an array."""
    is_known = isinstance(value, list) and len(items) + len(value) <= _LONGEST
    items.extend(value if is_known else [UNKNOWN])


def assign(target: Object, value: Any) -> None:
    """Add to `target` what `...value` does in an object."""
    if isinstance(value, dict):
        target.update(value)
    elif value is UNKNOWN:
        target[UNKNOWN] = UNKNOWN


def compiled(pattern: str) -> re.Pattern[str] | None:
    """Compile a config's regular expression, unless it could take long even on a path."""
    if re.search(r"\)[*+{]", pattern) or len(re.findall(r"(?<!\\)[*+{]", pattern)) > 4:
        return None
    with suppress(re.error, OverflowError):
        return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", pattern))
    return None


def call_builtin(name: str, arguments: list[Any]) -> Any:
    """Return the result of a function that is known by its name, such as `defineConfig`."""
    if not arguments:
        return UNKNOWN
    if _WRAPPER.fullmatch(name):
        return arguments[0]
    if name in ("Object.assign", "mergeConfig") and isinstance(arguments[0], dict):
        for each in arguments[1:]:
            assign(arguments[0], each)
        return arguments[0]
    if name.endswith("Config") and isinstance(arguments[0], dict):
        return {**arguments[0], UNKNOWN: UNKNOWN}  # it may add any setting
    if name == "JSON.parse" and isinstance(arguments[0], str):
        with suppress(ValueError, RecursionError):
            return json.loads(arguments[0])
    if _JOINS_PATHS.fullmatch(name) and joined(arguments) is not UNKNOWN:
        return posixpath.normpath(posixpath.join(*map(str, arguments)))
    return UNKNOWN


def call_method(value: Any, name: str, arguments: list[Any]) -> Any:
    """Return the result of a method of an array or a string that is given no function."""
    match value, name, arguments:
        case list(), "push", _:
            spread(value, arguments)
        case list(), "concat", _:
            items = list(value)
            for each in arguments:
                spread(items, each if isinstance(each, list) else [each])
            return items
        case list() | str(), "slice", [float(), *_] if {*map(type, arguments)} == {float}:
            first, end, *_ = [*(int(min(each, _LONGEST)) for each in arguments), None]
            return value[first:end]
        case list(), "join", [str(separator)]:
            return joined(value, separator)
        case str(), "toUpperCase", []:
            return value.upper()
        case str(), "toLowerCase", []:
            return value.lower()
        case str(), "startsWith", [str(start)]:
            return value.startswith(start)
        case str(), "replace", [str(old), str(new)] if len(value) + len(new) < _LONGEST:
            return value.replace(old, new, 1)
        case str(), "replace", [re.Pattern() as regex, str(new)] if (
            len(value + new) < _LONGEST_PATH
        ):
            with suppress(re.error):
                return regex.sub(re.sub(r"\$(\d)", r"\\g<\1>", new.replace("\\", r"\\")), value, 1)
        case str(), "trim", []:
            return value.strip()
    return UNKNOWN
