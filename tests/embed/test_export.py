"""Whatever needs torch, or prepares a model afresh."""

import json
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from freshdex.embed import load_model, supports_language
from freshdex.embed.local.sentence_transformer import Batches, TorchModel, load_torch_model
from freshdex.embed.prepare import cache
from freshdex.errors import UsageError
from freshdex.settings.embed import EmbedSettings
from tests.support.models import MINILM, tiny_model

pytestmark = pytest.mark.slow

TEXTS = ["Owls hunt at night.", "El búho caza de noche. " * 9, "x = f(y)", "Ünïcode  [SEP] 夜\n"]


def load(model, **more):
    return load_model(EmbedSettings(model=str(model), **more))


def edit_json(file, **changes):
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | changes))


def edit_weights(folder, edit):
    weights = load_file(Path(folder, "model.safetensors"))
    edit(weights)
    save_file(weights, Path(folder, "model.safetensors"), {"format": "pt"})


def assert_matches_the_library(model, query_prompt="", passage_prompt=""):
    original = load_torch_model(model.info.name)
    passages = original.encode(TEXTS, prompt=passage_prompt, normalize_embeddings=True)
    query = original.encode(TEXTS[0], prompt=query_prompt, normalize_embeddings=True)
    np.testing.assert_allclose(model.embed_passages(TEXTS), passages, atol=1e-4)
    np.testing.assert_allclose(model.embed_query(TEXTS[0]), query, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "prompts", "max_tokens", "knows_spanish"),
    [
        (MINILM, ("", ""), 256, False),
        ("intfloat/e5-small-v2", ("query: ", "passage: "), 512, False),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", ("", ""), 128, True),
    ],
)
def test_published_models_export_and_match(name, prompts, max_tokens, knows_spanish):
    model = load(name, device="cpu")
    assert cache.Manifest.read(cache.prepared(name)).export_failure is None
    assert (model.info.max_tokens, supports_language(model.info, "es")) == (
        max_tokens,
        knows_spanish,
    )
    assert_matches_the_library(model, *prompts)


def test_many_at_once_prepare_once_quietly_and_get_the_same_fingerprint(
    tiny, tmp_path, monkeypatch, capfd, caplog
):
    elsewhere = load(tiny).info.fingerprint
    monkeypatch.setattr(cache, "cache_root", lambda: tmp_path / "cache")
    entry = cache.entry_for(Path(tiny))
    entry.with_suffix(".draft-of-a-killed-process").mkdir()
    monkeypatch.setattr(logging.root, "handlers", [caplog.handler])  # not an earlier command's
    capfd.readouterr()
    with caplog.at_level("INFO", "freshdex"), ThreadPoolExecutor(3) as pool:
        models = list(pool.map(load, [tiny] * 3))
    steps = [record.message.split()[0] for record in caplog.records if record.name == "freshdex"]
    assert [step for step in steps if step != "Waiting"] == ["Preparing", "Converting", "Checking"]
    assert steps.count("Waiting") == 2
    assert capfd.readouterr() == ("", "")
    assert {model.info.fingerprint for model in models} == {elsewhere}
    assert not list(entry.parent.glob("*.draft-*"))


def test_other_weights_of_the_same_size_are_another_model(tiny):
    before = load(tiny).info
    after = load(tiny_model(tiny, seed=1)).info
    assert after.dimension == before.dimension
    assert after.fingerprint != before.fingerprint


