"""A query that is looked up in the indexed vocabulary must get the whole tokenizer's tokens."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from freshdex.embed import load_model, tokens
from freshdex.embed.prepare import cache
from freshdex.embed.vocabulary import query_ids, write_vocabulary
from freshdex.errors import OutageError
from freshdex.settings.embed import EmbedSettings
from tests.embed.test_words import odd_texts, tokenizer_of


def trained(lacking="", **options):
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    texts = [text for text in odd_texts(300) if not set(lacking) & set(text)]
    tokenizer.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=500, show_progress=False))
    tokenizer.add_special_tokens(["[CLS]", "<|return|>"])
    opening = ("[CLS]", tokenizer.token_to_id("[CLS]"))
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", special_tokens=[opening])
    return tokenizer


def indexed(tokenizer, folder):
    file = folder / cache.VOCABULARY
    write_vocabulary(json.loads(tokenizer.to_str()), file)
    return file


@pytest.mark.parametrize(
    "make",
    [
        trained,
        lambda: trained(ignore_merges=True),
        lambda: trained(lacking="\x00\x1c\u200b#_"),
        pytest.param(lambda: tokenizer_of(EmbedSettings().model), marks=pytest.mark.slow),
    ],
)
def test_a_query_gets_the_tokens_of_the_whole_tokenizer(make, tmp_path):
    (folder := tmp_path / "odd? #näme%20").mkdir()
    file = indexed(tokenizer := make(), folder)
    for text in odd_texts(400)[200:]:
        assert query_ids(file, text) == tokenizer.encode(text).ids, repr(text)


@pytest.mark.parametrize(
    ("part", "value"),
    [
        ("normalizer", normalizers.Lowercase()),
        ("pre_tokenizer", pre_tokenizers.ByteLevel(add_prefix_space=True)),
        ("pre_tokenizer", pre_tokenizers.Metaspace()),
        ("pre_tokenizer", None),
        ("model", models.BPE(end_of_word_suffix="</w>")),
        ("model", models.WordPiece()),
    ],
)
def test_a_tokenizer_that_looks_up_more_than_its_text_is_not_indexed(part, value, tmp_path):
    setattr(tokenizer := trained(), part, value)
    assert not indexed(tokenizer, tmp_path).exists()


def test_a_query_loads_no_tokenizer_where_there_is_an_index(tiny, tmp_path, monkeypatch):
    prepared = cache.prepared(Path(tiny))
    monkeypatch.setattr(cache, "cache_root", lambda: tmp_path / "cache")
    entry = shutil.copytree(prepared, tmp_path / "cache" / prepared.name)
    (tokenizer := trained()).save(str(entry / cache.TOKENIZER))
    expected = load_model(EmbedSettings(model=tiny)).embed_query("the Ferry")
    file = indexed(tokenizer, entry)
    monkeypatch.delattr(tokens, "Tokens")
    model = load_model(EmbedSettings(model=tiny))
    assert np.array_equal(model.embed_query("the Ferry"), expected)
    file.write_text("damaged")
    with pytest.raises(OutageError, match=f"Delete {entry}"):
        model.embed_query("the Ferry")
