"""Servers that differ from OpenAI's, each as a stand-in written from its docs or its source."""

import json

import numpy as np
import pytest

from freshdex.embed import load_model
from freshdex.embed.vectors import unit
from freshdex.errors import PageError, UsageError
from freshdex.settings.embed import EmbedSettings
from tests.support.models import EmbeddingsStandIn, error_reply
from tests.support.site import Reply

pytestmark = pytest.mark.usefixtures("empty_cache")

TEXTS = ["the night train", "a loaf of bread", "the tide"]


def assert_works(server, **settings):
    model = load_model(EmbedSettings(**{"url": server.url, "model": "served"} | settings))
    expected = unit(np.array([server.vector(text) for text in TEXTS]))
    np.testing.assert_allclose(model.embed_passages(TEXTS), expected, atol=1e-6)
    return model


class Gemini(EmbeddingsStandIn):
    def answer(self, path, call):
        rows = json.loads(super().answer(path, call).body)["data"]
        return Reply(json.dumps({"data": [{k: v for k, v in row.items() if v} for row in rows]}))


class Voyage(EmbeddingsStandIn):
    def answer(self, path, call):
        known = {"model", "input", "input_type", "truncation", "output_dimension"}
        if unknown := call.body.keys() - known:
            return error_reply(400, f"Not supported: {unknown}")
        self.dimension = call.body.get("output_dimension", 48)
        return super().answer(path, call)


class Azure(EmbeddingsStandIn):
    def answer(self, path, call):
        path, _, query = path.partition("?")
        if query != "api-version=2024-10-21":
            return error_reply(404, "Resource not found")
        if call.headers.get("api-key") != "sesame":
            return error_reply(401, "Access denied")
        self.dimension = call.body.get("dimensions", 48)
        return super().answer(path, call)


class Ollama(EmbeddingsStandIn):
    """Its model spends a token on every byte, and reads 256."""

    greeting = b"Ollama is running"

    def vector(self, text):
        return super().vector(text[:256])


def test_gemini_leaves_out_an_index_of_zero():
    with Gemini() as server:
        assert_works(server)


def test_voyage_has_its_own_words():
    with Voyage() as server:
        model = assert_works(server, model="voyage-3.5", dimensions=16)
        model.embed_query("when")
    assert model.info.dimension == 16
    assert [call.body["input_type"] for call in server.calls[-2:]] == ["document", "query"]


def test_azure_needs_a_version_and_its_own_header(monkeypatch):
    monkeypatch.setenv("AZURE_KEY", "sesame")
    with Azure() as server:
        url = f"{server.url}/embeddings?api-version=2024-10-21"
        assert (
            assert_works(server, url=url, api_key_env="AZURE_KEY", dimensions=8).info.dimension == 8
        )


def test_a_server_that_ignores_dimensions_is_refused():
    with EmbeddingsStandIn() as server, pytest.raises(UsageError, match="gave 48 dimensions"):
        assert_works(server, dimensions=8)


def test_ollama_is_sent_no_text_that_it_would_cut():
    with Ollama() as server:
        model = assert_works(server, max_tokens=2048)
        assert 200 < model.info.max_tokens * 4 <= 256
        with pytest.raises(PageError):
            model.embed_passages(["word " * 60])


@pytest.mark.parametrize(
    ("model", "query", "passage"),
    [
        ("Qwen/Qwen3-Embedding-0.6B", "Instruct: Given", "b"),
        ("embeddinggemma:300m", "task: search result | query: a", "title: none | text: b"),
        ("snowflake-arctic-embed2", "query: a", "b"),
        ("Snowflake/snowflake-arctic-embed-l-v2.0", "query: a", "b"),
        ("snowflake-arctic-embed:137m", "Represent this sentence", "b"),
    ],
)
def test_a_served_family_gets_its_prompts(model, query, passage):
    with EmbeddingsStandIn() as server:
        served = load_model(EmbedSettings(url=server.url, model=model))
        served.embed_query("a")
        served.embed_passages(["b"])
    assert server.billed()[-2].startswith(query)
    assert server.billed()[-1] == passage
