"""The runtime of a dry run: a scratch catalog, a model that only counts, no index or webhook."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np

from freshdex.access import OPERATOR
from freshdex.catalog.db.scratch import ScratchCatalog
from freshdex.catalog.publishing.generations import Generation
from freshdex.catalog.sources import setting_origins
from freshdex.index.protocol import Index
from freshdex.machine import usable_cores
from freshdex.model import LoadedModel, Vectors
from freshdex.runtime import Runtime, has_catalog
from freshdex.settings.root import Settings


class ScratchRuntime(Runtime):
    embeds = False

    def index(self, generation: Generation) -> Index:
        return cast(Index, _NoIndex())

    def model(self, generation: Generation) -> LoadedModel:
        return cast(LoadedModel, _CountingModel(self.real_model(generation)))

    def real_model(self, generation: Generation) -> LoadedModel:
        return super().model(generation)


@contextmanager
def scratch_runtime(settings: Settings) -> Iterator[ScratchRuntime]:
    with ExitStack() as opened:
        original = None
        if has_catalog(settings):
            original = opened.enter_context(Runtime.open(settings, OPERATOR, reader=True)).catalog
        folder = Path(opened.enter_context(TemporaryDirectory(prefix="freshdex-dry-run-")))
        catalog = ScratchCatalog(folder, original)
        if original:
            with original.read() as old, catalog.write() as new:
                setting_origins.copy(old, new)
        silent = settings.model_copy(update={"webhooks": ()})
        yield opened.enter_context(ScratchRuntime(silent, catalog, usable_cores()))


class _CountingModel:
    """A stand-in model that chunks and counts tokens as the real one does, but embeds nothing."""

    def __init__(self, model: LoadedModel) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def embed_in_parts(self, passages: Sequence[str]) -> Iterator[Vectors]:
        yield np.empty((len(passages), 0), np.float32)


class _NoIndex:
    """A stand-in index that stores nothing. It has only what the index step calls."""

    session = kept_open = nullcontext

    def revisions(self, *_: object) -> dict[str, set[tuple[int, str]]]:
        return {}

    def upsert(self, *_: object) -> None: ...

    def retire(self, *_: object) -> None: ...
