"""Bodies and texts: compressed, and stored once for each content hash.

One that differs little from its predecessor is stored as its difference from a *base*, which is
always whole. So a read takes two rows at most, however long the page's history is.
"""

import hashlib
import zlib
from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa
import zstandard

from freshdex.catalog.database import Tx
from freshdex.catalog.prepared import Prepared
from freshdex.catalog.schema import bodies, captures, texts, versions

_LEVEL = 3
_LARGEST_DIFFERENCE = 1 / 3  # of the whole. Past this, it pays to start on a new base
_MOST_BYTES_COMPARED = 2**25  # which bounds the memory that a difference takes


class _Base(NamedTuple):
    hash: str
    content: bytes


def digest(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


class Blobs:
    def __init__(self, table: sa.Table, used_by: sa.Column[Any]) -> None:
        self._table = table
        self._unused = ~sa.exists().where(used_by == table.c.hash)
        base, the_blob = table.alias("base"), table.c.hash == sa.bindparam("hash")
        both = sa.select(table.c.compressed, base.c.compressed).where(the_blob)
        self._read = Prepared(both.outerjoin_from(table, base, base.c.hash == table.c.base_hash))
        whole = sa.select(sa.func.coalesce(table.c.base_hash, table.c.hash)).where(the_blob)
        kept = sa.select(base.c.hash).where(base.c.hash == whole.scalar_subquery())
        self._keep_base = Prepared(kept.with_for_update(read=True, key_share=True))

    def store(self, tx: Tx, content: bytes, *, after: str | None) -> str:
        """`after` is the hash of what it replaces. Returns its own."""
        content_hash, base = digest(content), None
        # A scratch copy has only the hashes of its original's rows.
        if after and not tx.original and (base_hash := self._keep_base.value(tx, hash=after)):
            base = _Base(base_hash, self.read(tx, base_hash))
        tx.insert_new(self._table, [{"hash": content_hash, **_encoded(content, base)}])
        return content_hash

    def has(self, tx: Tx, content_hash: str) -> bool:
        return bool(self._read.run(tx, hash=content_hash))

    def read(self, tx: Tx, content_hash: str) -> bytes:
        [(own, base)] = self._read.run(tx, hash=content_hash)
        if not own and tx.original:
            with tx.original.read() as original:
                return self.read(original, content_hash)
        return zlib.decompress(own) if base is None else _patched(zlib.decompress(base), own)

    def all_unused(self, tx: Tx) -> list[str]:
        """The differences first, or they would be stored anew only to be deleted."""
        query = sa.select(self._table.c.hash).where(self._unused)
        return tx.values(query.order_by(self._table.c.base_hash.is_(None)))

    def delete_unused(self, tx: Tx, hashes: Collection[str]) -> None:
        """What rests on one of them is stored anew, so that none of its bytes has to stay."""
        row = self._table.c
        chosen = sa.select(row.hash).where(row.hash.in_(hashes), self._unused)
        doomed = tx.values(chosen.order_by(row.hash).with_for_update())
        resting = sa.select(row.hash).where(row.base_hash.in_(doomed), row.hash.not_in(doomed))
        base = None
        for own in tx.values(resting.order_by(row.base_hash).with_for_update(key_share=True)):
            content = self.read(tx, own)
            stored = _encoded(content, base)
            tx.run(sa.update(self._table).where(row.hash == own).values(stored))
            base = base if stored["base_hash"] else _Base(own, content)
        tx.run(sa.delete(self._table).where(row.hash.in_(doomed)))


BODIES = Blobs(bodies, captures.c.body_hash)
TEXTS = Blobs(texts, versions.c.content_hash)


def _encoded(content: bytes, base: _Base | None) -> dict[str, Any]:
    whole = zlib.compress(content, _LEVEL)
    if base and len(base.content) + len(content) <= _MOST_BYTES_COMPARED:
        difference = _difference(base.content, content)
        if len(difference) < _LARGEST_DIFFERENCE * len(whole):
            return {"compressed": difference, "base_hash": base.hash}
    return {"compressed": whole, "base_hash": None}


def _difference(base: bytes, content: bytes) -> bytes:
    # As `zstd --patch-from` does: the window reaches back over all of the base.
    window = max((len(base) + len(content)).bit_length(), zstandard.WINDOWLOG_MIN)
    far = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL,
        source_size=len(content),
        dict_size=len(base),
        window_log=window,
        hash_log=window - 3,
    )
    compressor = zstandard.ZstdCompressor(dict_data=_dictionary(base), compression_params=far)
    return compressor.compress(content)


def _patched(base: bytes, difference: bytes) -> bytes:
    return zstandard.ZstdDecompressor(dict_data=_dictionary(base)).decompress(difference)


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)
