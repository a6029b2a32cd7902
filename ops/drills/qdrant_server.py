"""The Qdrant server that the operator names for the drills, by the variables that the tests use."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from operator import methodcaller

from qdrant_client import QdrantClient

from freshdex.errors import FreshdexError
from freshdex.index.connection import connect

_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Server:
    url: str
    key: str = field(repr=False)


# Read on import, since a drill and a test both begin by clearing Freshdex's variables.
_URL = os.environ.get("FRESHDEX_TEST_QDRANT_URL")
NAMED = Server(_URL, os.environ.get("FRESHDEX_TEST_QDRANT_API_KEY", "")) if _URL else None


@contextmanager
def borrowed(server: Server, prefix: str) -> Iterator[None]:
    """Check that the server answers, and afterwards delete the collections with this prefix."""
    try:
        connection = connect(server.url, server.key, _TIMEOUT_SECONDS)
        connection.call(QdrantClient.get_collections)
    except FreshdexError as error:
        sys.exit(str(error).replace("FRESHDEX_QDRANT", "FRESHDEX_TEST_QDRANT"))
    version = connection.call(QdrantClient.info).version
    print(f"      Qdrant {version} at {server.url}, in collections named {prefix}-*", flush=True)
    with closing(connection):
        try:
            yield
        finally:
            for collection in connection.call(QdrantClient.get_collections).collections:
                if collection.name.startswith(prefix):
                    connection.call(methodcaller("delete_collection", collection.name))
