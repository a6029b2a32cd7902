"""Evaluate the JavaScript within a page, under the guards and limits of its includes."""

from typing import Any

from freshdex.clean.unread import has_unread, unread
from freshdex.generators.expansion import Expansion
from freshdex.generators.javascript.evaluation import Evaluator
from freshdex.generators.javascript.values import UNKNOWN, joined

_SHORT = 1_000  # characters of a value that need not count as an include


class PageEvaluator(Evaluator):
    def __init__(self, expansion: Expansion) -> None:
        super().__init__(self._included)
        self.expansion = expansion

    def shown(self, value: Any, code: str) -> str:
        """Return the text that a page shows for the value of an expression, or an unread mark."""
        items = value if isinstance(value, list) else [value]
        text = joined([each for each in items if not isinstance(each, bool | None)])
        if text is UNKNOWN:
            return unread(f"the value of {code}")
        return self.counted(text)

    def counted(self, text: str) -> str:
        """Return a text that a page may repeat many times, while the page is within its limits."""
        return text if len(text) < _SHORT else self.expansion.nested("a value", lambda: text)

    def _included(self, path: str) -> str | None:
        if not self.expansion.project.exists(path):
            return None
        return None if has_unread(text := self.expansion.include(path)) else text
