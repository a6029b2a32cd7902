"""What stands in for the tokenizer and the token table of a model that is on a server."""

import math
import re
import zlib
from array import array
from collections.abc import Sequence
from itertools import islice

import numpy as np

from freshdex.embed.vectors import unit
from freshdex.model import Vectors

BYTES_PER_TOKEN = 4  # the usual size in prose, so that chunks come out as long as ever
SPECIAL_TOKENS = 4  # more than models put around a text
_BUCKETS = 1024
# Thai, Japanese and Chinese put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


class ByteTokens:
    """Calls every four bytes of UTF-8 a token."""

    @staticmethod
    def safe_limit(max_tokens: int) -> int:
        """How many of these fit in a model's limit even if it spends a token on every byte."""
        return (max_tokens - SPECIAL_TOKENS) // BYTES_PER_TOKEN

    def count(self, text: str) -> int:
        return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)

    def starts(self, text: str) -> Sequence[int]:
        owners = (offset for offset, character in enumerate(text) for _ in character.encode())
        return array("I", islice(owners, 0, None, BYTES_PER_TOKEN))


def word_vectors(texts: Sequence[str]) -> Vectors:
    """Hashed bags of words. Longer words weigh more, since they tend to be the rarer ones."""
    bags = np.zeros((len(texts), _BUCKETS), dtype=np.float32)
    for bag, text in zip(bags, texts, strict=True):
        for word in set(_WORD.findall(text.casefold())):
            spelling = word.encode()
            bucket, negative = divmod(zlib.crc32(spelling) % (2 * _BUCKETS), 2)
            bag[bucket] += math.log1p(len(spelling)) * (-1 if negative else 1)
    return unit(bags)