def test_broken_weights_are_refused_and_leave_nothing(tiny, empty_cache):
    Path(tiny, "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(UsageError, match=r"Cannot load the model .* Check `embed\.model`"):
        load(tiny)
    assert not [path for path in empty_cache.glob("folder-*") if path.is_dir()]


def test_a_model_with_no_faithful_graph_runs_through_the_library(tiny, tmp_path):
    plain = load(
        shutil.copytree(tiny, tmp_path / "plain"), query_prompt="q: ", passage_prompt="p: "
    )
    edit_json(Path(tiny, "1_Pooling/config.json"), include_prompt=False)
    declared = {"query": "q: ", "passage": "p: "}
    edit_json(Path(tiny, "config_sentence_transformers.json"), prompts=declared)
    model = load(tiny, device="cpu")
    assert model.info.fingerprint != plain.info.fingerprint
    assert_matches_the_library(model, "q: ", "p: ")
    with pytest.raises(UsageError, match="int8 needs an ONNX export"):
        load(tiny, precision="int8")
    assert_matches_the_library(load(tiny, query_prompt="", passage_prompt="", device="cpu"))


@pytest.mark.filterwarnings("ignore")  # the tracer's
@pytest.mark.parametrize(
    ("architecture", "pooling", "own"),
    [
        ("modernbert", "cls_token", {"local_attention": 128, "pad_token_id": 0}),
        ("qwen3", "lasttoken", {"head_dim": 16, "num_key_value_heads": 1}),
        (
            "gemma3_text",
            "mean_tokens",
            {
                "head_dim": 16,
                "num_key_value_heads": 1,
                "sliding_window": 512,
                "use_bidirectional_attention": True,
            },
        ),
    ],
)
def test_masked_attention_gets_a_faithful_graph(tiny, tmp_path, architecture, pooling, own):
    """With random weights, and on a text longer than any that it was traced or checked on."""
    from transformers import AutoConfig, AutoModel, set_seed

    from freshdex.embed.local.onnx_graph import Graph
    from freshdex.embed.prepare.export import export
    from freshdex.embed.tokens import Tokens

    set_seed(0)
    size = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        architecture, vocab_size=51_000, num_hidden_layers=2, initializer_range=0.2, **size, **own
    )
    AutoModel.from_config(config).save_pretrained(tiny)
    edit_json(Path(tiny, "sentence_bert_config.json"), max_seq_length=1024)
    modes = {"pooling_mode_mean_tokens": False} | {f"pooling_mode_{pooling}": True}
    edit_json(Path(tiny, "1_Pooling/config.json"), **modes)
    (entry := tmp_path / "entry").mkdir()
    export(tiny, entry)
    assert cache.Manifest.read(entry).export_failure is None
    texts = [*TEXTS, " ".join(map(str, range(700)))]
    ids = list(map(Tokens(entry / cache.TOKENIZER).ids, texts))
    ours = Graph(entry / cache.GRAPH).run(ids)
    np.testing.assert_allclose(ours, load_torch_model(tiny).encode(texts, batch_size=1), atol=1e-3)


@pytest.mark.parametrize(
    ("left", "right", "as_text"), [("a", "b", True), (" ", "b", False), ("#version", "b", False)]
)
def test_a_tokenizer_is_written_for_quick_loading_only_where_it_stays_the_same(
    left, right, as_text
):
    from tokenizers import Tokenizer
    from tokenizers.models import BPE

    from freshdex.embed.prepare.export import quick_to_load

    given = Tokenizer(BPE({left: 0, right: 1, left + right: 2}, [(left, right)])).to_str()
    written = quick_to_load(json.loads(given))
    assert (json.loads(written)["model"]["merges"] == [f"{left} {right}"]) is as_text
    assert Tokenizer.from_str(written).to_str() == given


def overflow_half_precision(weights):
    weights["encoder.layer.0.intermediate.dense.weight"] *= 1e6


@pytest.mark.parametrize("edit", [lambda _: None, overflow_half_precision])
def test_the_gpu_path_run_on_a_cpu_keeps_order_and_values(tiny, edit):
    edit_weights(tiny, edit)
    original = load_torch_model(tiny)
    vectors = Batches(TorchModel(original)).run(TEXTS, "", [len(text) for text in TEXTS])
    np.testing.assert_allclose(vectors, original.encode(TEXTS), atol=5e-3)
