"""Check the names of groups, as a document, a token or a reader gives them."""

from collections.abc import Iterable

from freshdex.errors import UsageError

ALL_GROUPS = "*"
MAX_GROUPS = 1000
MAX_GROUP_CHARACTERS = 256


def group_names(given: str | Iterable[str]) -> tuple[str, ...]:
    """Return the groups that a document names, sorted and each once."""
    if ALL_GROUPS in (names := memberships(given)):
        raise UsageError("Only a token takes the group `*`. For all to see a document, give none.")
    return names


def memberships(given: str | Iterable[str]) -> tuple[str, ...]:
    """Return the groups that a caller is in, sorted and each once. `*` stands for all."""
    names = set(map(_checked, [given] if isinstance(given, str) else given))
    if len(names) > MAX_GROUPS:
        raise UsageError(f"{len(names):,} groups are too many. Give up to {MAX_GROUPS:,}.")
    return tuple(sorted(names))


def _checked(given: object) -> str:
    name = given.strip() if isinstance(given, str) else ""
    if not (name and name.isprintable() and len(name) <= MAX_GROUP_CHARACTERS):
        raise UsageError(
            f"{repr(given)[:100]} is not a group's name. Give one line of text, of 1 to "
            f"{MAX_GROUP_CHARACTERS} characters."
        )
    return name
