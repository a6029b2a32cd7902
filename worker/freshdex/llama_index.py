"""A retriever for LlamaIndex. It needs the extra `llama-index`."""

import asyncio
from typing import Unpack

from freshdex.library.dex import Dex, SearchKeywords
from freshdex.results import Hit
from freshdex.search_options import SearchOptions

try:
    from llama_index.core.callbacks import CallbackManager
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
except ModuleNotFoundError as error:
    error.add_note("This retriever needs freshdex[llama-index] or freshdex-client[llama-index].")
    raise

__all__ = ["FreshdexRetriever"]

_FOR_THE_MODEL = ("context", "link", "links")  # the other keys would only fill its prompt


class FreshdexRetriever(BaseRetriever):
    """A LlamaIndex retriever that takes the options of `Dex.search`."""

    def __init__(
        self,
        dex: Dex,
        k: int | None = None,
        *,
        callback_manager: CallbackManager | None = None,
        **options: Unpack[SearchKeywords],
    ) -> None:
        SearchOptions.of(k=k, **options)  # a mistake shows now, and not at the first question
        super().__init__(callback_manager)
        self._dex, self._k, self._options = dex, k, options

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        hits = self._dex.search(query_bundle.query_str, self._k, **self._options)
        return [_node(hit, [notice.kind for notice in hits.notices]) for hit in hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(hit: Hit, notices: list[str]) -> NodeWithScore:
    metadata = hit.metadata | {"context": hit.context, "link": hit.link, "also_at": hit.also_at}
    metadata |= {"relevance": hit.relevance, "notices": notices}
    hidden = [key for key in metadata if key not in _FOR_THE_MODEL]
    node = TextNode(
        id_=hit.id,
        text=hit.text,
        metadata=metadata,
        excluded_llm_metadata_keys=hidden,
        excluded_embed_metadata_keys=[key for key in metadata if key != "context"],
    )
    return NodeWithScore(node=node, score=hit.score)
