"""The int8 graph: plain where that is good enough, calibrated where it is not, or else refused."""

import hashlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file, save_file

from freshdex.embed import load_model
from freshdex.embed.local.onnx_graph import Graph
from freshdex.embed.prepare import cache, calibration, quantize, weights
from freshdex.embed.tokens import Tokens
from freshdex.errors import UsageError
from freshdex.settings.embed import EmbedSettings
from tests.support.models import MINILM

TEXTS = [
    "Workers renew their leases while they work, so a dead worker's page is done again.",
    "Set `timeout` to 30 if the proxy is slow.",
    "El búho caza de noche y duerme de día.",
    "Die Rechnung wird am Monatsende verschickt.",
    "图书馆周一闭馆，其余时间照常开放。",
    "SELECT name FROM users WHERE id = 7;",
]


def agreement_of(entry, folder):
    ids = list(map(Tokens(entry / cache.TOKENIZER).ids, TEXTS))
    rough, exact = (Graph(each / cache.GRAPH).run(ids) for each in (folder, entry))
    return quantize.agreement(rough, exact)


def with_outlier(folder, size):
    """Add one huge activation, which the layer ignores and then cancels: harmless in float32."""
    file, layer = Path(folder, "model.safetensors"), "encoder.layer.0"
    values = load_file(file)
    values[f"{layer}.attention.output.LayerNorm.bias"][0] = size
    values[f"{layer}.intermediate.dense.weight"][:, 0] = 0
    values[f"{layer}.output.dense.weight"] *= 30
    values[f"{layer}.output.dense.bias"][0] = -size
    save_file(values, file, {"format": "pt"})
    return folder


def test_factors_are_powers_of_two_that_ignore_the_last_digits_and_silent_channels():
    random = np.random.default_rng(0)
    sizes, matrix = random.lognormal(size=200), random.normal(size=(200, 50)).astype(np.float32)
    sizes[:2], matrix[2] = (4096, 0), 0
    factors = calibration.factors(sizes, matrix)
    assert factors.dtype == np.float32
    assert set(np.frexp(factors)[0]) == {0.5}
    assert list(factors[:3]) == [64, 2**-3, 2**12]
    assert np.array_equal(calibration.factors(sizes * (1 + 1e-6), matrix), factors)


@pytest.mark.slow
def test_a_model_that_needs_no_calibration_gets_the_vectors_of_the_usual_quantizer(tmp_path):
    """Stored int8 collections were made with that one."""
    from onnxruntime.quantization import quantize_dynamic

    entry, usual = cache.prepared(MINILM), tmp_path / "usual.onnx"
    options = {"op_types_to_quantize": ["MatMul"], "per_channel": True, "reduce_range": True}
    quantize_dynamic(entry / cache.GRAPH, usual, **options)
    quantize.quantize(entry, tmp_path)
    ids = list(map(Tokens(entry / cache.TOKENIZER).ids, TEXTS))
    np.testing.assert_allclose(
        Graph(tmp_path / cache.GRAPH).run(ids), Graph(usual).run(ids), atol=1e-6
    )


@pytest.mark.slow
def test_calibration_saves_a_model_with_an_outlier(tiny, tmp_path):
    entry = cache.prepared(Path(with_outlier(tiny, 2000)))
    quantize.write_graph(entry, tmp_path, None)
    assert agreement_of(entry, tmp_path) < 0.9
    assert agreement_of(entry, cache.quantized(entry)) > 0.99


@pytest.mark.slow
def test_int8_that_strays_even_so_is_refused(tiny):
    with_outlier(tiny, 8_000_000)
    with pytest.raises(UsageError, match=r"strays too far from float32 \(mean cosine 0\.\d+"):
        load_model(EmbedSettings(model=tiny, precision="int8"))
    assert load_model(EmbedSettings(model=tiny)).embed_passages(TEXTS).shape == (6, 32)


@pytest.mark.slow
def test_the_default_model_agrees_in_int8_and_has_the_same_integers_on_every_machine(tmp_path):
    entry = cache.prepared(EmbedSettings().model, "d0638e6c9b1f30388df3fd3187951b547c422883")
    quantize.quantize(entry, tmp_path)
    assert agreement_of(entry, tmp_path) > 0.99
    tensors = onnx.load(tmp_path / cache.GRAPH, load_external_data=False).graph.initializer
    integers = (weights.read(t, tmp_path) for t in tensors if t.name.endswith("/weights"))
    digest = hashlib.sha256(b"".join(integers)).hexdigest()
    assert digest[:16] == "46dbaafc811759c3"
