"""Fill in a shortcode's Go template, if it needs only its arguments, parameters and conditions.

There are no loops, so the work is bounded by the template's size.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from html import unescape
from typing import Any

from freshdex.generators.data import string
from freshdex.generators.expansion import MAX_INCLUDED_CHARACTERS

_STRING = r"""(?:"(?:[^"\\\n]++|\\.)*"|`[^`]*+`)"""
_ACTION = re.compile(
    rf"\{{\{{(-\s)?(?:/\*.*?(?:\*/|\Z)|((?:{_STRING}|\\.|(?!\s-\}}\}}|\}}\}}).)*))(\s-)?(\}}\}})?",
    re.S,
)
_WORD = re.compile(rf"{_STRING}|:=|[()|=]|[^\s()|=:]+|\S")
_ASSIGNMENT = re.compile(r"(\$\w+)\s*+:?=(.*)", re.S)
_KEYWORD = re.compile(r"(else\s+)?(if|with|range|define|block)\b(.*)", re.S)
_OF_THE_BUILD = re.compile(r"\b(?:site|Site|hugo|now|[gG]etenv)\b|\.Page\.Param")
_CONSTANTS = {"true": True, "false": False, "nil": None}
_UNCHANGED = ("safeHTML", "safeHTMLAttr", "safeURL", "safeCSS", "safeJS", "htmlEscape", "string")
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(_UNCHANGED, string),
    "eq": lambda first, *others: string(first) in map(string, others),
    "ne": lambda first, other: string(first) != string(other),
    "not": lambda value: not value,
    "and": lambda *values: next((each for each in values if not each), values[-1]),
    "or": lambda *values: next(filter(None, values), values[-1]),
    "default": lambda default, value=None: value if value or value is False else default,
    "cond": lambda condition, yes, no: yes if condition else no,
    "in": lambda whole, part: bool(whole) and part in whole,
    "print": lambda *values: "".join(map(string, values)),
    "printf": lambda form, *values: (
        re.sub(r"%(?!s)(?:[vd]|(%)|.)", _verb, form) % tuple(map(string, values))
    ),
    "lower": str.lower,
    "upper": str.upper,
    "title": str.title,
    "trim": str.strip,
    "chomp": lambda text: text.rstrip("\n"),
    "htmlUnescape": unescape,
    "hasPrefix": str.startswith,
    "len": len,
    "slice": lambda *values: list(values),
    "dict": lambda *pairs: dict(zip(map(str.lower, pairs[::2]), pairs[1::2], strict=True)),
    **dict.fromkeys(("getenv", "os.Getenv"), lambda name: ""),
    "warnf": lambda *_: "",
}


class NotStaticError(Exception):
    """A template needs more than can be known without Hugo."""


@dataclass(slots=True)
class _Branch:
    keyword: str
    condition: str
    body: list["_Node"] = field(default_factory=list)


@dataclass(slots=True)
class _Action:
    source: str


_Node = str | _Action | list[_Branch]


def fill_in(template: str, context: Mapping[str, Any], functions: Mapping[str, Any]) -> str:
    """Return what a template gives for its `.`, or raise `NotStaticError`.

    A dict holds parameters, by keys in lower case, and may lack any. Other mappings are Hugo's
    objects, of which only the members that they have are known.
    """
    try:
        return _Run({"$": context}, {**_FUNCTIONS, **functions}).text(_parsed(template), context)
    except (TypeError, ValueError, LookupError, AttributeError, StopIteration) as error:
        raise NotStaticError from error


def may_hide_inner(template: str) -> bool:
    """Say whether a template shows its inner text only under a condition on the site or build."""
    of_the_build = [_OF_THE_BUILD.pattern]

    def is_shown(nodes: list[_Node]) -> bool:
        return any([shows(node) for node in nodes])  # noqa: C419  every assignment must be seen

    def shows(node: _Node) -> bool:
        if isinstance(node, str):
            return False
        if isinstance(node, _Action):
            if (assigned := _ASSIGNMENT.fullmatch(node.source)) and depends(assigned[2]):
                of_the_build.append(rf"{re.escape(assigned[1])}\b")
            return ".Inner" in node.source
        shown = [is_shown(each.body) or ".Inner" in each.condition for each in node]
        if any(depends(branch.condition) for branch in node):
            return all(shown) and node[-1].condition == "true"
        return any(shown)

    def depends(expression: str) -> bool:
        return any(re.search(pattern, expression) for pattern in of_the_build)

    try:
        return ".Inner" in template and not is_shown(_parsed(template))
    except (NotStaticError, IndexError):  # it is malformed
        return True


