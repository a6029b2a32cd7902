"""Trace a torch model into an ONNX graph, in little more memory than its layers take."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from freshdex.embed.local.onnx_graph import INPUT, OUTPUT
from freshdex.embed.prepare import weights
from freshdex.embed.prepare.cache import GRAPH, STATIC_TABLE, WEIGHTS

_ROWS_AT_ONCE = 4096


def move_token_table(model: Any, folder: Path) -> onnx.TensorProto:
    """Write a model's token table into `folder`, and have the model map it from there.

    The table is most of a multilingual model, and a text needs few of its rows. It is written in
    float32, as the first of the graph's weights, and in float16 for static vectors.
    """
    table = _token_lookup(model).weight
    parts = table.detach().split(_ROWS_AT_ONCE)
    with (folder / STATIC_TABLE).open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": tuple(table.shape)}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(part.half().numpy().tobytes() for part in parts)
    widened = (part.float().numpy() for part in parts)
    tensor = weights.write_in_parts("", table.shape, widened, folder)
    table.data = torch.from_numpy(weights.read(tensor, folder))
    return tensor


def write_graph(
    model: Any, table: onnx.TensorProto, length: int, folder: Path, *, masked: bool
) -> None:
    """Trace the model and save its graph unfused: ONNX Runtime fuses it for the CPU at hand."""
    if hasattr(model[0], "auto_model"):
        model[0].auto_model.set_attn_implementation("eager")  # traces to fewer operations
    module = _OneText(model, masked=masked).eval()
    traced = io.BytesIO()
    with torch.no_grad(), _one_token_only(model):
        torch.onnx.export(
            module,
            (torch.zeros(1, length, dtype=torch.int64),),
            traced,
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={INPUT: {1: "tokens"}},
            opset_version=17,
            dynamo=False,
            # The exporter would hold four copies of the weights. Without them they are inputs.
            export_params=False,
            do_constant_folding=False,
        )
    proto = onnx.load_from_string(traced.getvalue())
    with (folder / WEIGHTS).open("rb+") as file:  # an earlier try may have added to it
        file.truncate(_token_lookup(model).weight.nbytes)
    _add_weights(proto.graph, module, table, folder)
    onnx.save(proto, folder / GRAPH)


@contextmanager
def _one_token_only(model: Any) -> Iterator[None]:
    """Cut the token table down to its first row, as the exporter copies it to infer shapes."""
    lookup = _token_lookup(model)
    whole = lookup.weight.data, lookup.padding_idx
    lookup.weight.data, lookup.padding_idx = lookup.weight.data[:1].clone(), None
    try:
        yield
    finally:
        lookup.weight.data, lookup.padding_idx = whole


class _OneText(torch.nn.Module):  # type: ignore[misc]
    """A torch module that embeds one unpadded text, pooling included."""

    def __init__(self, model: Any, *, masked: bool) -> None:
        super().__init__()
        self.model = model
        self.masked = masked

    def forward(self, ids: Any) -> Any:
        mask = {"attention_mask": torch.ones_like(ids)} if self.masked else {}
        return self.model({"input_ids": ids, **mask})["sentence_embedding"]


def _add_weights(
    graph: onnx.GraphProto, module: Any, table: onnx.TensorProto, folder: Path
) -> None:
    """Turn the inputs that stand for a module's weights into constants of the graph."""
    state = module.state_dict(keep_vars=True)
    values = {each.name: state[each.name] for each in graph.input[1:]}
    del graph.input[1:]
    # A linear layer transposes its weights. Done here, ONNX Runtime can map the result.
    transposed = set()
    for node in list(graph.node):
        if node.op_type == "Transpose" and node.input[0] in values:
            values[node.output[0]] = values[node.input[0]].permute(*node.attribute[0].ints)
            transposed.add(node.input[0])
            graph.node.remove(node)
    unused = transposed - {name for node in graph.node for name in node.input}
    token_table = _token_lookup(module).weight
    for name, value in values.items():
        if value is token_table:
            graph.initializer.append(table)
            graph.initializer[-1].name = name
        elif name not in unused:
            graph.initializer.append(weights.write(name, value.detach().numpy(), folder))


def _token_lookup(model: Any) -> Any:
    kinds = (torch.nn.Embedding, torch.nn.EmbeddingBag)
    lookups = (each for each in model.modules() if isinstance(each, kinds))
    return max(lookups, key=lambda each: each.num_embeddings)
