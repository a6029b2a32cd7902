"""Tokenize a query without loading a whole vocabulary, which would be most of a cold search.

A byte-level BPE tokenizer only ever looks up pieces of its text. So one that knows just those
pieces, with the merges that make them, gives the same tokens.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from tokenizers.models import BPE
from tokenizers.pre_tokenizers import ByteLevel

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE tokenizer (settings TEXT);
CREATE TABLE tokens (token TEXT PRIMARY KEY, id INTEGER) WITHOUT ROWID;
CREATE TABLE merges (token TEXT, rank INTEGER, cut INTEGER, PRIMARY KEY (token, rank))
    WITHOUT ROWID;
"""
_NEXT_TOKEN = "SELECT token, id FROM tokens WHERE token >= ? ORDER BY token LIMIT 1"
_MERGES = "SELECT rank, token, cut FROM merges WHERE token = ?"
# These would make BPE look up something that is not in the text.
_EXTRAS = "dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix", "byte_fallback"
_AS_BYTES = ByteLevel(add_prefix_space=False, use_regex=False)


def write_vocabulary(tokenizer: dict[str, Any], file: Path) -> None:
    """Index a parsed `tokenizer.json` in `file`, if it is of the kind that `query_ids` can read."""
    if not _is_plain_byte_level(tokenizer):
        return
    model = tokenizer["model"]
    # Added tokens keep their ids only if the vocabulary has them when the tokenizer is loaded.
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    bare = {"model": model | {"vocab": added, "merges": []}, "truncation": None, "padding": None}
    merges = ((left + right, rank, len(left)) for rank, (left, right) in enumerate(model["merges"]))
    with closing(sqlite3.connect(file)) as database, database:
        database.executescript(_SCHEMA)
        database.execute("INSERT INTO tokenizer VALUES (?)", [json.dumps(tokenizer | bare)])
        database.executemany("INSERT INTO tokens VALUES (?, ?)", sorted(model["vocab"].items()))
        database.executemany("INSERT INTO merges VALUES (?, ?, ?)", merges)


def query_ids(file: Path, text: str) -> list[int]:
    """Return the token ids that the whole tokenizer gives a text, special tokens included."""
    letters = "".join(piece for piece, _ in _AS_BYTES.pre_tokenize_str(text))
    with closing(sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1", uri=True)) as database:
        [settings] = database.execute("SELECT settings FROM tokenizer").fetchone()
        vocabulary = dict(_tokens_within(database, letters))
        # BPE drops a byte that its vocabulary lacks, and then merges across the gap.
        if (known := "".join(filter(vocabulary.__contains__, letters))) != letters:
            vocabulary.update(_tokens_within(database, known))
        merges = sorted(row for token in vocabulary for row in database.execute(_MERGES, [token]))
    tokenizer = Tokenizer.from_str(settings)
    pairs = [(token[:cut], token[cut:]) for _, token, cut in merges]
    tokenizer.model = BPE(vocabulary, pairs, ignore_merges=tokenizer.model.ignore_merges)
    return list(tokenizer.encode(text).ids)


def _tokens_within(database: sqlite3.Connection, letters: str) -> Iterator[tuple[str, int]]:
    for start in range(len(letters)):
        for end in range(start + 1, len(letters) + 1):
            piece = letters[start:end]
            found = database.execute(_NEXT_TOKEN, [piece]).fetchone()
            if not found or not found[0].startswith(piece):
                break
            if found[0] == piece:
                yield found


def _is_plain_byte_level(tokenizer: dict[str, Any]) -> bool:
    model, splitter = tokenizer["model"], tokenizer["pre_tokenizer"] or {}
    steps = [s for s in splitter.get("pretokenizers", [splitter]) if s.get("type") != "Split"]
    return (
        model["type"] == "BPE"
        and not any(map(model.get, _EXTRAS))
        and not tokenizer["normalizer"]
        and [(s.get("type"), s.get("add_prefix_space")) for s in steps] == [("ByteLevel", False)]
    )
