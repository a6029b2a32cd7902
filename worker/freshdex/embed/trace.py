"""From a sentence-transformers model to an ONNX graph of one unpadded text."""

from pathlib import Path
from typing import Any

import onnx
import torch

from freshdex.embed.runtime import INPUT, OUTPUT


class _OneText(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any) -> Any:
        return self.model({"input_ids": ids})["sentence_embedding"]


def write_graph(model: Any, example: list[int], file: Path) -> None:
    torch.onnx.export(
        _OneText(model).eval(),
        (torch.tensor([example]),),
        str(file),
        input_names=[INPUT],
        output_names=[OUTPUT],
        dynamic_axes={INPUT: {1: "tokens"}},
        opset_version=17,
        dynamo=False,
    )
    onnx.save(onnx.load(file), file, save_as_external_data=True, location=f"{file.name}.data")
