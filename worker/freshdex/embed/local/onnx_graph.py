"""Run an exported graph with ONNX Runtime, one text at a time on each core."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from freshdex.model import Vectors

INPUT, OUTPUT = "input_ids", "vector"


class Graph:
    """A loaded ONNX graph. It is thread-safe: a run releases the GIL and keeps no state."""

    def __init__(self, file: Path, *, for_queries: bool = False, streams: int = 1) -> None:
        # Streams take texts from all callers, so no core idles while another has a long page.
        self._map = ThreadPoolExecutor(streams, "embed").map if streams > 1 else map
        self._session = open_session(file, for_queries=for_queries)

    def run(self, texts: Sequence[Sequence[int]]) -> Vectors:
        feeds = ({INPUT: np.array([ids], dtype=np.int64)} for ids in texts)
        outputs = self._map(partial(self._session.run, [OUTPUT]), feeds)
        return np.concatenate([vector for (vector,) in outputs])


def open_session(graph: Path | bytes, *, for_queries: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it would keep a plan for every length of text
    if for_queries:
        # Use the weights where they are mapped: repacking them pays only over many texts.
        options.add_session_config_entry("session.disable_prepacking", "1")
    return onnxruntime.InferenceSession(
        graph,
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # slower than the two steps it replaces
    )
