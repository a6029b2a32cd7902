"""Parse a Hugo page into text and calls of shortcodes. Hugo does so in code samples too."""

import re
from collections import defaultdict
from dataclasses import dataclass

from freshdex.errors import PageError
from freshdex.reasons import Reason

_START = re.compile(r"\{\{([<%])\s*+(/\*)?")
_ESCAPE_END = re.compile(r"\*/(?=\s*+[>%]\}\})")
_STRING = r"""(?:"(?:[^"\\]++|\\.)*"|`[^`]*+`)"""
# The end is optional, so that a tag without one is found out at once.
_TAG = re.compile(
    rf"""(/?)\s*+((?:[\w.-]++|/(?=\w))*)((?:{_STRING}|\\"|(?![>%]\}}\}}|\{{\{{[<%]).)*)([>%]\}}\}})?""",
    re.S,
)
_ARGUMENT = re.compile(rf"(?:([\w-]++)\s*+=\s*+)?({_STRING}|\S+)", re.S)


@dataclass(slots=True)
class Call:
    name: str
    arguments: dict[str | int, str]  # by name, or by position
    is_markdown: bool  # `{{% %}}`, whose result is read as part of the page's Markdown
    inner: "list[str | Call] | None" = None  # None if it has no closing tag

    def get(self, *keys: str | int) -> str:
        """Return the first of these arguments that it has."""
        return next(filter(None, map(self.arguments.get, keys)), "")


def parse(text: str) -> list[str | Call]:
    """Return a text's pieces, or raise `PageError` for a tag on which Hugo's build would fail."""
    pieces: list[str | Call] = []
    unclosed: list[tuple[Call, int]] = []  # each with where its inner pieces begin
    waiting: defaultdict[str, int] = defaultdict(int)
    done = 0
    while start := _START.search(text, done):
        pieces.append(text[done : start.start()])
        end = _ESCAPE_END.search(text, start.end()) if start[2] else _TAG.match(text, start.end())
        if not end or not (start[2] or end[4]):
            line = text[start.start() :][:40].partition("\n")[0]
            raise PageError(Reason.UNREADABLE, f"The shortcode that begins `{line}` has no end.")
        done = end.end()
        if start[2]:
            pieces.append(start[0].removesuffix("/*") + text[start.end() : end.start()])
        elif not end[1]:
            stated = end[3].rstrip()
            call = Call(end[2], _arguments(stated.removesuffix("/")), start[1] == "%")
            pieces.append(call)
            if not stated.endswith("/"):
                unclosed.append((call, len(pieces)))
                waiting[call.name] += 1
        while not start[2] and end[1] and waiting[end[2]]:
            call, first = unclosed.pop()
            waiting[call.name] -= 1
            if call.name == end[2]:
                call.inner = pieces[first:]
                del pieces[first:]
                break
    return [*pieces, text[done:]]


def _arguments(stated: str) -> dict[str | int, str]:
    arguments: dict[str | int, str] = {}
    for position, (name, value) in enumerate(_ARGUMENT.findall(stated)):
        if value[0] in '"`':
            value = value[1:-1].replace('\\"', '"') if value[0] == '"' else value[1:-1]
        arguments[name or position] = value
    return arguments
