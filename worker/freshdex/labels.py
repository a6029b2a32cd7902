"""Parse and format labels, which are written as `KEY=VALUE`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from freshdex.errors import UsageError

Labels = Mapping[str, Sequence[str]]  # a choice of values for each key


def parse_choices(pairs: Iterable[str] | None) -> dict[str, list[str]]:
    """Group `KEY=VALUE` pairs by key, as a filter needs them."""
    choices: dict[str, list[str]] = {}
    for pair in dict.fromkeys(pairs or ()):
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise UsageError(f"Write the label {pair!r} as KEY=VALUE, such as version=2.")
        choices.setdefault(key, []).append(value)
    return choices


def parse_labels(pairs: Iterable[str] | None) -> dict[str, str]:
    """Parse the `KEY=VALUE` labels of a source, which has one value for each key."""
    choices = parse_choices(pairs)
    for key, values in choices.items():
        if len(values) > 1:
            raise UsageError(f"A source has one value of the label {key!r}. Give it once.")
    return {key: value for key, (value,) in choices.items()}


def as_pairs(choices: Labels) -> list[str]:
    return [f"{key}={value}" for key, values in choices.items() for value in values]


def pairs_of(*labelled: Mapping[str, str]) -> set[str]:
    """Return every `KEY=VALUE` that occurs in these sets of labels."""
    return {f"{key}={value}" for labels in labelled for key, value in labels.items()}


def labels_of_document(payload: Mapping[str, Any]) -> dict[str, str]:
    """Return the labels that a version has of its own."""
    return {key: payload["labels"][key] for key in payload.get("own_labels", ())}


def labels_of_source(payload: Mapping[str, Any]) -> dict[str, str]:
    """Return the labels that a version has from its source."""
    own = payload.get("own_labels", ())
    return {key: value for key, value in payload.get("labels", {}).items() if key not in own}
