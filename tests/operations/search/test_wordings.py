"""`also`, `per_page` and `budget`."""

import json
from collections import Counter

import pytest

import freshdex as package
from freshdex.runtime import Runtime
from tests.support.stocked import BACKUPS
from tests.support.wiki import names, opened, page
from tests.web.support import serving


@pytest.fixture
def dex(stocked):
    with package.open(stocked.env["DATA"]) as dex:
        yield dex


def size(hits):
    return sum(len(hit.text) for hit in hits)


@pytest.mark.parametrize("mode", ["hybrid", "dense", "keyword"])
def test_another_wording_finds_what_the_question_misses(dex, mode):
    def texts(**options):
        return [hit.text for hit in dex.search("Note 3 on limit 7", mode=mode, **options)]

    assert not any(BACKUPS in text for text in texts())
    assert any(BACKUPS in text for text in texts(also=BACKUPS))
    assert texts(also=["", " note 3  on LIMIT 7"]) == texts()


def test_every_front_takes_the_wordings(stocked, dex, tmp_path):
    also = [BACKUPS, "Get the installer first."]
    expected = dex.search("limit 7", also=also).as_json()
    assert stocked.json("search", "limit 7", "--also", also[0], "--also", also[1]) == expected
    (file := tmp_path / "q.jsonl").write_text(json.dumps({"question": "limit 7", "also": also}))
    assert stocked.json("search", "--questions", file) == {"id": 1, **expected}
    with serving(stocked) as http:
        assert http.get("/v1/search", params={"q": "limit 7", "also": also}).json() == expected
    with pytest.raises(package.UsageError, match=r"also: .* at most 8"):
        dex.search("limit 7", also=also * 5)


def test_the_reranker_reads_every_wording_and_the_question_counts_most(stocked, monkeypatch):
    class StandIn:
        def scores(self, query, passages):
            return [float(query in passage) for passage in passages]

    monkeypatch.setattr(Runtime, "reranker", lambda _: StandIn())
    flags = "installer", "--also", BACKUPS, "--rerank", "--collapse"
    hits = stocked.json("search", *flags, RERANK__MODEL="stand-in")["hits"]
    assert [hit["score"] for hit in hits] == [1, 0.5, 0, 0, 0]
    assert BACKUPS in hits[1]["text"]
    assert len(hits[0]["differences"]) == 2  # the page on installing names its own version


def test_a_wording_finds_no_hidden_document(freshdex):
    with opened(freshdex) as dex:
        dex.sync("wiki", [page("a", "Owls hunt at night."), page("b", BACKUPS, ["hr"])])
        assert names(dex.search("owls", also=BACKUPS, as_group=[])) == ["a"]


@pytest.mark.parametrize(
    "options", [{}, {"collapse": True}, {"parents": True}, {"also": "Each limit is checked."}]
)
def test_per_page_reaches_past_a_page_that_has_all_the_best_hits(dex, options):
    query = "It is checked against the others."
    assert len({hit.url for hit in dex.search(query, **options)}) == 1
    counts = Counter(hit.url for hit in dex.search(query, per_page=2, **options))
    assert (counts.total(), max(counts.values())) == (5, 2)


@pytest.mark.parametrize("options", [{}, {"per_page": 3}, {"collapse": True}])
def test_a_budget_gives_the_most_hits_that_fit(dex, options):
    fitting = dex.search("backups", budget=2500, **options)
    longer = (dex.search("backups", k=k, **options) for k in range(1, 20))
    *_, expected = (hits for hits in longer if size(hits) <= 2500)
    assert [hit.text for hit in fitting] == [hit.text for hit in expected]
    assert len(dex.search("backups", k=1, budget=2500, **options)) == 1


def test_a_budget_counts_the_widened_text(dex):
    two = dex.search("Note 3 on limit 7", k=2, expand=1)
    assert dex.search("Note 3 on limit 7", k=2, expand=1, budget=size(two)) == two
    assert 0 < size(dex.search("Note 3 on limit 7", expand=1, budget=size(two) - 1)) < size(two)


def test_a_budget_that_no_hit_fits_says_so(dex):
    needed = size(dex.search(BACKUPS, k=1))
    assert len(dex.search(BACKUPS, budget=needed)) == 1
    hits = dex.search(BACKUPS, budget=needed - 1)
    assert (hits, [notice.kind for notice in hits.notices]) == ([], ["over_budget"])
    assert f"has {needed} characters" in hits.notices[0].message
