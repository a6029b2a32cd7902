import gzip
import json

import pytest
import typer
from typer.testing import CliRunner

from freshdex.cli.clean import clean
from freshdex.errors import UsageError


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(clean)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_prints_markdown_without_page_checks(run, tmp_path):
    (tmp_path / "a.html").write_text("<h1>Page not found</h1>")
    assert run("a.html").stdout == "# Page not found\n"
    assert json.loads(run("a.html", "--json").stdout)["metadata"]["title"] == "Page not found"


def test_undeclared_encoding_is_not_misread_in_silence(run, tmp_path):
    (tmp_path / "a.txt").write_bytes("Café".encode("cp1252"))
    assert "--encoding" in run("a.txt").stderr
    result = run("a.txt", "--encoding", "windows-1252")
    assert (result.stdout, result.stderr) == ("Café\n", "")


def test_one_bad_page_does_not_stop_the_rest(run, tmp_path):
    (tmp_path / "empty.html").touch()
    (tmp_path / "a.html.gz").write_bytes(gzip.compress("<meta charset=gbk><p>Café".encode()))
    result = run("empty.html", "a.html.gz", "--out", "md", "--encoding", "utf-8")
    assert result.exit_code == 1
    assert (tmp_path / "md" / "a.md").read_text(encoding="utf-8") == "Café\n"


@pytest.mark.parametrize("files", [("a.md",), ("a.html", "a.txt")])
def test_never_overwrites_an_input_or_its_own_output(run, tmp_path, files):
    for name in files:
        (tmp_path / name).write_text("*Mine*")
    with pytest.raises(UsageError, match=r"a\.md"):
        run(*files, "--out", ".")
    assert {path.read_text() for path in tmp_path.iterdir()} == {"*Mine*"}


def test_explain_lists_what_is_left_out_even_if_that_is_all(run, tmp_path):
    (tmp_path / "a.html").write_text("<nav class=top>Tides \x1b[2J</nav>")
    assert run("a.html", "--explain").stdout == (
        "a.html: 9 characters are left out.\n\n"
        "nav.top\n  navigation, banner or footer: 9 characters\n  Tides [2J\n"
    )
    (part,) = json.loads(run("a.html", "--explain", "--json").stdout)["left_out"]
    assert (part["selector"], part["rule"]) == ("nav.top", "navigation, banner or footer")
