"""Checks a chat model's claim against the passage that it cites.

A quote must have the passage's words, numbers and signs in the same order. Case, spacing,
punctuation and Markdown may differ, since models tidy those as they copy.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

_SHORTEST_FRAGMENT = 20  # letters, of a quote that is less than a sentence or a line
_LETTERS_PER_IDEOGRAPH = 3

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(
    rf"""(?V1x)
      (?:(?<![\w-])[-−])? \d+ (?:[.,]\d+)*
    | [{_UNSPACED}&&[\p{{L}}\p{{M}}]]
    | [[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+ (?:['’]t\b)?
    | (?<=\S[ ]?)> | !(?==) | [%\p{{S}}--[`|>]]
    """
)
_BREAK = regex.compile(r"\n|[.!?。！？][^\w\s]*(?:\s|$)|[。！？]")
_NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")
_THOUSANDS = regex.compile(r"(?<=\d),(?=\d{3}\b)")
# An address, a flag, or a name with an underscore.
_EXACT = regex.compile(r"(?://|\bwww\.|\]\()[^\s<>\"')\]`]+|(?<![\w-])--\w[\w-]*|\b[^\W_]+_\w+")


class _Token(NamedTuple):
    text: str
    start: int
    end: int


def true_quote(quote: str, passage: str) -> str | None:
    """Return a quote as its passage has it, or None if it is not there or too slight to count."""
    wanted, tokens = [token.text for token in _tokens(quote)], _tokens(passage)
    for first in _occurrences(wanted, [token.text for token in tokens]):
        after = first + len(wanted)
        is_whole = _is_break(passage, tokens, first) and _is_break(passage, tokens, after)
        if _letters("".join(wanted)) >= _SHORTEST_FRAGMENT or (is_whole and len(wanted) > 1):
            if quote.strip() in passage:
                return quote.strip()
            return _with_punctuation(passage, tokens[first].start, tokens[after - 1].end)
    return None


def adds_facts(statement: str, passage: str, question: str) -> bool:
    """Return whether a statement has a number, address or exact name that neither text has."""
    known = _folded(f"{passage}\n{question}")
    said = _folded(statement)
    if not _numbers(said) <= _numbers(known):
        return True
    return any(name.lstrip("](").rstrip(".,;:!?_") not in known for name in _EXACT.findall(said))


def _tokens(text: str) -> list[_Token]:
    return [_Token(_folded(found[0]), *found.span()) for found in _TOKEN.finditer(text)]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("−", "-").replace("’", "'")


def _numbers(text: str) -> set[str]:
    """Return a text's numbers, alike with a decimal comma and with a point."""
    return {number.replace(",", ".") for number in _NUMBER.findall(_THOUSANDS.sub("", text))}


def _occurrences(wanted: Sequence[str], tokens: Sequence[str]) -> Iterator[int]:
    """Yield each index at which the wanted tokens stand among the others."""
    needle, haystack = (f"\0{chr(0).join(each)}\0" for each in (wanted, tokens))
    index = searched = 0
    at = haystack.find(needle) if wanted else -1
    while at >= 0:
        index, searched = index + haystack.count("\0", searched, at), at
        yield index
        at = haystack.find(needle, at + 1)


def _is_break(passage: str, tokens: Sequence[_Token], index: int) -> bool:
    """Return whether a sentence or a line ends before the token with this index."""
    if index in (0, len(tokens)):
        return True
    return bool(_BREAK.search(passage[tokens[index - 1].end : tokens[index].start] + "x"))


def _letters(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(letter) == "W" for letter in text)
    return len(text) + wide * (_LETTERS_PER_IDEOGRAPH - 1)


def _with_punctuation(passage: str, start: int, end: int) -> str:
    """Return a span, with the marks that cling to its ends, such as backticks and a full stop."""
    before = regex.compile(r"(?r)[`*_(\[\"“-]*").match(passage, 0, start)
    after = regex.compile(r"[`*_)\]\"”.!?。！？]*").match(passage, end)
    return passage[before.start() if before else start : after.end() if after else end]
