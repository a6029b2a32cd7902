"""How one run's settings change the stored ones: only by what the run states.

A key that a run does not mention keeps its stored value. So that a key which is taken out of a file
does go back to its default, the catalog keeps each key's *origin*: the file that stated it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

Keys = dict[str, Any]  # by dotted name, such as `clean.drop`
Origins = dict[str, str]

TABLES = ("fetch", "clean", "chunk", "embed")
ANY_FILE = "*"  # the origin of what was stored before origins were kept
SOURCE_OVERRIDE = "[[sources]]"  # the origin of a source's own overrides
# A credential is for the server that it was given with, and does not follow a new address.
_CREDENTIALS = {
    "embed.url": "embed.api_key_env",
    "embed.enrich.url": "embed.enrich.api_key_env",
    "fetch.proxy": "fetch.proxy_auth_env",
}


@dataclass(frozen=True, slots=True)
class Stored:
    """Settings as the catalog stores them. A key from a variable or a flag has no origin."""

    values: Keys = field(default_factory=dict)
    origins: Origins = field(default_factory=dict)

    def without(self, names: Iterable[str]) -> Self:
        """Return a copy without these keys, and without all that lie within them."""
        within = tuple(f"{name}." for name in names)
        return replace(
            self,
            values={k: v for k, v in self.values.items() if not f"{k}.".startswith(within)},
            origins={k: v for k, v in self.origins.items() if not f"{k}.".startswith(within)},
        )

    def only(self, *tables: str) -> Self:
        present = {key.partition(".")[0] for key in (*self.values, *self.origins)}
        return self.without(present - {*tables})

    def over(self, base: "Stored") -> Self:
        """Lay these keys over others. A value of None takes its key back to the default."""
        moved = [
            credential
            for address, credential in _CREDENTIALS.items()
            if address in self.values
            and not _is_same(self.values[address], base.values.get(address))
        ]
        base = base.without([*self.values, *moved])
        values = base.values | {k: v for k, v in self.values.items() if v is not None}
        return replace(self, values=values, origins=base.origins | self.origins)

    def table(self, name: str) -> dict[str, Any]:
        """Return one table, nested as in the settings file."""
        found: dict[str, Any] = {}
        for key, value in self.only(name).values.items():
            _, outer, *inner = key.split(".", 2)
            if inner:
                found[outer] = found.get(outer, {}) | {inner[0]: value}
            else:
                found[outer] = value
        return found


@dataclass(frozen=True, slots=True)
class Statement:
    """The keys that one run states: in its file, if it has one, and by variables and flags."""

    file: str | None = None
    in_file: Keys = field(default_factory=dict)
    given: Keys = field(default_factory=dict)

    def applied_to(self, stored: Stored, *, whole: bool = False) -> Stored:
        """Return the stored keys after this run. `whole` also drops those of other files."""
        taken_out = (
            key
            for key, origin in stored.origins.items()
            if self.file and key not in self.in_file and (whole or origin in (self.file, ANY_FILE))
        )
        from_file = Stored(self.in_file, dict.fromkeys(self.in_file, self.file or ""))
        from_file = from_file.without(self.given)
        stated_keys = replace(from_file, values=from_file.values | self.given)
        return stated_keys.over(stored.without(taken_out))


def _is_same(address: str | None, other: str | None) -> bool:
    return (address or "").rstrip("/") == (other or "").rstrip("/")


def flattened(tables: Mapping[str, Any]) -> Keys:
    keys: Keys = {}
    for name, value in tables.items():
        if isinstance(value, Mapping) and value:
            keys |= {f"{name}.{key}": inner for key, inner in flattened(value).items()}
        else:
            keys[name] = value
    return keys


def stated(values: Mapping[str, Any]) -> Keys:
    """Return the keys that the catalog stores, out of a file's, the variables' or the flags'."""
    names = *TABLES, "collection", "queries"
    tables = {name: values[name] for name in names if values.get(name)}
    return {key: value for key, value in flattened(tables).items() if value is not None}
