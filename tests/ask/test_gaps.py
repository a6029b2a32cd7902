"""The metrics of searches, the queries that are kept, and `gaps`."""

import json
import sqlite3
from contextlib import closing

import pytest

from freshdex.access import TokenRole, token_access
from freshdex.catalog.admin import queries
from freshdex.errors import Forbidden
from freshdex.evaluate.questions import read_questions
from freshdex.operations.search import asking
from freshdex.operations.search.search import search
from freshdex.operations.status.gaps import gaps
from freshdex.runners import housekeeping
from freshdex.search_options import SearchOptions
from tests.support.clock import DAY
from tests.support.models import MINILM
from tests.support.stocked import BACKUPS
from tests.support.wiki import opened, page
from tests.web.support import scrape, serving

KEEP = {"QUERIES__KEEP_DAYS": 7}


def look_for(runtime, text, **options):
    return search(runtime, text, SearchOptions.of(mode="keyword", **options))


def miss(freshdex, text, **env):
    assert freshdex.json("search", text, "--mode", "keyword", **env)["hits"] == []


def wordings(found):
    return {wording for gap in found.gaps for wording in (gap.question, *gap.wordings)}


def stored(freshdex):
    with freshdex.runtime() as runtime, runtime.catalog.read() as tx:
        return tx.connection.exec_driver_sql("SELECT text FROM queries").scalars().all()


def test_by_default_searches_are_counted_and_no_query_is_kept(freshdex, wiki):
    miss(freshdex, "quokka")
    with serving(freshdex) as http:
        http.get("/v1/search", params={"q": "backups", "min_relevance": 1})
        counted = scrape(http)
    assert counted["searches_total",] == counted["search_seconds_count",] == 2
    assert counted["search_seconds_sum",] > 0
    assert counted["search_notices_total", "nothing_relevant"] >= 1
    assert counted["search_notices_total", "reranker_away"] == 0
    assert "keep_days" in freshdex.run("gaps").err
    assert b"quokka" not in b"".join(f.read_bytes() for f in freshdex.folder.glob("data/catalog*"))


