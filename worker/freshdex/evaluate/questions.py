"""Read a question set from JSON lines, or from the CSV that a spreadsheet saves."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from w3lib.encoding import html_to_unicode

from freshdex.errors import UsageError
from freshdex.search_options import MAX_QUERY_CHARACTERS, MAX_WORDINGS
from freshdex_producers.csv_shape import Shape, guess_shapes, read_rows

MAX_BYTES = 50_000_000
MAX_QUOTE_CHARS = 10_000
MAX_TITLE_ROWS = 20

_SEPARATORS = ",;\t|"
_SYNONYMS = {
    "query": "question",
    "questions": "question",
    "url": "page",
    "evidence": "quote",
    "lang": "language",
}
_COLUMN = re.compile(r"([a-z]+)[ _-]?(\d*)")
_FIELDS = ("id", "question", "kind", "language", "answer")

_Column = tuple[str, str]  # a name and a number: "quote 2" is ("quote", "2")


@dataclass(frozen=True, slots=True)
class Evidence:
    """Words that answer a question. `page` is a URL or the end of its path; empty means any."""

    page: str
    quote: str


@dataclass(frozen=True, slots=True)
class Question:
    id: str | int  # as the file gives it, so that other programs can join results to it
    question: str
    evidence: tuple[Evidence, ...] = ()  # all of it is needed; none marks an unanswerable question
    kind: str = ""
    language: str = ""
    answer: str = ""  # a reference for the judge, who otherwise goes by the evidence
    also: tuple[str, ...] = ()  # other wordings, which are searched with it


class _LineError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def read_questions(path: Path) -> list[Question]:
    """Read every question, or refuse the file naming the line at fault.

    A question without an id is known by its position, from 1.
    """
    text = _read_text(path)
    try:
        if text.lstrip().startswith(("{", "[")) or path.suffix.lower() in (".json", ".jsonl"):
            found = [(line, _from_object(line, item)) for line, item in _json_values(text)]
        else:
            found = _from_sheet(text)
        questions = list(_validated(found))
    except _LineError as error:
        raise UsageError(f"{path}, {error}") from None
    if not questions:
        raise UsageError(f"{path} holds no questions: write one a line.")
    return questions


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the questions in {path}: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise UsageError(f"{path} is over {MAX_BYTES // 10**6} MB: split the questions up.")
    encoding, text = html_to_unicode("text/plain; charset=utf-8", raw)
    if "\0" in text or text.count("\ufffd") > raw.count("\ufffd".encode(encoding)):
        raise UsageError(
            f'{path} is not UTF-8 text. Save it as UTF-8: in a spreadsheet, choose "CSV UTF-8".'
        )
    return re.sub(r"\r+\n|\r", "\n", text).replace("\xa0", " ").rstrip("\x1a")


def _validated(found: Iterable[tuple[int, Question]]) -> Iterator[Question]:
    first_seen: dict[str, int] = {}
    labels: dict[str, str] = {}

    def label(typed: str) -> str:
        """Return the first form seen of a label, so that `Table` and `table` are one group."""
        return labels.setdefault(unicodedata.normalize("NFKC", typed).casefold().strip("."), typed)

    for position, (line, question) in enumerate(found, 1):
        if not question.question:
            raise _LineError(line, 'the "question" is missing or empty.')
        if not any(map(str.isalnum, question.question)):
            raise _LineError(line, 'the "question" holds no words. Take the line out.')
        if len(question.also) > MAX_WORDINGS:
            raise _LineError(line, f'"also" has over {MAX_WORDINGS} wordings. Keep the best.')
        if any(len(wording) > MAX_QUERY_CHARACTERS for wording in question.also):
            raise _LineError(line, f"a wording is over {MAX_QUERY_CHARACTERS:,} characters.")
        for item in question.evidence:
            if not any(map(str.isalnum, item.quote)):
                raise _LineError(line, 'evidence needs a "quote": words copied from the page.')
            if len(item.quote) > MAX_QUOTE_CHARS:
                raise _LineError(line, f"a quote is over {MAX_QUOTE_CHARS:,} characters. Trim it.")
        name = position if question.id == "" else question.id
        if str(name) in first_seen:
            earlier = first_seen[str(name)]
            raise _LineError(line, f"line {earlier} has the id {name!r} too. Give each its own.")
        first_seen[str(name)] = line
        kind, language = label(question.kind), label(question.language)
        yield replace(question, id=name, kind=kind, language=language)


def _json_values(text: str) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value with its line. Indented objects and one outer list are accepted."""
    decoder = json.JSONDecoder()
    visible = re.compile(r"\S")
    line, counted, end = 1, 0, 0
    while start := visible.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            raise _LineError(line, f"this is not valid JSON ({error}).") from None
        for item in value if isinstance(value, list) else [value]:
            yield line, item


