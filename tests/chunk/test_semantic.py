import numpy as np
import pytest

from freshdex.chunk import chunk
from freshdex.chunk.semantic import find_drops
from freshdex.settings.chunk import ChunkSettings
from tests.chunk.support import Narrow, page, table

CATS = "Cats purr when they are content. A content cat sleeps all day. Sleeping cats purr."
TAXES = "Income tax is due in April. Tax rates rise with income. Late tax payments are fined."


@pytest.fixture
def cut(model):
    return lambda html, **settings: [
        piece.text for piece in chunk(page(html), ChunkSettings(**settings), model)
    ]


@pytest.mark.parametrize(
    "settings",
    [{"strategy": "threshold", "threshold": 0.2}, {"strategy": "percentile", "percentile": 10}],
)
def test_the_cut_falls_where_the_subject_changes(cut, settings):
    assert cut(f"<p>{CATS} {TAXES}</p>", **settings) == [CATS, TAXES]


def test_the_limit_counts_sentences_joined_by_single_spaces(cut):
    html, joined = f"<p>{CATS}</p><p>{TAXES}</p>", len(f"{CATS} {TAXES}")
    assert len(cut(html, strategy="threshold", threshold=-1, size=joined)) == 1
    assert len(cut(html, strategy="threshold", threshold=-1, size=joined - 1)) == 2


@pytest.mark.parametrize("strategy", ["threshold", "percentile"])
def test_a_sentence_over_the_limit_is_split(cut, strategy):
    sentence = f"Cats {'purr, and nap, ' * 20}all day."
    texts = cut(f"<p>{sentence}</p>", strategy=strategy, size=100)
    assert " ".join(texts) == sentence
    assert max(map(len, texts)) <= 100


@pytest.mark.parametrize("strategy", ["threshold", "percentile"])
def test_tables_and_code_are_not_read_as_sentences(cut, strategy):
    code = "Cats purr.\nTax is due.\nCats sleep."
    html = f"<p>{CATS}</p><h2>Data</h2>{table('AB', [('cat', 'purr'), ('tax', 'due')])}"
    assert cut(f"{html}<pre>{code}</pre>", strategy=strategy, threshold=1)[-2:] == [
        "## Data\n\n| A | B |\n|-|-|\n| cat | purr |\n| tax | due |",
        f"```\n{code}\n```",
    ]


def test_a_window_embeds_each_sentence_with_its_neighbours(model):
    spy, seen = Narrow(model, 256), []
    spy.embed_passages = lambda passages: seen.extend(passages) or model.embed_passages(passages)
    chunk(page("<p>One. Two. Three.</p>"), ChunkSettings(strategy="threshold", window=1), spy)
    assert seen == ["One. Two.", "One. Two. Three.", "Two. Three."]


def breakpoints_by_distance(distances, rule):
    """The rules in terms of distance, as LangChain's SemanticChunker states them."""
    low, high = np.percentile(distances, [25, 75])
    slopes = np.gradient(distances)
    return {
        "percentile": distances > high,
        "standard-deviation": distances > distances.mean() + 3 * distances.std(),
        "interquartile": distances > distances.mean() + 1.5 * (high - low),
        "gradient": slopes > np.percentile(slopes, 75),
    }[rule]


@pytest.mark.parametrize("rule", ["percentile", "standard-deviation", "interquartile", "gradient"])
def test_each_rule_agrees_with_its_statement_in_distances(rule):
    distances = np.random.default_rng(0).exponential(0.2, 200)
    drops = find_drops(1 - distances, ChunkSettings(strategy="percentile", rule=rule))
    assert drops.any()
    assert drops.tolist() == breakpoints_by_distance(distances, rule).tolist()
