"""Load the YAML, TOML and JSON of a project, and read their values whatever their type."""

import json
import re
import tomllib
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import yaml
from yaml.composer import Composer

from freshdex.clean.text.front_matter import parse_time
from freshdex.clean.text.yaml_values import AsWritten

Fields = dict[str, Any]

MAX_VALUES = 1_000_000  # in one YAML file, with each alias counted as what it stands for


class _Loader(Composer, AsWritten):
    """A loader that runs no tag. Python's composer refuses deep nesting, where C's would crash."""

    def __init__(self, text: str) -> None:
        AsWritten.__init__(self, text)
        Composer.__init__(self)
        self._values = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias, before = self.check_event(yaml.AliasEvent), self._values
        node = super().compose_node(parent, index)
        self._values += self._sizes.get(id(node), MAX_VALUES) if is_alias else 1
        if self._values > MAX_VALUES:
            raise ValueError(f"it has more than {MAX_VALUES:,} values, or one within itself")
        self._sizes[id(node)] = self._values - before
        return node


def _tagged(loader: _Loader, node: yaml.Node) -> Any:
    """Read `!ENV [NAME, default]` as its default, and `!!python/name:a.b` as its name."""
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if isinstance(node, yaml.SequenceNode):
        values = loader.construct_sequence(node, deep=True)
        return values if node.tag != "!ENV" else values[-1] if len(values) > 1 else None
    return None if node.tag == "!ENV" else node.value or node.tag.rpartition(":")[2]


_Loader.add_constructor(None, _tagged)
_Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("(?:True|False)$"), None)


def load(text: str, syntax: str) -> Any:
    """Parse "toml", "json" or else YAML, whose dates and `yes` stay text. Raise `ValueError`."""
    try:
        if syntax == "toml":
            return tomllib.loads(text)
        return json.loads(text) if syntax == "json" else yaml.load(text, _Loader)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except yaml.YAMLError as error:
        raise ValueError(
            " ".join(str(error).replace('in "<unicode string>",', "at").split())
        ) from None


def mapping(value: object) -> Fields:
    return {str(key): each for key, each in value.items()} if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    """Return a list as it is, nothing as an empty one, and any other value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def string(value: object, default: str = "") -> str:
    """Return a scalar as text, or the default for nothing, a list or a table."""
    if value is None or isinstance(value, list | dict):
        return default
    return str(value).lower() if isinstance(value, bool) else str(value)


def flag(value: object, *, default: bool = False) -> bool:
    word = string(value).lower()
    return word not in ("false", "no", "off") if default else word in ("true", "yes", "on")


def dig(value: object, *keys: str) -> Any:
    """Return the value under these nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def moment(value: object, zone: tzinfo = UTC) -> datetime | None:
    return parse_time(string(value), zone)


def time_zone(name: object) -> tzinfo:
    """Return the zone of this name, or UTC if there is none."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(string(name, "UTC"))
    return UTC


def merged(under: Fields, over: Fields) -> Fields:
    """Merge two tables, and the tables within them. Any other value of `over` wins."""
    inner = {
        key: merged(under[key], value)
        for key, value in over.items()
        if isinstance(value, dict) and isinstance(under.get(key), dict)
    }
    return under | over | inner
