from itertools import pairwise

import pytest
from pydantic import ValidationError

from freshdex.chunk import chunk
from freshdex.settings.chunk import ChunkSettings
from tests.chunk.support import page, prose


@pytest.fixture
def cut(model):
    return lambda html, **settings: chunk(page(html), ChunkSettings(**settings), model)


def test_fixed_windows_are_1200_characters_with_150_repeated(cut):
    chunks = cut(f"<p>{'international-organization-' * 130}</p>", strategy="fixed")
    assert [(piece.start, piece.end) for piece in chunks] == [
        (0, 1200),
        (1050, 2250),
        (2100, 3300),
        (3150, 3510),
    ]


def test_fixed_windows_can_count_tokens(cut):
    chunks = cut(
        "<p>one two three four five six seven</p>",
        strategy="fixed",
        size=3,
        overlap=1,
        unit="tokens",
    )
    assert [piece.text for piece in chunks] == [
        "one two three",
        "three four five",
        "five six seven",
    ]


def test_window_and_overlap_shrink_to_what_the_model_reads(cut, model):
    chunks = cut(f"<p>{'数据库很快' * 400}</p>", strategy="fixed")
    assert all(240 < model.count_tokens(piece.embedded) <= 256 for piece in chunks[:-1])
    assert all(25 < before.end - after.start < 40 for before, after in pairwise(chunks))


@pytest.mark.parametrize("sizes", [{"size": 100, "overlap": 100}, {"overlap": 1200}])
def test_an_overlap_as_large_as_the_size_is_refused(sizes):
    with pytest.raises(ValidationError, match="must be less than size"):
        ChunkSettings(strategy="fixed", **sizes)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (50, ["Pumps hum. They do so all night long.", "Valves click. They rest."]),
        (30, ["Pumps hum.", "They do so all night long.", "Valves click. They rest."]),
        (15, ["Pumps hum.", "They do so all", "night long.", "Valves click.", "They rest."]),
    ],
)
def test_recursive_takes_the_largest_separator_that_fits(cut, size, expected):
    html = "<p>Pumps hum. They do so all night long.</p><p>Valves click. They rest.</p>"
    chunks = cut(html, strategy="recursive", size=size, overlap=0)
    assert [piece.text for piece in chunks] == expected


def test_recursive_repeats_whole_sentences(cut):
    chunks = cut(f"<p>{prose('pump', 12)}</p>", strategy="recursive", size=250, overlap=80)
    assert {a.end_sentence - b.start_sentence for a, b in pairwise(chunks)} == {1}
    assert all(piece.text.startswith("The pump") for piece in chunks)


def test_heading_makes_a_chunk_a_section_and_sees_no_heading_in_code(cut):
    html = "<h1>A</h1><h2>B</h2><pre>x = 1\n# no heading\ny = 2</pre><h2>C</h2><p>Short.</p>"
    assert [piece.text for piece in cut(html, strategy="heading")] == [
        "# A\n\n## B\n\n```\nx = 1\n# no heading\ny = 2\n```",
        "## C\n\nShort.",
    ]


def test_a_long_section_gets_a_second_pass(cut):
    *long, short = cut(
        f"<h2>A</h2><p>{prose('pump', 40)}</p><h2>B</h2><p>Short.</p>", strategy="heading"
    )
    assert len(long) == 3
    assert long[0].text.startswith("## A\n\nThe pump")
    assert short.text == "## B\n\nShort."
