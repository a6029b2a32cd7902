"""Run a model through sentence-transformers: on a GPU, or when it has no ONNX graph.

A GPU works in half precision, on batches of similar length. A fault of it fails no page.
"""

import ctypes
import subprocess
import sys
import threading
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from freshdex.errors import OutageError
from freshdex.model import Vectors
from freshdex.reasons import Reason
from freshdex.settings.embed import EmbedSettings

BATCH_TOKENS = 16_384  # padding included

_CUDA_CHECK = "import sys, torch; sys.exit(not torch.cuda.is_available())"


def load_torch_model(source: Path | str, revision: str | None = None) -> Any:
    """Load a model in float32 on the CPU."""
    return load_as_published(source, revision).float()


def load_as_published(source: Path | str, revision: str | None = None) -> Any:
    """Load a model in its files' precision. Code that a model brings with it is never run."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    return SentenceTransformer(str(source), device="cpu", revision=revision).eval()


class TorchModel:
    """A thread-safe wrapper of a sentence-transformers model."""

    def __init__(self, model: Any, device: str = "cpu") -> None:
        import torch

        torch.set_num_threads(1)
        self._model = model
        self._device = device
        self._placed = False
        self._tokenizing = threading.Lock()  # its tokenizer changes its own settings on each call

    def run(self, texts: Sequence[str], prompt: str) -> Vectors:
        """Embed the texts one at a time, since on a CPU padding costs more than a batch saves."""
        import numpy as np

        return np.concatenate([self.forward([text], prompt) for text in texts])

    def forward(self, texts: list[str], prompt: str, *, half: bool = False) -> Vectors:
        import numpy as np
        import torch
        from sentence_transformers.util import batch_to_device

        if not self._placed:  # here, so that a full device fails a batch and not the loading
            self._model.to(self._device)
            self._placed = True
        with self._tokenizing:
            features = self._model.preprocess(texts, prompt=prompt or None)
        with torch.inference_mode(), torch.autocast(self._device, torch.float16, enabled=half):
            output = self._model(batch_to_device(features, self._device))
        return np.asarray(output["sentence_embedding"].float().cpu().numpy())


def uses_gpu(settings: EmbedSettings) -> bool:
    return settings.precision != "int8" and may_use_gpu(settings)


def may_use_gpu(settings: EmbedSettings) -> bool:
    """Return whether these settings would embed on a GPU, were their precision float32."""
    return settings.device == "auto" and not settings.url and _has_gpu()


@cache
def _has_gpu() -> bool:
    """Return whether torch sees a GPU. Importing it takes seconds, so the driver is tried first."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if version("torch").endswith("+cpu"):
        return False
    # In a process of its own: one that has asked torch cannot fork children that use the GPU.
    command = [sys.executable, "-P", "-c", _CUDA_CHECK]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return result.returncode == 0


class Batches:
    """A thread-safe runner of GPU batches, one at a time, which halves a batch that fails."""

    def __init__(self, model: TorchModel) -> None:
        self._model = model
        self._lock = threading.Lock()

    def run(self, texts: Sequence[str], prompt: str, lengths: Sequence[int]) -> Vectors:
        import numpy as np

        waiting = sorted(range(len(texts)), key=lengths.__getitem__, reverse=True)
        budget = BATCH_TOKENS
        rows: dict[int, Vectors] = {}
        while waiting:
            longest = max(1, lengths[waiting[0]])
            batch = waiting[: max(1, budget // longest)]
            outcome = self._attempt([texts[position] for position in batch], prompt)
            if not isinstance(outcome, str):
                rows.update(zip(batch, outcome, strict=True))
                del waiting[: len(batch)]
            elif len(batch) > 1:
                budget = len(batch) // 2 * longest
            else:
                raise OutageError(
                    Reason.MODEL_UNAVAILABLE,
                    f"The GPU cannot embed even one passage: {outcome}. Free some of its memory, "
                    'restart this process, or set `embed.device` to "cpu".',
                )
        return np.stack([rows[position] for position in range(len(texts))])

    def _attempt(self, texts: list[str], prompt: str) -> Vectors | str:
        """Return the vectors, or the device's error as text: an exception would hold its memory."""
        import numpy as np

        try:
            with self._lock:
                vectors = self._model.forward(texts, prompt, half=True)
                if not np.isfinite(vectors).all():  # some models overflow float16
                    vectors = self._model.forward(texts, prompt)
                return vectors
        except RuntimeError as error:  # torch's OutOfMemoryError, and cuBLAS's plain one
            return str(error).partition("\n")[0].partition(". ")[0]
