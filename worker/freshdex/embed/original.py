"""Running a model through sentence-transformers: on a GPU, or when it has no graph."""

import ctypes
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from freshdex.model import Vectors

GPU_BATCH_TOKENS = 16_384  # padding included


def has_gpu() -> bool:
    """Asks torch only where NVIDIA's driver is installed, since importing it takes seconds."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if version("torch").endswith("+cpu"):
        return False
    import torch

    return bool(torch.cuda.is_available())


def load_original(source: Path | str, revision: str | None = None) -> Any:
    """The model in float32 on the CPU. Code that a model brings with it is never run."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    return SentenceTransformer(str(source), device="cpu", revision=revision).float().eval()


def batches_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Positions, longest first, in groups that stay within `budget` tokens once padded."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(order):
        size = max(1, budget // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size


class Original:
    """Threads may share it. `batched` is the way to use a GPU: like lengths, half precision."""

    def __init__(self, model: Any, device: str = "cpu", *, batched: bool = False) -> None:
        import torch

        torch.set_num_threads(1)
        self._model = model.to(device)
        self._device = device
        self._batched = batched
        self._tokenizing = threading.Lock()  # its tokenizer changes its own settings on each call

    def run(self, texts: Sequence[str], prompt: str, lengths: Sequence[int]) -> Vectors:
        rows: dict[int, Vectors] = {}
        for batch in batches_by_length(lengths, GPU_BATCH_TOKENS if self._batched else 0):
            chosen = [texts[position] for position in batch]
            vectors = self._forward(chosen, prompt, half=self._batched)
            if self._batched and not np.isfinite(vectors).all():  # some models overflow float16
                vectors = self._forward(chosen, prompt, half=False)
            rows.update(zip(batch, vectors, strict=True))
        return np.stack([rows[position] for position in range(len(texts))])

    def _forward(self, texts: list[str], prompt: str, *, half: bool) -> Vectors:
        import torch
        from sentence_transformers.util import batch_to_device

        with self._tokenizing:
            features = self._model.preprocess(texts, prompt=prompt or None)
        with torch.inference_mode(), torch.autocast(self._device, torch.float16, enabled=half):
            output = self._model(batch_to_device(features, self._device))
        return np.asarray(output["sentence_embedding"].float().cpu().numpy())
