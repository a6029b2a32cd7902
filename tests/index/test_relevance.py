"""`relevance` as users meet it, with real models."""

from dataclasses import replace

import numpy as np
import pytest

import freshdex as library
from freshdex.access import OPERATOR
from freshdex.index.protocol import Query, Wording
from freshdex.index.ranking import names_held
from freshdex.index.relevance import Calibration
from freshdex.operations.search.search import search
from freshdex.search_options import SearchMode, SearchOptions
from freshdex.settings.embed import EmbedSettings
from tests.support.models import MINILM
from tests.support.product import Freshdex
from tests.support.site import article

BACKUPS = "Backups are kept for thirty days, and then they are erased from every disk."
INVOICES = "Invoices are sent by email on the first working day of each month."
ASKED, IDLE = "how long until my backups get deleted?", "capital of Australia"


@pytest.fixture
def urls(site):
    site.pages = {"/a": article("Storage", BACKUPS), "/b": article("Billing", INVOICES)}
    return list(map(site.url, site.pages))


@pytest.mark.parametrize("model", [MINILM, pytest.param("", marks=pytest.mark.slow, id="default")])
def test_search_says_when_nothing_is_relevant(tmp_path, urls, model):
    freshdex = Freshdex(tmp_path, EMBED__MODEL=model)
    freshdex.ingest(*urls)
    with library.open(tmp_path / "data") as dex:
        good, poor = hits = dex.search(ASKED)
        assert (good.url, hits.notices) == (urls[0], [])
        assert 1 >= good.relevance > 0.5 > poor.relevance >= 0
        assert dex.search(ASKED, mode="dense")[0].relevance == good.relevance
        assert dex.search(ASKED, min_relevance=0.5) == [good]
        assert dex.search("backups tax", mode="keyword")[0].relevance == 0.5
        for floor, count in (0, 2), (0.5, 0):
            hits = dex.search(IDLE, min_relevance=floor)
            assert (len(hits), [n.kind for n in hits.notices]) == (count, ["nothing_relevant"])
        if not model:
            [spanish] = dex.search("¿cuándo llegan las facturas?", min_relevance=0.5)
            assert spanish.url == urls[1]
    assert "Nothing relevant was found" in freshdex.run("search", IDLE).out
    assert freshdex.run("search", ASKED, "--min-relevance", 50).status == 2


def test_a_limited_token_is_calibrated_on_its_own_sources_alone(freshdex, urls):
    def relevance(access):
        with freshdex.runtime() as runtime:
            options = SearchOptions(source=["open"])
            search(runtime, ASKED, options)  # the operator's calibration is kept by now
            return search(runtime.limited_to(access), ASKED, options)[0].relevance

    freshdex.ingest(urls[0], "--source", "open")
    alone = relevance(OPERATOR)
    freshdex.ingest(urls[1], "--source", "secret")
    assert relevance(replace(OPERATOR, sources=["open"])) == alone != relevance(OPERATOR)


def test_a_collection_keeps_its_model_when_none_is_named(freshdex, site, urls, light_model):
    freshdex.ingest(*urls)
    del freshdex.env["EMBED__MODEL"]
    site.pages["/a"] = article("Storage", BACKUPS.replace("thirty", "ninety"))
    assert freshdex.ingest().pages == {"indexed": 1, "unchanged": 1}
    freshdex.json("reindex", "--no-promote")
    freshdex.json("reindex")
    assert {point["metadata"]["embedding_model"] for point in freshdex.points()} == {light_model}
    assert freshdex.run("ingest", EMBED__MODEL=MINILM).status == 2
    assert EmbedSettings().following(EmbedSettings(model=MINILM)).model == MINILM


def test_it_does_not_depend_on_the_range_of_a_models_cosines():
    random = np.random.default_rng(0)
    idle, passages = random.normal(size=(24, 64)) / 8, random.normal(size=(200, 64)) / 8

    def crowded(rows):  # each cosine c becomes 0.8 + 0.2 c
        return np.column_stack([rows * 0.2**0.5, np.full(len(rows), 0.8**0.5)])

    wide, narrow = Calibration.of(idle, passages), Calibration.of(crowded(idle), crowded(passages))
    asked, passage = idle[:1] / np.linalg.norm(idle[0]), passages[:1] + idle[:1] / 2

    def relevance(calibration, shaped):
        query = Query("tide tables", shaped(asked)[0], SearchMode.DENSE, 1)
        return calibration.scorer(query)("", shaped(passage)[0])

    assert 0.1 < relevance(wide, np.array) < 0.9
    assert relevance(narrow, crowded) == pytest.approx(relevance(wide, np.array), abs=1e-3)


@pytest.mark.parametrize(
    ("query", "held"),
    [
        ("max_wal_size default", 1),
        ("如何设置maxWalSize参数", 1),
        ("max_wal_size or min_wal_size", -1),
        ("--dry-run", -1),
        ("the well-known size in 2024", 0),
    ],
)
def test_exact_names(query, held):
    assert names_held(query, "Raise `MAX_WAL_SIZE` first.") == held


def test_a_hit_must_stand_out_from_its_subject_and_one_poor_wording_costs_little():
    random = np.random.default_rng(0)

    def near(*vectors):
        total = sum(vectors) + random.normal(size=256) / 16
        return total / np.linalg.norm(total)

    def relevance(passages, *also):
        calibration = Calibration.of(np.stack([near() for _ in range(24)]), np.stack(passages))
        wordings = [Wording("tide tables", vector) for vector in also]
        query = Query("tide tables", asked, SearchMode.DENSE, 1, also=wordings)
        return calibration.scorer(calibration.weighed(query))("", passage)

    subject = near()
    asked, passage = near(subject), near(subject)
    others, on_subject = [near() for _ in range(200)], [near(subject) for _ in range(200)]
    assert relevance(others) > 0.5 > relevance(on_subject)
    assert relevance(on_subject, passage) > 0.5
    assert relevance(on_subject, passage, near()) > 0.5
