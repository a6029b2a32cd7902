"""Load JSON or YAML, and read its values whatever their type, since real files break the rules."""

import json
import re
from html import escape
from typing import Any

import yaml

from freshdex.clean.text.yaml_values import AsWritten
from freshdex.errors import PageError
from freshdex.reasons import Reason

Json = dict[str, Any]


def load(text: str) -> Json:
    try:
        is_json = re.match(r'\s*\{\s*"', text)
        return mapping(json.loads(text) if is_json else yaml.load(text, AsWritten))
    except (ValueError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise PageError(Reason.UNREADABLE, f"it is not valid JSON or YAML: {cause}") from error


def escaped(value: object) -> str:
    return "" if value is None else escape(value if isinstance(value, str) else as_json(value))


def as_json(value: object, indent: int | None = None) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    except (TypeError, ValueError):  # YAML can write what JSON cannot, such as a cycle
        return ""


def is_set(flag: object) -> bool:
    return str(flag).lower() == "true"


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