def test_a_search_does_not_wait_for_a_writer(freshdex, wiki):
    file = freshdex.env["DATA"] / "catalog.sqlite"
    with freshdex.runtime(**KEEP) as runtime, closing(sqlite3.connect(file)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert [look_for(runtime, "quokka") for _ in range(3)] == [[], [], []]
        writer.rollback()
        assert [(gap.question, gap.count) for gap in gaps(runtime).gaps] == [("quokka", 3)]


@pytest.mark.slow
def test_like_questions_come_together(freshdex):
    freshdex.env |= {"EMBED__MODEL": MINILM}
    alike = ["how do I reset my password", "I forgot my password", "How do I reset my password?"]
    apart = ["how do I export invoices", "is there a dark theme"]
    with opened(freshdex) as dex:
        dex.sync("wiki", [page("backups", BACKUPS)])
    with freshdex.runtime(**KEEP) as runtime:
        for question in (*apart, *alike):
            search(runtime, question, SearchOptions())
        first, *others = gaps(runtime).gaps
    assert (first.question, first.count, first.wordings) == (alike[2], 3, [alike[1]])
    assert sorted(gap.question for gap in others) == apart


def test_typed_text_stays_text_and_goes_to_eval(freshdex, wiki, tmp_path):
    miss(freshdex, "=quokka()\n\x1b[2J [b] https://x.test/?api_key=hunter2hunter2", **KEEP)
    kept = "=quokka() \ufffd[2J [b] https://x.test/"
    assert stored(freshdex) == [kept]
    assert "\ufffd[2J [b]" in freshdex.run("gaps").out
    (file := tmp_path / "gaps.jsonl").write_text(freshdex.run("gaps", "--questions").out)
    assert [(each.question, each.evidence) for each in read_questions(file)] == [(kept, ())]
    assert json.loads(freshdex.run("search", "--questions", file, **KEEP).out)
    assert [gap["count"] for gap in freshdex.json("gaps")["gaps"]] == [1]


def test_a_gap_closes_when_the_question_finds_something(freshdex, wiki, chat):
    chat.roles[asking.INSTRUCTIONS] = lambda _: '{"claims": []}'
    freshdex.env |= KEEP
    with opened(freshdex) as dex:
        dex.search("Quokka", mode="keyword")
        dex.ask("backups", mode="keyword")
    assert sorted(stored(freshdex)) == ["Quokka", "backups"]
    with opened(freshdex) as dex:
        dex.put("https://wiki.test/zoo.md", "The quokka is fed at noon.", source="wiki")
        assert dex.search("quokka", mode="keyword")
        assert dex.search("backups", mode="keyword")
    [gap] = freshdex.json("gaps")["gaps"]
    assert (gap["question"], gap["reasons"]) == ("backups", ["unanswered"])


def test_an_answer_that_is_too_long_for_the_budget_is_no_gap(freshdex, wiki):
    freshdex.env |= KEEP
    with opened(freshdex) as dex:
        [notice] = dex.search("backups", mode="keyword", budget=5).notices
        assert notice.kind == "over_budget"
        dex.search("quokka", mode="keyword", budget=5)
    assert stored(freshdex) == ["quokka"]


def test_kept_queries_expire(on_either_database, freshdex, wiki, monkeypatch):
    with freshdex.runtime(**KEEP) as runtime:
        look_for(runtime, "quokka")
        runtime.searches.flush()
        runtime.catalog.skew += 5 * DAY
        look_for(runtime, "wombat")
        assert wordings(gaps(runtime)) == {"quokka", "wombat"}
        assert wordings(gaps(runtime, "1d")) == {"wombat"}
    with freshdex.runtime() as worker:  # which was not given `keep_days`
        worker.catalog.skew += 8 * DAY
        housekeeping.delete_old_records(worker)
    assert stored(freshdex) == ["wombat"]
    monkeypatch.setattr(queries, "MAX_KEPT", 1)
    miss(freshdex, "numbat", **KEEP)
    assert stored(freshdex) == ["numbat"]


def test_they_are_purged_when_someone_says_so_and_only_then(freshdex, wiki):
    miss(freshdex, "quokka", **KEEP)
    miss(freshdex, "wombat")  # by the same file, without the variable
    assert stored(freshdex) == ["quokka"]
    miss(freshdex, "wombat", QUERIES__KEEP_DAYS=0)
    assert stored(freshdex) == []

    freshdex.configure("[queries]\nkeep_days = 7\n")
    miss(freshdex, "quokka")
    freshdex.config = []
    assert len(freshdex.json("gaps")["gaps"]) == 1
    freshdex.configure("")
    with serving(freshdex):
        pass
    assert stored(freshdex) == []


def test_a_limited_admin_sees_only_what_was_asked_within_its_limits(own):
    def access(role, sources=(), labels=None, groups=()):
        return token_access(TokenRole(role), sources, labels or {}, groups, "a token")

    def seen(**limits):
        return wordings(gaps(runtime.limited_to(access("admin", **limits))))

    with own.runtime(**KEEP) as runtime:
        look_for(runtime, "quokka")
        look_for(runtime, "wombat", source="v1")
        look_for(runtime.limited_to(access("read", ["v1", "zanzibar"])), "numbat")
        look_for(runtime.limited_to(access("read", labels={"team": ["zanzibar"]})), "bilby")
        look_for(runtime, "dingo", source="v1", as_group=["board", "staff"])
        assert seen() == {"quokka", "wombat", "numbat", "bilby", "dingo"}
        assert seen(sources=["v1"]) == seen(labels={"team": ["all"]}) == {"wombat"}
        assert seen(sources=["zanzibar"]) == {"bilby"}
        assert seen(groups=["staff"]) == seen() - {"dingo"}
        assert seen(sources=["v1"], groups=["board", "staff"]) == {"wombat", "dingo"}
        with pytest.raises(Forbidden):
            gaps(runtime.limited_to(access("write", groups=["*"])))


def test_what_was_asked_of_all_groups_is_hidden_from_an_admin_of_one(freshdex, wiki):
    miss(freshdex, "quokka", **KEEP)
    assert len(freshdex.json("gaps")["gaps"]) == 1
    assert freshdex.json("gaps", "--as-group", "board")["gaps"] == []
