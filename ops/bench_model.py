"""Other ways to run a model, against Freshdex's own: `python -m ops.bench_model FOLDER`.

OpenVINO takes part if it is installed.
"""

import argparse
import logging
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

from freshdex.chunk import chunk
from freshdex.clean import clean_file
from freshdex.embed import load_model
from freshdex.embed.local.onnx_graph import INPUT, Graph
from freshdex.embed.prepare import cache
from freshdex.embed.prepare.calibration import calibration_texts
from freshdex.embed.prepare.quantize import agreement, input_sizes, write_graph
from freshdex.embed.tokens import Tokens
from freshdex.model import Vectors
from freshdex.settings.chunk import ChunkSettings
from freshdex.settings.clean import CleanSettings
from freshdex.settings.embed import EmbedSettings
from ops.speed.measure import hardware

CALIBRATION_TEXTS = 32

Ids = list[int]
Run = Callable[[Sequence[Ids]], Vectors]


def ways(entry: Path, calibration: Sequence[Ids], scratch: Path) -> Iterator[tuple[str, Run]]:
    # Only now, since importing `freshdex.embed` is what switches its telemetry off.
    from onnxruntime import quantization
    from onnxruntime.transformers.optimizer import optimize_model

    graph = entry / cache.GRAPH
    yield "float32", Graph(graph).run

    own_texts = calibration_texts(Tokens(entry / cache.TOKENIZER), EmbedSettings().max_tokens)
    for name, sizes in (("plain int8", None), ("calibrated int8", input_sizes(entry, own_texts))):
        (folder := scratch / name).mkdir()
        write_graph(entry, folder, sizes)
        yield name, Graph(folder / cache.GRAPH).run

    fused, static = scratch / "fused.onnx", scratch / "static.onnx"
    optimize_model(str(graph), opt_level=0).save_model_to_file(str(fused))
    yield "transformer optimizer", Graph(fused).run

    feeds = ({INPUT: np.array([ids])} for ids in calibration)
    quantization.quantize_static(
        graph,
        static,
        SimpleNamespace(get_next=partial(next, feeds, None)),
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"MatMulConstBOnly": True, "OpTypesToExcludeOutputQuantization": ["MatMul"]},
        op_types_to_quantize=["MatMul"],
        weight_type=quantization.QuantType.QInt8,
        per_channel=True,
        reduce_range=True,
    )
    yield "static int8", Graph(static).run

    if find_spec("openvino"):
        yield "OpenVINO", _in_openvino(graph)
        yield "OpenVINO, static int8", _in_openvino(static)


def _in_openvino(graph: Path) -> Run:
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # it has the telemetry
    alone = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    core = import_module("openvino").Core()
    model = core.compile_model(graph, "CPU", {**alone, "INFERENCE_PRECISION_HINT": "f32"})
    return lambda texts: np.concatenate([model(np.array([ids]))[0] for ids in texts])


def race(runs: dict[str, Run], texts: Sequence[Ids]) -> None:
    """Each text goes through every way in turn, so that a busy machine slows them all alike."""
    seconds = dict.fromkeys(runs, 0.0)
    vectors: dict[str, list[Vectors]] = {name: [] for name in runs}
    for run in runs.values():
        run(texts[:1])
    for ids in texts:
        for name, run in runs.items():
            started = time.process_time()
            vectors[name].extend(run([ids]))
            seconds[name] += time.process_time() - started
    print(f"{'':<24}{'tokens a CPU second':>20}{'ratio':>8}{'agreement':>12}")
    for name in runs:
        rate, ratio = sum(map(len, texts)) / seconds[name], seconds["float32"] / seconds[name]
        agreed = agreement(np.stack(vectors[name]), np.stack(vectors["float32"]))
        print(f"{name:<24}{rate:>20,.0f}{ratio:>8.2f}{agreed:>12.4f}")


def main(folder: Path, name: str, count: int) -> None:
    model = load_model(EmbedSettings(model=name, precision="float32"))
    documents = (clean_file(file, CleanSettings()) for file in sorted(folder.rglob("*.html")))
    passages = [c.embedded for each in documents for c in chunk(each, ChunkSettings(), model)]
    if len(passages) < count + CALIBRATION_TEXTS:
        sys.exit(f"The HTML files in {folder} give only {len(passages)} passages.")
    entry = cache.prepared(cache.locate(name))
    sample = random.Random(0).sample(passages, count + CALIBRATION_TEXTS)
    texts = list(map(Tokens(entry / cache.TOKENIZER).ids, sample))
    logging.disable(logging.WARNING)  # the quantizer's advice
    print(f"{name}, on one of {hardware()}")
    with TemporaryDirectory() as scratch:
        race(dict(ways(entry, texts[count:], Path(scratch))), texts[:count])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="HTML files, whose chunks are the texts")
    parser.add_argument("--model", default=EmbedSettings().model)
    parser.add_argument("--texts", type=int, default=40, help="how many to time")
    arguments = parser.parse_args()
    main(arguments.folder, arguments.model, arguments.texts)
