"""A new generation from stored captures, while the old one serves."""

import threading
from pathlib import Path

import pytest

from freshdex.catalog.pages import runs
from freshdex.catalog.states import Role, Step
from freshdex.embed.local.model import LocalModel
from freshdex.errors import OutageError
from freshdex.operations.ingest import intake
from freshdex.operations.search.search import search
from freshdex.operations.upkeep import reindex
from freshdex.reasons import Reason
from freshdex.runners import due_work
from freshdex.search_options import SearchOptions
from freshdex.steps import run_step
from tests.support.clock import let_pass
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
                hits = search(runtime, "about", SearchOptions(k=20))
                answers.append((len(hits), *{hit.metadata["embedding_model"] for hit in hits}))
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


def test_a_standby_whose_model_is_away_holds_up_no_edit(freshdex, site, publish, other_model):
    freshdex.ingest(*publish("/a", "/b"), EMBED__MODEL=other_model)
    freshdex.json("reindex")
    away = Path(other_model).rename(f"{other_model}-away")
    for title in ("Edited once", "Edited twice"):
        site.pages["/a"] = article(title)
        assert freshdex.ingest().pages == {"indexed": 1, "unchanged": 1}
        assert title in freshdex.text()
    assert "the old one still serves" in freshdex.run("reindex", "--rollback").err

    away.rename(other_model)
    freshdex.json("reindex", "--rollback")
    assert values(freshdex, "embedding_model") == {other_model}
    assert "Edited twice" in freshdex.text()
    assert freshdex.json("verify")["clean"]


@pytest.mark.parametrize("caught_up_by", ["the sweep", "the way back"])
def test_nor_does_one_whose_index_is(freshdex, site, publish, caught_up_by):
    with QdrantStandIn() as qdrant:
        server = {"QDRANT_URL": qdrant.url}
        freshdex.ingest(*(urls := publish("/a", "/b", "/c")))
        freshdex.json("reindex", **server)
        freshdex.json("reindex", "--rollback", **server)
        site.pages["/a"] = article("Edited")
        assert freshdex.ingest().pages == {"indexed": 1, "unchanged": 2}
        assert "Nothing was purged" in freshdex.run("forget", urls[1], "--purge").err
        expected = freshdex.texts()

        freshdex.env |= server
        if caught_up_by == "the sweep":
            with freshdex.runtime() as runtime:
                let_pass(runtime, 600, at_a_time=600)
                reindex.promote(runtime, Role.STANDBY)
        else:
            freshdex.json("reindex", "--rollback")
        assert (freshdex.texts(), len(expected)) == (expected, 2)


def test_a_drop_during_an_outage_leaves_no_collection_that_a_purge_would_miss(freshdex, publish):
    with QdrantStandIn() as qdrant:
        freshdex.env["QDRANT_URL"] = qdrant.url
        freshdex.ingest(*publish("/a"))
        freshdex.json("reindex")
        qdrant.down = True
        assert freshdex.run("reindex", "--drop").status == 1
        qdrant.down = False
        freshdex.json("reindex", "--drop")
        assert list(qdrant.collections) == [qdrant.aliases["freshdex"]]


def test_nothing_is_built_while_the_serving_collection_is_out_of_reach(freshdex, publish):
    with QdrantStandIn() as qdrant:
        freshdex.ingest(*publish("/a"), QDRANT_URL=qdrant.url)
        result = freshdex.run("reindex")
    assert (result.status, "Set FRESHDEX_QDRANT_URL" in result.err) == (1, True)
    with freshdex.runtime() as runtime:
        assert list(runtime.generations()) == [Role.SERVING]


def test_pages_are_fetched_while_a_rebuild_waits(freshdex, site, publish):
    urls = publish("/a", "/b", "/c", "/d")
    freshdex.ingest(*urls)
    site.visits.clear()
    with freshdex.runtime(MAX_BACKLOG=2) as runtime:
        with runtime.catalog.write() as tx:
            run_id = runs.start(tx)
        reindex.build(runtime, run_id, finish=lambda: None)
        intake.submit(runtime, run_id, intake.Seeds(publish("/new")))
        for _ in range(2):  # for robots.txt, and for the page
            runtime.catalog.skew += 5
            for step, target in due_work.due_work(
                runtime, dict.fromkeys(Step, 0) | {Step.FETCH: 1}
            ):
                run_step(runtime, step, target)
    assert site.paths() == ["/new"]


def test_the_collection_that_does_not_serve_can_be_searched(freshdex, publish, other_model):
    def model_of(*flags):
        [hit] = freshdex.json("search", "about", *flags)["hits"]
        return hit["metadata"]["embedding_model"]

    freshdex.ingest(*publish("/a"))
    first = model_of()
    assert "--no-promote" in freshdex.run("search", "about", "--standby").err
    freshdex.json("reindex", "--no-promote", "--model", other_model)
    assert (model_of(), model_of("--standby")) == (first, other_model)
    freshdex.json("reindex", "--model", other_model)
    assert (model_of(), model_of("--standby")) == (other_model, first)
