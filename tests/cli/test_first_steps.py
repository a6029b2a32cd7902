"""Every command before there is anything to work on: its help, a wrong folder, a first ingest."""

import re

import pytest

from freshdex.operations.ingest import installation
from ops import reference
from tests.support.site import article

URL = "http://127.0.0.1:1/a"
# Each command's arguments, and its exit status where there is no catalog.
MAKE_NOTHING = {
    "ingest": ([], 2),
    "enqueue": ([URL], 2),
    "worker": ([], 2),
    "scheduler": ([], 2),
    "health": ([], 1),
    "doctor": ([], 0),
    "search": (["tides"], 2),
    "ask": (["why tides"], 2),
    "gaps": ([], 0),
    "export": ([], 0),
    "status": ([], 0),
    "explain": ([URL], 2),
    "cite": (["1"], 2),
    "diff": ([URL], 2),
    "changes": ([], 0),
    "mcp": ([], 2),
    "forget": ([URL], 2),
    "retry": ([], 2),
    "rollback": (["--source", "a", "--to", "1h"], 2),
    "verify": ([], 2),
    "reindex": ([], 2),
    "prune": ([], 0),
    "clean": (["a.html"], 0),
    "chunk": (["a.html"], 0),
    "questions": ([], 2),
    "eval": (["q.csv"], 2),
    "sources list": ([], 0),
    "sources pause": (["a"], 2),
    "sources resume": (["a"], 2),
    "sources release": (["a"], 2),
    "sources remove": (["a"], 2),
    "sources rename": (["a", "b"], 2),
    "catalog copy": (["sqlite:///copy.sqlite"], 2),
    "catalog reopen": ([], 2),
    "tokens list": ([], 0),
    "tokens revoke": (["a"], 2),
    "webhooks list": ([], 0),
    "webhooks resume": (["a"], 2),
    "webhooks forget": (["a"], 2),
}
MAKE_A_CATALOG = {"serve", "tokens create"}
COMMANDS = [name for name, _ in reference.commands()]


def test_help_names_no_python_type(freshdex):
    for name in ["", "sources", "tokens", *COMMANDS]:
        result = freshdex.run(*name.split(), "--help")
        assert result.status == 0 and f"Usage: freshdex {name}" in result.out
        assert not re.search(r"[<>{}]|\b(bool|str|int|float)\b", result.out), result.out
    assert re.search(r"--max-depth N +How many", freshdex.run("ingest", "-h").out)


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - MAKE_A_CATALOG))
def test_in_a_wrong_folder_none_is_made(freshdex, monkeypatch, name):
    monkeypatch.chdir(freshdex.folder)
    (freshdex.folder / "a.html").write_text(article("Tides"))
    (freshdex.folder / "q.csv").write_text("question,quote\nWhy?,Because the moon pulls\n")
    arguments, status = MAKE_NOTHING[name]
    result = freshdex.run(*name.split(), *arguments)
    assert result.status == status, result.err
    assert not freshdex.env["DATA"].exists()
    if name not in ("enqueue", "worker", "scheduler", "clean", "chunk"):
        assert str(freshdex.env["DATA"]) in result.out + result.err


def test_a_mistyped_folder_makes_no_data_folder(freshdex):
    assert "no folder or file './hnadbook'" in freshdex.run("ingest", "./hnadbook").err
    assert not freshdex.env["DATA"].exists()


@pytest.mark.slow
def test_beside_postgresql_a_wrong_folder_is_not_made_either(freshdex, postgres, site, tmp_path):
    freshdex.env["DATABASE_URL"] = postgres.new_database()
    site.pages["/a"] = article("Tides")
    freshdex.ingest(site.url("/a"))
    for command in (["status"], ["export"], ["search", "tides"], ["verify"], ["doctor"]):
        result = freshdex.run(*command, DATA=tmp_path / "wrong")
        assert result.status == 1 and "There is no index in" in result.out + result.err
    assert freshdex.json("sources", DATA=tmp_path / "wrong")["sources"]
    assert not (tmp_path / "wrong").exists()


def test_readers_find_nothing_until_a_first_ingest_has_made_the_collection(freshdex):
    with freshdex.runtime() as runtime:
        installation.prepare(runtime)
    assert freshdex.points() == []
    assert freshdex.json("status")["points"] == 0
    assert freshdex.json("verify")["clean"] and freshdex.json("doctor")["healthy"]
    for mode in ("hybrid", "keyword"):
        assert freshdex.json("search", "tides", "--mode", mode)["hits"] == []


def test_options_count_between_sources_and_its_command(freshdex, tmp_path):
    result = freshdex.run("sources", "--config", tmp_path / "typo.toml", "list")
    assert result.status == 2 and "typo.toml" in result.err
    assert freshdex.run("sources", "--json", "list").json == {"sources": []}
