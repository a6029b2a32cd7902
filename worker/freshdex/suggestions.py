"""What somebody who mistyped a name probably meant."""

import difflib
from collections.abc import Collection, Iterable

from freshdex.errors import UsageError

_NAMES_LISTED = 20


def closest(word: str, known: Iterable[str]) -> str | None:
    spellings = {name.casefold(): name for name in known}
    return next(map(spellings.get, difflib.get_close_matches(word.casefold(), spellings)), None)


def require_known(kind: str, given: Iterable[str], known: Collection[str]) -> None:
    """A name that is ignored would widen or empty a result without a word."""
    for name in given:
        if name not in known:
            raise UsageError(f"There is no {kind} {name[:100]!r}. {_hint(name, kind, known)}")


def _hint(name: str, kind: str, known: Collection[str]) -> str:
    if meant := closest(name[:100], known):
        return f"Did you mean {meant!r}?"
    if not known:
        return f"There are no {kind}s here."
    listed = ", ".join(sorted(known)[:_NAMES_LISTED]) + " and more" * (len(known) > _NAMES_LISTED)
    as_label = f" To filter by a label, give label={name[:100]}=VALUE." * ("label" in known)
    return f"The {kind}s are {listed}.{as_label}"
