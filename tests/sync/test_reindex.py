"""A new generation from stored captures, while the old one serves."""

import threading

import pytest

from freshdex.embed.local import LocalModel
from freshdex.errors import OutageError
from freshdex.operations.search import search
from freshdex.reasons import Reason
from freshdex.runners import embedded
from tests.support.models import tiny_model
from tests.support.product import Freshdex
from tests.support.qdrant_stand_in import QdrantStandIn
from tests.support.site import Reply, article


@pytest.fixture
def other_model(tmp_path):
    return tiny_model(tmp_path / "other", seed=1)


def values(freshdex, key):
    return {point["metadata"][key] for point in freshdex.points()}


@pytest.mark.slow
def test_a_reader_always_gets_an_answer_while_the_model_changes(
    freshdex, site, publish, light_model, other_model
):
    freshdex.ingest(*publish(*(f"/{number}" for number in range(20))))
    site.visits, answers, done = [], [], threading.Event()

    def read():
        while True:
            last = done.wait(0.01)
            try:
                hits = search(runtime, "about", 20)
                answers.append((len(hits), *{hit["metadata"]["embedding_model"] for hit in hits}))
            except Exception as error:
                answers.append(error)
            if last:
                return

    with freshdex.runtime() as runtime:
        reader = threading.Thread(target=read)
        reader.start()
        try:
            for arguments in (("--model", other_model), ("--drop",)):
                with freshdex.spawn("reindex", *arguments) as process:
                    assert process.wait() == 0
        finally:
            done.set()
            reader.join()
    assert list(dict.fromkeys(answers)) == [(20, light_model), (20, other_model)]
    assert site.visits == []


@pytest.mark.usefixtures("on_either_database")
def test_both_generations_follow_edits_and_there_is_a_way_back(freshdex, site, publish):
    urls = publish("/a", "/b", "/c")
    freshdex.ingest(*urls)
    first = freshdex.points()[0]
    freshdex.json("reindex", "--strategy", "heading", "--no-promote")
    assert values(freshdex, "chunker") == {"structured"}

    site.pages |= {"/a": article("Edited while building"), "/b": Reply(status=410)}
    freshdex.ingest()
    assert freshdex.json("reindex", "--strategy", "heading")["tokens_embedded"] == 0
    assert (values(freshdex, "chunker"), freshdex.urls()) == ({"heading"}, {urls[0], urls[2]})
    assert "Edited while building" in freshdex.text()

    site.pages["/c"] = article("Edited while standing by")
    freshdex.ingest(CHUNK__STRATEGY="heading")
    freshdex.json("reindex", "--rollback")
    assert values(freshdex, "chunker") == {"structured"}
    assert "Edited while standing by" in freshdex.text()

    assert len(freshdex.json("reindex", "--drop")["generations"]) == 1
    assert freshdex.run("reindex", "--rollback").status == 2
    assert freshdex.json("cite", first["id"])["text"] == first["document"]
    assert freshdex.json("verify")["clean"]


def test_an_interrupted_rebuild_resumes_where_it_stopped(
    freshdex, publish, light_model, other_model, monkeypatch
):
    freshdex.ingest(*publish("/a", "/b", "/c", "/d"))
    embed, turns = LocalModel.embed_passages, iter(range(2))

    def fail_after_two(model, texts):
        if next(turns, None) is None:
            raise OutageError(Reason.MODEL_UNAVAILABLE, "It is away.")
        return embed(model, texts)

    with monkeypatch.context() as patch:
        patch.setattr(LocalModel, "embed_passages", fail_after_two)
        patch.setattr(embedded, "_OUTAGE_SECONDS", 0)
        result = freshdex.run("reindex", "--model", other_model)
    assert (result.status, "the old one still serves" in result.err) == (1, True)
    assert values(freshdex, "embedding_model") == {light_model}
    assert freshdex.json("reindex", "--model", other_model)["chunks"]["embedded"] == 2
    assert (values(freshdex, "embedding_model"), len(freshdex.points())) == ({other_model}, 4)


def test_the_same_command_moves_to_a_server_with_the_same_ids(freshdex, publish, tmp_path):
    urls = publish("/a", "/b")
    freshdex.ingest(*urls)
    before = freshdex.points()
    with QdrantStandIn(api_key="key") as qdrant:
        freshdex.env |= {"QDRANT_URL": qdrant.url, "QDRANT_API_KEY": "key"}
        assert "freshdex reindex" in freshdex.run("ingest").err
        assert freshdex.json("reindex")["tokens_embedded"] == 0
        freshdex.json("reindex", "--drop")
        assert (freshdex.points(), list(qdrant.aliases)) == (before, ["freshdex"])

        stranger = Freshdex(tmp_path / "stranger", **freshdex.env | {"DATA": tmp_path / "other"})
        result = stranger.run("ingest", *urls)
        assert (result.status, "this catalog did not make" in result.err) == (2, True)
        assert freshdex.points() == before
