import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from freshdex.cli.chunk import chunk
from freshdex.errors import UsageError
from tests.chunk.support import prose

PAGE = {
    "source_url": "https://example.test/a",
    "sentences": ["Cats purr.", "Cats nap.", "Tax is due.", "Pay it."],
    "embeddings": [[1, 0], [0.9, 0.1], [0, 1], [0.1, 0.9]],
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(chunk)

    def run(content, *flags, name="sentences.json"):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (tmp_path / name).write_bytes(data)
        result = CliRunner().invoke(app, [name, *flags], catch_exceptions=False)
        return json.loads(result.stdout) if "--json" in flags else result.stdout

    return run


def ranges(chunks):
    return [(piece["start_sentence"], piece["end_sentence"]) for piece in chunks]


def test_ready_made_vectors_are_cut_at_the_threshold(run):
    chunks = run(PAGE, "--strategy", "threshold", "--threshold", "0.7", "--json")
    common = {"source_url": PAGE["source_url"]}
    assert chunks == [
        {"start_sentence": 0, "end_sentence": 2, "text": "Cats purr. Cats nap.", "chunk_index": 0}
        | common,
        {"start_sentence": 2, "end_sentence": 4, "text": "Tax is due. Pay it.", "chunk_index": 1}
        | common,
    ]


@pytest.mark.parametrize(
    ("limit", "expected"), [("20", [(0, 2), (2, 4)]), ("19", [(0, 1), (1, 2), (2, 4)])]
)
def test_the_limit_may_be_reached_but_not_passed(run, limit, expected):
    assert ranges(run(PAGE, "--threshold", "-1", "--max-chars", limit, "--json")) == expected


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_a_cosine_equal_to_the_threshold_does_not_cut(run, scale):
    same = PAGE | {"embeddings": [[scale, scale]] * 4}
    assert ranges(run(same, "--threshold", "1", "--json")) == [(0, 4)]


def test_one_sentence_is_one_chunk(run):
    one = PAGE | {"sentences": ["Alone."], "embeddings": [[1]]}
    assert ranges(run(one, "--json")) == [(0, 1)]


def test_percentile_takes_ready_made_vectors_too(run):
    assert ranges(run(PAGE, "--strategy", "percentile", "--json")) == [(0, 2), (2, 4)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_changes_nothing(run, encoding):
    assert run(json.dumps(PAGE).encode(encoding), "--json") == run(PAGE, "--json")


def second_vector(vector):
    return PAGE | {"embeddings": [[1, 0], vector, [0, 1], [0, 1]]}


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (PAGE, "--threshold 1.5", "from -1 to 1"),
        (PAGE, "--threshold nan", "from -1 to 1"),
        (PAGE, "--max-chars 0", "must be positive"),
        (PAGE, "--max-chars 10", r"sentences\[2\] is too long"),
        (PAGE, "--max-chars 50 --size 50", "Drop --size"),
        (PAGE, "--strategy fixed", "cuts documents"),
        (PAGE, "--unit tokens", "no tokens to count"),
        (PAGE, "--window 1", "already made"),
        (PAGE, "--overlap 5", "does not use --overlap"),
        (PAGE | {"sentences": [], "embeddings": []}, "", "no sentences"),
        (PAGE | {"sentences": ["One."]}, "", "counts differ"),
        (PAGE | {"sentences": ["a", " ", "c", "d"]}, "", r"sentences\[1\] is empty"),
        (PAGE | {"sentences": ["a", "\ud83d", "c", "d"]}, "", "half of a character"),
        (second_vector([]), "", "empty vector"),
        (second_vector([1, 0, 0]), "", "ragged"),
        (second_vector([1, float("nan")]), "", "not finite"),
        (second_vector([1, 10**400]), "", "not finite"),
        (second_vector([0, 0]), "", "zero vector"),
        (second_vector([1, "2"]), "", r"embeddings\[1\]\[1\]"),
        (second_vector([1, True]), "", r"embeddings\[1\]\[1\]"),
        ({"sentences": ["a"], "embeddings": [[1]]}, "", "source_url"),
        ([], "", "not a JSON object"),
        (b"{", "", "not valid JSON"),
        (b'{"source_url": "caf\xe9"}', "", "Save it as UTF-8"),
    ],
)
def test_each_fault_has_its_own_message(run, content, flags, message):
    with pytest.raises(UsageError, match=message):
        run(content, *flags.split())


def test_ready_made_vectors_load_no_model(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(PAGE))
    script = (
        "import sys, pathlib; from freshdex.cli.chunk import chunk; chunk(pathlib.Path('s.json'));"
        "assert not {'freshdex.embed', 'tokenizers', 'pysbd'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_document_is_cleaned_and_cut_and_nothing_is_stored(run, tmp_path):
    markdown = f"# Pumps\n\n{prose('pump', 30)}\n".encode()
    chunks = run(markdown, "--json", name="guide.md")
    assert " ".join(piece["text"] for piece in chunks) == markdown.decode().strip()
    assert len(chunks) > 2
    assert chunks[-1]["heading_path"] == ["Pumps"]
    assert f"{chunks[-1]['tokens']} tokens · Pumps\n" in run(markdown, name="guide.md")
    assert [path.name for path in tmp_path.iterdir()] == ["guide.md"]
