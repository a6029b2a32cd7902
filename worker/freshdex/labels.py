"""Labels as people type them."""

from collections.abc import Sequence

from freshdex.errors import UsageError


def parse_labels(pairs: Sequence[str] | None) -> dict[str, str]:
    labels = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise UsageError(f"Write the label {pair!r} as KEY=VALUE, such as version=2.")
        labels[key] = value
    return labels
