"""Runs mcp-server-qdrant's own settings and reading code. The query's vector comes on stdin."""

import asyncio
import json
import sys
from types import SimpleNamespace

from mcp_server_qdrant.embeddings.fastembed import FastEmbedProvider
from mcp_server_qdrant.qdrant import QdrantConnector
from mcp_server_qdrant.settings import EmbeddingProviderSettings, QdrantSettings


class GivenVector(FastEmbedProvider):
    """A stand-in for FastEmbed's model. The vector's name is still the server's to work out."""

    def __init__(self, model_name):
        self.embedding_model = SimpleNamespace(model_name=model_name)

    async def embed_query(self, query):
        return json.load(sys.stdin)


settings = QdrantSettings()
assert settings.read_only
provider = GivenVector(EmbeddingProviderSettings().model_name)
connector = QdrantConnector(settings.location, settings.api_key, settings.collection_name, provider)
for entry in asyncio.run(connector.search("")):
    print(entry.metadata["url"], entry.content)