def _verb(found: re.Match[str]) -> str:
    return "%%" if found[1] else "%s" if found[0][1] in "vd" else "%!"  # the last is refused


@lru_cache(maxsize=64)
def _parsed(template: str) -> list[_Node]:
    top: list[_Node] = []
    blocks: list[list[_Branch]] = []
    done, trims = 0, False
    for action in _ACTION.finditer(template):
        body = blocks[-1][-1].body if blocks else top
        before = template[done : action.start()]
        before = before.lstrip() if trims else before
        body.append(before.rstrip() if action[1] else before)
        done, trims, source = action.end(), bool(action[3]), (action[2] or "").strip()
        if not action[4]:
            raise NotStaticError
        if source == "end":
            blocks.pop()
        elif source == "else":
            blocks[-1].append(_Branch("if", "true"))
        elif keyword := _KEYWORD.fullmatch(source):
            if not keyword[1]:
                blocks.append([])
                body.append(blocks[-1])
            blocks[-1].append(_Branch(keyword[2], keyword[3].strip()))
        elif source:
            body.append(_Action(source))
    return [*top, template[done:].lstrip() if trims else template[done:]]


@dataclass(slots=True)
class _Run:
    variables: dict[str, Any]
    functions: Mapping[str, Any]
    characters: int = 0

    def text(self, nodes: list[_Node], dot: Any) -> str:
        pieces = []
        for node in nodes:
            if isinstance(node, str):
                pieces.append(node)
            elif isinstance(node, list):
                pieces.append(self._chosen(node, dot))
            else:
                value = self._value(node.source, dot)
                if isinstance(value, list | Mapping) and not _ASSIGNMENT.match(node.source):
                    raise NotStaticError
                self._count(value)
                pieces.append("" if _ASSIGNMENT.match(node.source) else string(value))
        return "".join(pieces)

    def _chosen(self, branches: list[_Branch], dot: Any) -> str:
        for branch in branches:
            if branch.keyword not in ("if", "with"):
                raise NotStaticError
            if value := self._value(branch.condition, dot):
                return self.text(branch.body, value if branch.keyword == "with" else dot)
        return ""

    def _value(self, source: str, dot: Any) -> Any:
        assignment = _ASSIGNMENT.fullmatch(source)
        value = self._pipeline(iter(_WORD.findall(assignment[2] if assignment else source)), dot)
        if assignment:
            self.variables[assignment[1]] = value
        return value

    def _pipeline(self, words: Iterator[str], dot: Any) -> Any:
        """Evaluate commands up to a closing bracket. Each result is the next's last argument."""
        piped: list[Any] = []
        command: list[Any] = []
        while True:
            word = next(words, ")")
            if word in ("|", ")"):
                first, *given = [*command, *piped]
                value = self._called(first, given)
                if word == ")":
                    return value
                piped, command = [value], []
            else:
                value = self._pipeline(words, dot) if word == "(" else self._operand(word, dot)
                command.append(value)

    def _called(self, first: Any, given: list[Any]) -> Any:
        if any(map(callable, given)) or (given and not callable(first)):
            raise NotStaticError
        self._count(*given)
        return first(*given) if callable(first) else first

    def _count(self, *values: Any) -> None:
        self.characters += sum(len(each) for each in values if isinstance(each, str))
        if self.characters > MAX_INCLUDED_CHARACTERS:
            raise NotStaticError

    def _operand(self, word: str, dot: Any) -> Any:
        if word[0] in '"`':
            text = word[1:-1]
            return text if word[0] == "`" else text.replace("\\n", "\n").replace('\\"', '"')
        if word.isdecimal() or word in _CONSTANTS:
            return _CONSTANTS[word] if word in _CONSTANTS else int(word)
        if word in self.functions:
            return self.functions[word]
        name, *members = word.split(".")
        value = dot if not name else self.variables[name] if "$" in name else self.functions[name]
        for member in filter(None, members):
            is_params = value is None or isinstance(value, dict)
            value = (value or {}).get(member.lower()) if is_params else value[member]
        return value
