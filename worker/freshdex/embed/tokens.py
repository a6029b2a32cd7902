"""Measuring text as a model will."""

from pathlib import Path

from tokenizers import Tokenizer


class Tokens:
    """A model's tokenizer that neither cuts nor pads. It never changes, so threads may share it."""

    def __init__(self, file: Path) -> None:
        self._tokenizer = Tokenizer.from_str(file.read_text("utf-8"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    def ids(self, text: str, *, special: bool = True) -> list[int]:
        # Unlike `encode`, the batch calls release the GIL.
        ids: list[int] = self._tokenizer.encode_batch_fast([text], add_special_tokens=special)[
            0
        ].ids
        return ids

    def count(self, text: str) -> int:
        return len(self.ids(text))

    def starts(self, text: str) -> list[int]:
        [encoding] = self._tokenizer.encode_batch([text], add_special_tokens=False)
        return [start for start, _ in encoding.offsets]
