"""Which precision a collection gets and keeps. The tiny model plays the default one."""

from pathlib import Path

import pytest

from freshdex.embed import load_model
from freshdex.embed.local import model, sentence_transformer
from freshdex.embed.prepare import cache
from freshdex.errors import UsageError
from freshdex.machine import has_vnni
from freshdex.settings.embed import EmbedSettings
from tests.support.models import MINILM, EmbeddingsStandIn


@pytest.fixture
def machine(monkeypatch, light_model):
    """Return a function that sets what this machine seems to have. It starts with VNNI alone."""

    def pretend(*, vnni=True, gpu=False):
        monkeypatch.setattr(model, "has_vnni", lambda: vnni)
        monkeypatch.setattr(sentence_transformer, "_has_gpu", lambda: gpu)

    monkeypatch.setattr(model, "DEFAULT_MODEL", Path(light_model))
    pretend()
    return pretend


def stored(freshdex):
    with freshdex.runtime() as runtime:
        return runtime.serving().embed.precision


@pytest.mark.parametrize(
    ("has", "settings", "precision"),
    [
        ({}, {}, "int8"),
        ({"vnni": False}, {}, "float32"),
        ({"gpu": True}, {}, "float32"),
        ({"gpu": True}, {"device": "cpu"}, "int8"),
        ({}, {"model": MINILM}, "float32"),
        ({}, {"precision": "float32"}, "float32"),
        ({"vnni": False, "gpu": True}, {"precision": "int8"}, "int8"),
    ],
)
def test_auto_is_int8_only_where_that_is_faster(machine, light_model, has, settings, precision):
    machine(**has)
    asked = EmbedSettings(**{"model": light_model} | settings)
    info = load_model(asked).info
    assert info.precision == precision
    assert info == load_model(asked.model_copy(update={"precision": precision})).info


def test_auto_is_float32_if_int8_cannot_be_made(machine, light_model, monkeypatch):
    def refuse(_):
        raise UsageError("It strays.")

    monkeypatch.setattr(cache, "quantized", refuse)
    assert load_model(EmbedSettings(model=light_model)).info.precision == "float32"


@pytest.mark.parametrize(("vnni", "precision"), [(True, "int8"), (False, "float32")])
def test_a_collection_keeps_its_precision_on_another_machine(
    machine, freshdex, publish, vnni, precision
):
    first, second = publish("/a", "/b")
    machine(vnni=vnni)
    freshdex.ingest(first)
    machine(vnni=not vnni)
    assert freshdex.ingest(second).pages["indexed"] == 1
    assert freshdex.json("reindex", EMBED__PRECISION="auto")["chunks"]["embedded"] == 0
    assert stored(freshdex) == precision


def test_only_reindex_changes_a_precision_and_a_server_has_its_own(machine, freshdex, publish):
    freshdex.ingest(*publish("/a"), EMBED__PRECISION="float32")
    refused = freshdex.run("ingest", EMBED__PRECISION="int8")
    assert refused.status == 2
    assert "(precision 'float32'), but" in refused.err
    freshdex.json("reindex", EMBED__PRECISION="int8")
    assert stored(freshdex) == "int8"
    with EmbeddingsStandIn() as server:
        freshdex.json("reindex", EMBED__URL=server.url)
    assert stored(freshdex) == "float32"


def test_a_worker_says_when_int8_leaves_its_gpu_idle(machine, light_model, caplog):
    machine(gpu=True)
    load_model(EmbedSettings(model=light_model, precision="int8")).embed_passages(["tides"])
    assert "The GPU is idle" in caplog.text


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("avx2 fma", False), ("avx2 avx512_vnni", True), ("avx_vnni", True), ("avx512_4vnniw", False)],
)
def test_vnni_is_read_from_the_flags_of_the_processor(monkeypatch, flags, expected):
    monkeypatch.setattr(Path, "read_bytes", lambda _: f"flags\t\t: sse {flags}\nbugs\t:".encode())
    assert has_vnni() is expected
