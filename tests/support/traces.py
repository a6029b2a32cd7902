"""Looking for what is left of a text, wherever an installation could keep it."""

import os
import subprocess

import sqlalchemy as sa

from freshdex.catalog.content.blobs import BODIES, TEXTS
from freshdex.catalog.db import schema


def traces_of(freshdex, *words):
    """The files of the data folder and the tables of the catalog that hold any of the words."""
    files, contents = _files_with(freshdex.env["DATA"], words), {}
    with freshdex.runtime() as runtime, runtime.catalog.read() as tx:
        for table in schema.metadata.tables.values():
            contents[table.name] = repr(tx.run(sa.select(table)).all()).encode()
        for table, blobs in ((schema.bodies, BODIES), (schema.texts, TEXTS)):  # compressed
            hashes = tx.values(sa.select(table.c.hash))
            contents[table.name] = b"".join(blobs.read(tx, each) for each in hashes)
    tables = [name for name, held in contents.items() if any(w.encode() in held for w in words)]
    return files + tables


def _files_with(folder, words):
    if not folder.exists():  # as with PostgreSQL and a Qdrant server
        return []
    # In another process: one that closes a SQLite file loses its own connections' locks on it.
    grep = ["grep", "-rlF", *(f"-e{word}" for word in words), folder]
    found = subprocess.run(grep, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.splitlines()


def vector_keys(runtime, word=None):
    """The keys of all stored vectors, or of those of the passages that have this word."""
    query = sa.select(schema.vectors.c.key)
    if word:
        column = schema.passages.c
        query = sa.select(column.vector_key).where(column.document.contains(word))
    with runtime.catalog.read() as tx:
        return set(tx.values(query))
