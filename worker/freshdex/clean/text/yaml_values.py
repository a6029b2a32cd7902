"""A YAML loader that keeps each value as its author wrote it."""

import re

import yaml


class AsWritten(yaml.CSafeLoader):
    """A loader of YAML 1.2's values. In 1.1 the country NO is false, and 12:30 is 750."""

    yaml_implicit_resolvers = {"<": yaml.CSafeLoader.yaml_implicit_resolvers["<"]}  # noqa: RUF012


# Only numbers that are written back the same, so that version 1.10 does not become 1.1.
for _tag, _pattern in {
    "null": "null|~|",
    "bool": "true|false",
    "int": r"0|-?[1-9]\d{0,17}",
    "float": r"-?(?:0|[1-9]\d{0,8})\.(?:0|\d{0,3}[1-9])",
}.items():
    AsWritten.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None
    )
