"""Search with a project's own regular expressions, under a time limit."""

import regex

from freshdex.generators.site import ConfigError

_SECONDS = 1


def is_found(pattern: str, text: str) -> bool:
    """Say whether a pattern matches anywhere, or raise `ConfigError` if it is invalid or slow."""
    try:
        return bool(regex.search(pattern, text, timeout=_SECONDS))
    except (regex.error, TimeoutError) as error:
        raise ConfigError(f"The pattern {pattern[:80]} cannot be used: {error}.") from None