def _from_object(line: int, item: Any) -> Question:
    if not isinstance(item, dict):
        raise _LineError(line, 'expected an object such as {"id": "q1", "question": "..."}.')
    listed = item.get("evidence") or ([item] if "quote" in item else [])
    listed = listed if isinstance(listed, list) else [listed]
    if not all(isinstance(entry, dict) for entry in listed):
        raise _LineError(line, '"evidence" must be a list of {"page": "...", "quote": "..."}.')

    def text(holder: dict[str, Any], key: str) -> str:
        value = holder.get(key)
        if isinstance(value, dict | list):
            raise _LineError(line, f'"{key}" must be text.')
        words = "" if value is None else str(value).strip()
        if re.search("[\ud800-\udfff]", words):
            raise _LineError(line, f'"{key}" holds half of a surrogate pair. Take it out.')
        return words

    fields = {key: text(item, key) for key in _FIELDS}
    evidence = [Evidence(text(e, "page") or text(e, "url"), text(e, "quote")) for e in listed]
    wordings = also if isinstance(also := item.get("also"), list) else [also]
    others = filter(None, (text({"also": wording}, "also") for wording in wordings))
    question = Question(evidence=tuple(evidence), also=tuple(others), **fields)
    return replace(question, id=item["id"]) if type(item.get("id")) is int else question


def _from_sheet(text: str) -> list[tuple[int, Question]]:
    """Read CSV questions. A row that repeats or omits the question above adds evidence to it."""
    found: list[tuple[int, Question, list[Evidence]]] = []
    for line, cells in _records(text):
        also = tuple(wording for (name, _), wording in cells.items() if name == "also" and wording)
        fields = {key: cells.get((key, ""), "") for key in _FIELDS}
        row = Question(evidence=(), also=also, **fields)
        evidence = [
            Evidence(cells.get(("page", number)) or cells.get(("page", ""), ""), quote)
            for (name, number), quote in cells.items()
            if name == "quote" and quote
        ]
        if cells.get(("page", "")) and not evidence:
            evidence = [Evidence(cells["page", ""], "")]  # refused later, for want of a quote
        above = found[-1][1] if found else None
        if above and row.id in ("", above.id) and row.question in ("", above.question):
            first_line, _, quotes = found[-1]
            above = replace(above, also=tuple(dict.fromkeys(above.also + also)))
            found[-1] = first_line, above, quotes + evidence
        else:
            found.append((line, row, evidence))
    return [(line, replace(row, evidence=tuple(items))) for line, row, items in found]


def _records(text: str) -> Iterator[tuple[int, dict[_Column, str]]]:
    """Yield each filled row under the header, with its line, as cells by column."""
    if not text.strip():
        return
    lines = io.StringIO(text).readlines()
    header_line, separator, columns = _header(lines)
    if len(columns) == 1:
        separator = "\0"  # a plain list, in which commas belong to the questions
    rows = read_rows(lines[header_line:], separator, strict=True)
    line = header_line + 1
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise _LineError(
                    line,
                    f"there are more cells than columns. Put a cell that holds {separator!r}"
                    " in double quotes.",
                )
            if any(cells) and list(map(_column, cells)) != columns:
                yield line, dict(zip(columns, cells, strict=False))
            line = header_line + rows.line_num + 1
    except csv.Error as error:
        raise _LineError(line, f"this is not valid CSV ({error}). Check its quotes.") from None


def _header(lines: list[str]) -> tuple[int, str, list[_Column]]:
    """Return the line, separator and columns of the row that names a `question` column."""
    sample = [line[:10_000] for line in lines[: MAX_TITLE_ROWS + 1]]
    shape = guess_shapes(sample, _SEPARATORS, _header_score, MAX_TITLE_ROWS)[0]
    line, (columns, known) = shape.title_rows + 1, _columns(shape)
    if ("question", "") not in known:
        raise _LineError(
            1, 'no column is named "question". Begin with a header such as: question,page,quote'
        )
    if twice := next((name for name, number in known if known.count((name, number)) > 1), None):
        raise _LineError(line, f'two columns mean "{twice}". Rename one, as in "quote 2".')
    return line, shape.separator, columns


def _header_score(shape: Shape) -> tuple[bool, int, int]:
    """Score the first row as a header. A title that reads "Questions" loses to a fuller row."""
    columns, known = _columns(shape)
    return ("question", "") in known, len(known), len(columns)


def _columns(shape: Shape) -> tuple[list[_Column], list[_Column]]:
    """Return the columns that the first row names, and those of them that Freshdex reads."""
    columns = list(map(_column, next(read_rows(shape.lines[:1], shape.separator), [])))
    read = (*_FIELDS, "also", "page", "quote")
    return columns, [column for column in columns if column[0] in read]


def _column(title: str) -> _Column:
    match = _COLUMN.fullmatch(title.strip().casefold())
    if match is None:
        return title, ""
    return _SYNONYMS.get(match[1], match[1]), "" if match[2] == "1" else match[2]
