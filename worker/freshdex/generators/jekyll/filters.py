"""The filters that Jekyll adds to Liquid or changes, but for those that need the site."""

from collections.abc import Callable
from html import escape
from typing import Any
from urllib.parse import quote, quote_plus

from liquid import is_undefined

from freshdex.generators.data import dig, moment, string
from freshdex.generators.jekyll.addresses import slugify
from freshdex.generators.jekyll.variables import Drop, UnknownError
from freshdex_producers.markdown import markdown_parser

_MARKDOWN = markdown_parser()


def items_of(value: object) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, list | range) else []


def text_of(value: object) -> str:
    return "" if is_undefined(value) else string(value)


def markdownify(text: object) -> str:
    """Return Markdown's HTML with no empty line, which would end it within other Markdown."""
    return str(_MARKDOWN.render(text_of(text))).replace("\n\n", "&#10;\n")


def _where(items: object, key: str, wanted: object) -> list[Any]:
    def has(value: object) -> bool:
        return text_of(wanted) in map(string, value if isinstance(value, list) else [value])

    return [item for item in items_of(items) if has(dig(item, *key.split(".")))]


def _sort(items: object, key: str = "", nils: str = "first") -> list[Any]:
    def rank(item: object) -> tuple[int, float, str]:
        value = dig(item, *key.split(".")) if key else item[0] if isinstance(item, tuple) else item
        if value is None:
            return (-1 if nils == "first" else 2), 0, ""
        return (0, value, "") if isinstance(value, int | float) else (1, 0, string(value))

    return sorted(items.items() if isinstance(items, dict) else items_of(items), key=rank)


def grouped(items: object, name_of: Callable[[object], str]) -> list[Drop]:
    groups: dict[str, list[Any]] = {}
    for item in items_of(items):
        groups.setdefault(name_of(item), []).append(item)
    return [Drop(name=name, items=each, size=len(each)) for name, each in groups.items()]


def _date(value: object, form: str) -> object:
    if value in ("now", "today"):
        raise UnknownError("the time of the build")
    return found.strftime(form) if (found := moment(text_of(value))) else value


def _sentence(items: object, word: str = "and") -> str:
    *first, last = [*map(string, items_of(items))] or [""]
    if len(first) < 2:
        return f" {word} ".join([*first, last])
    return f"{', '.join(first)}, {word} {last}"


FILTERS: dict[str, Any] = {
    "where": _where,
    "find": lambda *given: next(iter(_where(*given)), None),
    "sort": _sort,
    "group_by": lambda items, key: grouped(items, lambda item: string(dig(item, *key.split(".")))),
    "push": lambda items, item: [*items_of(items), item],
    "unshift": lambda items, item: [item, *items_of(items)],
    "pop": lambda items: items_of(items)[:-1],
    "shift": lambda items: items_of(items)[1:],
    "markdownify": markdownify,
    "smartify": text_of,
    "slugify": lambda text, *_: slugify(text_of(text)),
    "xml_escape": lambda text: escape(text_of(text)),
    "cgi_escape": lambda text: quote_plus(text_of(text)),
    "uri_escape": lambda text: quote(text_of(text), safe="/?#[]@!$&'()*+,;=:%"),
    "normalize_whitespace": lambda text: " ".join(text_of(text).split()),
    "number_of_words": lambda text, *_: len(text_of(text).split()),
    "array_to_sentence_string": _sentence,
    "date": _date,
    "date_to_string": lambda value, *_: _date(value, "%d %b %Y"),
    "date_to_long_string": lambda value, *_: _date(value, "%d %B %Y"),
    "date_to_xmlschema": lambda value: _date(value, "%Y-%m-%dT%H:%M:%S%z"),
}
