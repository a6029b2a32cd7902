"""Measuring text as a model will."""

from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from tokenizers import Tokenizer

_REMEMBERED = 2048
_TEXTS_AT_ONCE = 64
_PIECE_CHARACTERS = 200_000
_TELLING_CHARACTERS = 20_000


class Tokens:
    """A model's tokenizer that neither cuts nor pads. It never changes, so threads may share it."""

    def __init__(self, file: Path) -> None:
        self._tokenizer = Tokenizer.from_str(file.read_text("utf-8"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        # A chunk is measured when it is cut, when it is embedded, and when its cost is counted.
        self.ids = lru_cache(_REMEMBERED)(self._ids)

    def count(self, text: str) -> int:
        return len(self.ids(text))

    def starts(self, text: str) -> Sequence[int]:
        """Piece by piece, since the tokenizer needs a hundred bytes for each that it reads."""
        starts, offset = array("I"), 0
        while offset < len(text):
            end = offset + _PIECE_CHARACTERS
            if end < len(text):  # before a space, where tokenizers cut anyway
                end = max(text.rfind(" ", end - 1000, end), 0) or end
            [encoding] = self._tokenizer.encode_batch([text[offset:end]], add_special_tokens=False)
            starts.extend(offset + start for start, _ in encoding.offsets)
            offset = end
        return starts

    def bare_ids(self, texts: Sequence[str]) -> Iterator[list[int]]:
        """Without special tokens, and of a very long text only its start."""
        shortened = [text[:_TELLING_CHARACTERS] for text in texts]
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = shortened[start : start + _TEXTS_AT_ONCE]
            yield from (
                e.ids for e in self._tokenizer.encode_batch_fast(some, add_special_tokens=False)
            )

    def _ids(self, text: str) -> list[int]:
        # Unlike `encode`, the batch calls release the GIL.
        [encoding] = self._tokenizer.encode_batch_fast([text])
        return list(encoding.ids)
