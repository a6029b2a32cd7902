"""A retriever for LangChain. It needs the extra `langchain`."""

import asyncio
from typing import Any

from freshdex.document import in_context
from freshdex.library import Dex
from freshdex.search_options import SearchOptions

try:
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
except ModuleNotFoundError as error:
    error.add_note("This retriever needs freshdex[langchain] or freshdex-client[langchain].")
    raise

__all__ = ["FreshdexRetriever"]


class FreshdexRetriever(BaseRetriever):
    """A LangChain retriever that takes the options of `Dex.search`, here and in `invoke`.

    A document's content begins with the hit's context, since a chain passes nothing else on.
    """

    dex: Dex
    k: int | None = None
    options: dict[str, Any] = {}  # noqa: RUF012

    def __init__(self, dex: Dex, **given: Any) -> None:
        fields = {name: given.pop(name) for name in type(self).model_fields if name in given}
        fields["options"] = fields.get("options", {}) | given
        SearchOptions.of(**fields["options"])  # fail now, and not at the first question
        super().__init__(**fields | {"dex": dex})

    def _get_relevant_documents(
        self, query: str, *, run_manager: object = None, **options: Any
    ) -> list[Document]:
        options.pop("verbose", None)  # LangChain's fields
        hits = self.dex.search(query, **{"k": self.k, **self.options, **options})
        notices = [notice.kind for notice in hits.notices]
        return [
            Document(
                in_context(hit.context, hit.text),
                id=hit.id,
                metadata=hit.metadata
                | {"link": hit.link, "score": hit.score, "also_at": hit.also_at}
                | {"relevance": hit.relevance, "notices": notices},
            )
            for hit in hits
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: object = None, **options: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self._get_relevant_documents, query, **options)
