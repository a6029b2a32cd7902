"""What every model promises.

Set FRESHDEX_TEST_EMBED_URL to hold a real server to it too, with FRESHDEX_TEST_EMBED_MODEL and
FRESHDEX_TEST_EMBED_KEY if it needs them.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from freshdex.embed import load_model
from freshdex.errors import PageError, UsageError
from freshdex.reasons import Reason
from freshdex.settings.embed import EmbedSettings
from tests.support.models import MINILM

REAL_URL = os.environ.get("FRESHDEX_TEST_EMBED_URL")
KEY = "FRESHDEX_TEST_EMBED_KEY"
PASSAGES = [
    "Bread needs flour, water, salt and yeast.",
    "The night train to Vienna leaves from platform nine, and has sleeping cars.",
    "Renew the certificate before it expires.",
]


@pytest.fixture(params=["float32", "int8", "stand-in", *(["real server"] if REAL_URL else [])])
def model(request):
    if request.param == "stand-in":
        return load_model(EmbedSettings(url=request.getfixturevalue("server").url))
    if request.param == "real server":
        name = os.environ.get("FRESHDEX_TEST_EMBED_MODEL", MINILM)
        key = KEY if KEY in os.environ else None
        return load_model(EmbedSettings(url=REAL_URL, model=name, api_key_env=key))
    return load_model(EmbedSettings(model=MINILM, precision=request.param))


def test_a_query_finds_its_passage(model):
    vectors = model.embed_passages(PASSAGES)
    assert (vectors.shape, vectors.dtype) == ((3, model.info.dimension), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    queries = ["flour and yeast", "train to Vienna", "renew certificate"]
    assert [np.argmax(vectors @ model.embed_query(query)) for query in queries] == [0, 1, 2]


def test_nothing_in_gives_nothing_out(model):
    assert model.embed_passages([]).shape == (0, model.info.dimension)
    assert len(model.static_vectors([])) == 0
    assert list(model.token_starts("")) == []


def test_a_vector_does_not_depend_on_its_batch_or_on_other_threads(model):
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: model.embed_passages([text])[0], PASSAGES * 4))
    np.testing.assert_allclose(alone, np.tile(model.embed_passages(PASSAGES), (4, 1)), atol=1e-3)


def test_the_limit_is_exact_and_nothing_is_cut(model):
    fits = "a"
    while model.count_tokens(fits + " a") <= model.info.max_tokens:
        fits += " a"
    ends_in_a, ends_in_z = model.embed_passages([fits, fits[:-1] + "z"])
    assert np.abs(ends_in_a - ends_in_z).max() > 1e-4
    with pytest.raises(PageError, match=f"at most {model.info.max_tokens}") as refusal:
        model.embed_passages(["short", fits + " a"])
    assert refusal.value.reason is Reason.TOO_LARGE
    with pytest.raises(UsageError, match="Shorten it"):
        model.embed_query(fits + " a")


def test_tokens_are_found_far_past_the_limit(model):
    text = "word " * 5000
    assert model.count_tokens(text) >= 5000
    assert model.token_starts(text)[-1] >= len(text) - 5


@settings(max_examples=40)
@given(text=st.text(max_size=60))
def test_token_starts_are_ordered_offsets_that_agree_with_the_count(model, text):
    starts = model.token_starts(text)
    assert list(starts) == sorted(starts)
    assert all(0 <= start < len(text) for start in starts)
    assert len(starts) == model.count_tokens(text) - model.count_tokens("")


def test_static_vectors_tell_topics_apart(model):
    texts = ["Knead the bread dough.", "Let the dough rise.", "Trains stop in Vienna.", ""]
    vectors = model.static_vectors(texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 1, 1, 0], atol=1e-5)
    assert vectors[0] @ vectors[1] > vectors[1] @ vectors[2] + 0.1


def test_a_query_typed_in_the_wrong_encoding_still_runs(model):
    query = b"flour and yeast caf\xe9".decode(errors="surrogateescape")
    assert np.argmax(model.embed_passages(PASSAGES) @ model.embed_query(query)) == 0
