import pytest
from hypothesis import given
from hypothesis import strategies as st
from qdrant_edge import Bm25

from freshdex.index.layout import vector_name
from freshdex.index.protocol import Found, Query, Wording
from freshdex.index.ranking import best, blend, passage_terms, query_terms, weight_of_wording
from freshdex.search_options import SearchMode
from tests.index.points import texts, toward

QDRANT_BM25 = Bm25()  # with its defaults, as another reader would use it

WORDS = st.text("abcdeinsgXYZñé019_-.'/ ,Жя", max_size=40)


@given(WORDS)
def test_a_passage_holds_every_term_that_qdrants_own_model_would_ask_for(text):
    assert set(QDRANT_BM25.embed_query(text).indices) <= set(passage_terms(text).indices)


@given(st.text())
def test_any_text_gives_a_valid_vector_that_its_own_query_matches(text):
    terms = passage_terms(text)
    assert sorted(terms.indices) == sorted(set(query_terms(text).indices))
    assert all(value > 0 for value in terms.values)


def test_term_ids_stay_put():
    """They are in users' collections: abs(murmur3) of the stems "run" and "wal"."""
    assert set(query_terms("running the WAL").indices) == {243905464, 300851033}


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("file", "ﬁle"),
        ("SQL", "用ＳＱＬ查询"),
        ("索引", "创建数据库索引时"),
        ("锁", "死锁检测"),
        ("データ", "ﾃﾞｰﾀベースを使う"),
        ("색인", "색인을 만든다"),
        ("maxWalSize", "max_wal_size"),
        ("report", "2024_report.pdf"),
    ],
)
def test_a_query_matches_however_the_passage_runs_on(asked, written):
    assert set() < set(query_terms(asked).indices) <= set(passage_terms(written).indices)


def test_the_vector_is_named_as_the_mcp_server_expects():
    assert vector_name("sentence-transformers/all-MiniLM-L6-v2") == "fast-all-minilm-l6-v2"
    assert vector_name("/models/E5/") == "fast-e5"


def fused(question, *rankings):
    """Return the texts in order, given each wording's in order, the question's first."""
    also = [Wording("another", None, weight_of_wording(1))] * (len(rankings) - 1)
    found = [[Found(text, text, {}, -n) for n, text in enumerate(each)] for each in rankings]
    return texts(best(found, Query(question, None, SearchMode.KEYWORD, 99, also=also)))


def test_poor_wordings_that_agree_do_not_bury_a_good_one():
    poor = [f"poor {number}" for number in range(30)]
    assert fused("why", poor, ["good"], *[poor] * 7).index("good") == 1


def test_a_hit_that_two_wordings_find_gains():
    assert fused("why", ["a", "both"], ["b", "c", "both"], ["d", "e", "f"])[3] == "both"


def test_the_blend_leaves_out_a_wording_that_strays():
    asked = Wording("asked", toward(1))
    near = Wording("near", toward(0, 1), weight_of_wording(0.25))
    stray = Wording("stray", toward(0, 0, 1), weight_of_wording(0))
    both = blend([asked, stray, near])
    assert (both.text, list(both.vector)) == ("asked near", list(toward(1, 1)))
    assert blend([asked, stray]) is None


def test_the_questions_exact_name_wins_over_all_its_wordings():
    guessed = ["wal_limit", "other"]
    assert fused("max_wal_size?", ["max_wal_size"], *[guessed] * 8)[0] == "max_wal_size"
    assert fused("the limit?", ["max_wal_size"], *[guessed] * 8)[0] == "wal_limit"
