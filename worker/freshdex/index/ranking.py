"""How text is matched and hits are ordered. Every constant that shapes a ranking is here."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from qdrant_edge import Bm25, Bm25Config, SparseVector, TokenizerType

from freshdex.index.protocol import Found

# These three are baked into stored vectors; the IDF is Qdrant's, at query time.
BM25_K1 = 1.2
BM25_B = 0.75
BM25_AVERAGE_TERMS = 80.0  # of a chunk with its context, stop words aside

# Hybrid search fuses this many of the best dense and the best keyword hits, inside Qdrant.
CANDIDATES = 100
# The constant of reciprocal rank fusion. A small one lets either ranking's best hits through. A
# question in other words than its answer's is found by the dense ranking alone, and the usual 60,
# or fusing scores (DBSF), buries that hit under those that both rank fairly well.
RRF_K = 5

# Asked for beyond the limit, so that a tie at the limit is ours to break, not the engine's.
SPARE_HITS = 16

# Han, kana and Hangul: scripts in which spaces do not mark the words.
_UNSPACED = re.compile(
    "[\u3005\u3041-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\U00020000-\U000323af]+"
)
# The code tokenizer takes `2024_report` for one number, and would not find it by its parts.
_DIGIT_LED = re.compile(r"\b_*\d\w*")


def passage_terms(text: str) -> SparseVector:
    return _bm25().embed_document(_spaced(text))


def query_terms(text: str) -> SparseVector:
    return _bm25().embed_query(_spaced(text))


def best(hits: Iterable[Found], limit: int) -> list[Found]:
    """Equal scores are ordered by content, so the order of writing does not show in results."""
    return sorted(hits, key=lambda hit: (-hit.score, hit.document, hit.id))[:limit]


@cache
def _bm25() -> Bm25:
    # Qdrant's own model, so the term ids are its ids. Its code tokenizer gives the words of the
    # default one, and for `max_wal_size` or `maxWalSize` both the parts and the whole.
    return Bm25(
        Bm25Config(k=BM25_K1, b=BM25_B, avg_len=BM25_AVERAGE_TERMS, tokenizer=TokenizerType.Code)
    )


def _spaced(text: str) -> str:
    text = _UNSPACED.sub(_characters_and_pairs, unicodedata.normalize("NFKC", text))
    return _DIGIT_LED.sub(lambda word: word[0].replace("_", " "), text)


def _characters_and_pairs(match: re.Match[str]) -> str:
    """Unlike a dictionary's words, these are the same in a short query and in a long passage."""
    run = match[0]
    pairs = (run[start : start + 2] for start in range(len(run) - 1))
    return f" {' '.join([*run, *pairs])} "
