"""Measuring text as a model will."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from tokenizers import Tokenizer

_REMEMBERED = 2048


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

    def starts(self, text: str) -> list[int]:
        [encoding] = self._tokenizer.encode_batch([text], add_special_tokens=False)
        return [start for start, _ in encoding.offsets]

    def bare_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Without special tokens."""
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def _ids(self, text: str) -> list[int]:
        # Unlike `encode`, the batch calls release the GIL.
        [encoding] = self._tokenizer.encode_batch_fast([text])
        return list(encoding.ids)
