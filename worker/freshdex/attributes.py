"""What the sender or the site's generator states about a document, beside its bytes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Attributes:
    title: str | None = None  # in place of the one in the document
    language: str | None = None  # likewise
    labels: Mapping[str, str] = field(default_factory=dict)  # its source's labels outrank these
    other_version: bool = False  # it is of a versioned site, and not of the current version

    def as_json(self) -> dict[str, Any] | None:
        """Return those that are set, as a capture stores them."""
        return {name: value for name, value in asdict(self).items() if value} or None
