"""Find the factors that move a model's outliers from its activations into its weights.

Dividing a channel of a product's input by a factor, and multiplying that row of its weights by the
same, leaves the product as it is. This is the method of SmoothQuant, on root mean squares.
"""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnx
from onnx.external_data_helper import uses_external_data

from freshdex.embed.local.onnx_graph import INPUT, open_session
from freshdex.embed.prepare import weights
from freshdex.embed.prepare.cache import GRAPH
from freshdex.embed.prepare.weights import Array
from freshdex.embed.tokens import Tokens

_TINY = 1e-12
# In powers of two, about the median. A channel that the texts left silent may not be so in others.
_LOWEST, _HIGHEST = -3, 12


def calibration_texts(tokens: Tokens, max_tokens: int) -> list[list[int]]:
    """Return the token ids of passages of manuals, code and prose, in many languages."""
    texts = files(__package__).joinpath("calibration.txt").read_text("utf-8").strip().split("\n\n")
    return [tokens.ids(text)[:max_tokens] for text in texts]


def channel_sizes(entry: Path, names: Sequence[str], texts: list[list[int]]) -> dict[str, Array]:
    """Run the float32 graph on the texts, and return each named activation's RMS by channel.

    Each token is scaled by its largest value first, so that a few huge ones do not decide.
    """
    model = onnx.load(entry / GRAPH, load_external_data=False)
    graph = model.graph
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    # A graph that is not read from its folder cannot find its weights, so they become inputs.
    mapped = {}
    for tensor in list(filter(uses_external_data, graph.initializer)):
        mapped[tensor.name] = weights.read(tensor, entry)
        graph.input.append(
            onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        )
        graph.initializer.remove(tensor)
    session = open_session(model.SerializeToString())
    squares: dict[str, list[Array]] = {name: [] for name in names}
    for ids in texts:
        outputs = session.run(names, {INPUT: np.array([ids], dtype=np.int64), **mapped})
        for name, output in zip(names, outputs, strict=True):
            rows = np.abs(output.reshape(-1, output.shape[-1]), dtype=np.float64)
            rows /= rows.max(axis=1, keepdims=True) + _TINY
            squares[name].append(np.square(rows).sum(axis=0))
    count = sum(map(len, texts))
    return {name: np.sqrt(np.sum(each, axis=0) / count) for name, each in squares.items()}


def factors(sizes: Array, matrix: Array) -> Array:
    """Return the factor for each channel that makes its input and its weights alike in size.

    Each is a power of two. So applying it rounds nothing, and the last digits of `sizes`, in which
    processors differ, do not reach the graph unless a factor lies just between two powers.
    """
    row_sizes = np.sqrt(np.square(matrix, dtype=np.float64).mean(axis=1))
    exponents = np.round(np.log2((sizes + _TINY) / (row_sizes + _TINY)) / 2).astype(np.int32)
    exponents = np.clip(exponents - int(np.median(exponents)), _LOWEST, _HIGHEST)
    return np.asarray(np.ldexp(np.float32(1), exponents))
