"""Fit the tools' parameters to real clients and models: plain schemas, and empty arguments."""

from collections.abc import Collection, Mapping
from typing import Any

Schema = Mapping[str, Any]

_PORTABLE_KEYWORDS = ("type", "description", "enum", "items", "maximum")


def plain_schema(schema: Schema) -> dict[str, Any]:
    """Return a tool's input schema with one type for each parameter, and only portable keywords.

    Some models' APIs refuse `$ref`, `anyOf` or `default`. The tools still take every form that
    their signatures allow, such as one name in place of a list.
    """
    properties = {
        name: _plain_property(each, schema.get("$defs", {}))
        for name, each in schema["properties"].items()
    }
    required = {"required": schema["required"]} if "required" in schema else {}
    return {"type": "object", "properties": properties, **required}


def _plain_property(schema: Schema, definitions: Schema) -> dict[str, Any]:
    forms = schema.get("anyOf", [schema])
    form = next((each for each in forms if each.get("type") == "array"), forms[0])
    if "$ref" in form:
        form = definitions[form["$ref"].rpartition("/")[2]]
    return {key: value for key, value in {**form, **schema}.items() if key in _PORTABLE_KEYWORDS}


def without_empty(arguments: Mapping[str, Any], required: Collection[str]) -> dict[str, Any]:
    """Drop the empty values that models send for the optional parameters that they do not need."""
    given = {}
    for name, value in arguments.items():
        if name == "as_group" and value is not None:
            # An application sends an empty list for a user in no group, who must not see all.
            given[name] = [] if _is_empty(value) else value
        elif name in required or not _is_empty(value):
            is_list = isinstance(value, list)
            given[name] = [each for each in value if not _is_empty(each)] if is_list else value
    return given


def _is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip() in ("", "[]", "{}")  # some clients send a list as its JSON
    if isinstance(value, list):
        return all(map(_is_empty, value))
    return not value and value is not False
