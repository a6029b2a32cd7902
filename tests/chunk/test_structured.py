import random

import pytest

from freshdex.chunk import chunk, sentence_similarities
from freshdex.chunk.layout import segment
from freshdex.settings.chunk import ChunkSettings
from tests.chunk.support import Narrow, page, prose, table

CATS = "Cats purr when they are content. A kitten sleeps all day. The cat chased a mouse."
TAXES = "Income tax is due in April. Tax rates rise with income. Late tax payments are fined."


@pytest.fixture
def cut(model):
    return lambda html, **settings: chunk(page(html), ChunkSettings(**settings), model)


def test_sections_are_chunks_of_their_own_with_their_own_anchors(cut):
    chunks = cut(
        f'<h1>Plant</h1><h2 id="a">Pumps</h2><p>{prose("pump", 3)}</p>'
        f'<h2 id="b">Valves</h2><p>{prose("valve", 3)}</p>'
    )
    assert [piece.text.split("\n\nThe")[0] for piece in chunks] == [
        "# Plant\n\n## Pumps",
        "## Valves",
    ]
    assert [(piece.heading_path, piece.anchor) for piece in chunks] == [
        (("Plant", "Pumps"), "a"),
        (("Plant", "Valves"), "b"),
    ]


def test_chunk_that_opens_with_a_heading_and_a_signature_leads_to_the_signature(cut):
    (piece,) = cut(f"<h1 id=api>API</h1><dl><dt id=start>start()<dd>{prose('pump', 2)}</dl>")
    assert (piece.heading_path, piece.anchor) == (("API",), "start")


def test_short_member_is_cited_by_its_own_anchor(cut):
    member = "<h2 {0}>{1}</h2><pre>int {1}()</pre><p>Gives the {1} now.</p>"
    names = ("depth", "speed", "heading")
    assert [p.anchor for p in cut("".join(member.format(f"id={n}", n) for n in names))] == [*names]
    assert len(cut("".join(member.format("", name) for name in names))) == 1


def test_context_names_what_the_text_does_not_show(cut):
    html = f"<h1>8. Plant</h1><h2>8.1. Pumps</h2><p>{prose('pump', 30)}</p>"
    first, *rest = cut(html)
    assert first.context == "Manual"
    assert {piece.context for piece in rest} == {"Manual > Plant > Pumps"}
    assert {piece.context for piece in cut(html, context=False)} == {""}


def test_a_version_in_a_heading_is_not_taken_for_numbering(cut):
    assert cut(f"<h1>2.4 Release</h1><p>{prose('pump', 30)}</p>")[-1].context.endswith(
        "2.4 Release"
    )


def test_the_change_of_subject_chooses_among_equal_joints(cut):
    assert [piece.text for piece in cut(f"<p>{CATS} {TAXES}</p>", size=30)] == [CATS, TAXES]


def test_similarity_is_lowest_where_the_subject_changes(model):
    document = page(f"<p>{CATS} {TAXES}</p>")
    offset, _ = min(sentence_similarities(document, model), key=lambda joint: joint[1])
    assert document.text[offset:] == TAXES


def test_prose_chunks_are_exactly_their_sentences(model):
    document = page(f"<p>{prose('pump', 40)}</p>")
    units = segment(document)
    for piece in chunk(document, ChunkSettings(), model):
        mine = units[piece.start_sentence : piece.end_sentence]
        assert piece.text == " ".join(document.text[unit.start : unit.end] for unit in mine)


def test_a_heading_keeps_the_start_of_a_sentence_that_is_too_long(cut):
    first, *_ = cut(f"<h2>Pumps</h2><p>{'a pump, ' * 300}</p>")
    assert first.text.startswith("## Pumps\n\na pump,")
    assert first.text.endswith(",")


def test_a_question_stays_with_its_answer(cut):
    html = "".join(f"<p>Why does pump {n} stop at night?</p><p>{n}: {TAXES}</p>" for n in range(12))
    assert not any(piece.text.endswith("?") for piece in cut(html, size=45))


def test_a_signature_stays_with_its_parameters(cut):
    signature = "pump.start(speed, pressure=None, *, timeout=30, retries=3, verbose=False)"
    first, *rest = cut(f"<dl><dt>{signature}</dt><dd>{prose('speed', 30)}</dd></dl>")
    assert first.text.startswith(f"{signature}\n\nThe speed")
    assert {piece.context for piece in rest} == {"Manual > pump.start"}


def test_a_value_stays_with_its_unit(cut):
    chunks = cut(f"<p>{' '.join(f'then {n * 37} kilobytes' for n in range(400))}</p>")
    assert len(chunks) > 4
    assert not any(piece.text.startswith("kilobytes") for piece in chunks)


def test_a_split_table_repeats_its_header_over_whole_rows(cut):
    rows = [(f"pump {n}", f"{n} litres a second") for n in range(40)]
    first, *rest = cut(table(["Name", "Flow"], rows, "Table 3.1. Pumps"))
    assert first.text.startswith("Table 3.1. Pumps\n\n| Name | Flow |")
    assert {piece.context for piece in rest} == {"Manual > Pumps"}
    assert all(piece.text.startswith("| Name | Flow |\n|-|-|\n| pump") for piece in rest)
    lines = [line for piece in (first, *rest) for line in piece.text.splitlines()]
    assert [line for line in lines if "litres" in line] == [f"| {a} | {b} |" for a, b in rows]


def test_a_tables_group_row_stays_with_the_row_below_it(cut):
    rows = []
    for group in ("Cookie", "Session storage and expiry", "Proxy"):
        rows += [(group, "", ""), *((f"key {n}", n, prose("gasket", 2)) for n in range(3))]
    chunks = cut(table(["Name", "Default", "Meaning"], rows))
    assert len(chunks) >= 9
    assert all("gasket" in chunk.text.splitlines()[-1] for chunk in chunks)


def test_a_small_table_stays_whole(cut):
    assert len(cut(table(["Name", "Flow"], [(f"pump {n}", n) for n in range(6)]))) == 1


def test_every_piece_of_a_long_row_has_its_label(cut):
    _, *rest = cut(table(["Name", "Notes"], [("impeller", prose("blade", 60)), ("seal", "none")]))
    pieces = [piece for piece in rest if "blade" in piece.text]
    assert len(pieces) > 2
    assert all(piece.context.endswith("impeller") for piece in pieces)


def test_code_splits_between_functions_and_keeps_its_language(cut):
    function = "@cache\ndef step_{0}(x):\n    y = x + {0}\n\n    return y * 2"
    code = "\n\n".join(function.format(n) for n in range(40))
    chunks = cut(f'<pre><code class="language-python">{code}</code></pre>')
    assert len(chunks) > 2
    for piece in chunks:
        assert piece.text.startswith("```python\n@cache\ndef step_")
        assert piece.text.endswith("return y * 2\n```")


def test_a_session_splits_between_examples(cut):
    code = "\n".join(f">>> for x in f({n}):\n...     print(x)\n{n}" for n in range(60))
    assert all(piece.text.split("\n")[1].startswith(">>>") for piece in cut(f"<pre>{code}</pre>"))


def test_a_piece_of_a_function_keeps_its_indent(cut):
    code = "def f():\n" + "\n".join(f"    total += weight({n})" for n in range(120))
    _, *rest = cut(f"<pre>{code}</pre>")
    assert {piece.text.split("\n")[1][:9] for piece in rest} == {"    total"}


def test_code_may_pass_the_size_to_stay_whole(cut):
    code = "\n".join(f"total += weight({n})" for n in range(25))
    assert [piece.text for piece in cut(f"<pre>{code}</pre>", size=60)] == [f"```\n{code}\n```"]


def test_huge_headings_and_headers_leave_room_for_the_text(model):
    narrow = Narrow(model, 128, "passage: ")
    headings = "".join(f"<h{n}>{f'level{n} ' * 50}</h{n}>" for n in range(1, 7))
    rows = [(f"pump {n}", "fine") for n in range(50)]
    chunks = chunk(page(headings + table(["wide " * 200, "B"], rows)), ChunkSettings(), narrow)
    assert max(narrow.count_tokens(piece.embedded) for piece in chunks) <= 128
    assert chunks[-1].text.endswith("| pump 49 | fine |")
    assert "level6" in chunks[-1].context


def test_an_edit_changes_only_the_chunks_around_it(cut):
    words = f"{CATS} {TAXES}".lower().replace(".", "").split()
    choose = random.Random(1).choices
    paragraphs = [f"<p>The {' '.join(choose(words, k=25))}.</p>" for _ in range(120)]
    before = {piece.embedded for piece in cut("".join(paragraphs))}
    paragraphs.insert(2, f"<p>{TAXES}</p>")
    after = {piece.embedded for piece in cut("".join(paragraphs))}
    assert len(before) > 20
    assert 1 <= len(after - before) <= 2


def test_children_lie_in_the_section_that_is_their_parent(model):
    document = page("".join(f"<h2>{name}</h2><p>{prose(name, 12)}</p>" for name in ("A", "B")))
    children = chunk(document, ChunkSettings(strategy="parent-child"), model)
    parents = [document.text[slice(*span)] for span in sorted({c.parent for c in children})]
    assert parents == [f"## {name}\n\n{prose(name, 12)}" for name in ("A", "B")]
    assert len(children) >= 6
