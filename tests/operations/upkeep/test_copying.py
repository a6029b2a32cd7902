"""A catalog is copied to another database whole or not at all, and the original is sealed."""

import os
import re
import shlex
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from unittest import mock

import pytest
import sqlalchemy as sa

from freshdex.catalog.db import schema
from freshdex.catalog.db.database import sqlite_url
from freshdex.catalog.db.engines import open_engine
from freshdex.catalog.pages import runs
from freshdex.errors import OutageError
from freshdex.operations.upkeep.copying import copy_catalog
from tests.support.files import note, write
from tests.support.interruptions import Killed
from tests.support.qdrant_stand_in import QdrantStandIn
from tests.support.site import article
from tests.web.support import serving

MANUAL = Path(__file__).parents[3] / "docs" / "moving.md"
slow = pytest.mark.slow


@pytest.fixture(params=["to-sqlite", pytest.param("to-postgresql", marks=slow)])
def target(request, tmp_path):
    if request.param == "to-sqlite":
        return sqlite_url(tmp_path / "elsewhere")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def old_ids(freshdex, site):
    """Index a page twice, so that its second text is stored as a difference from its first."""
    paragraphs = [f"Rule {number} costs {number**5} euros." for number in range(60)]
    ids = set()
    for last in ("It opens at nine.", "It opens at ten."):
        site.pages["/"] = article("Rules", " ".join(paragraphs), last)
        freshdex.ingest(site.url("/"))
        ids |= freshdex.ids()
    return ids


def rows_of(url):
    engine = open_engine(url, None)
    with engine.connect() as connection:
        rows = {
            name: sorted(map(repr, connection.execute(sa.select(schema.metadata.tables[name]))))
            for name in set(sa.inspect(connection).get_table_names()) & set(schema.metadata.tables)
            if name not in ("tallies", "tally_changes")  # which the copy counts for itself
        }
    engine.dispose()
    return rows


def url_of(freshdex):
    return freshdex.env.get("DATABASE_URL") or sqlite_url(freshdex.env["DATA"])


@pytest.mark.usefixtures("on_either_database")
def test_the_copy_has_every_row_and_goes_on_from_there(freshdex, site, old_ids, target):
    with freshdex.runtime() as runtime, runtime.catalog.write() as tx:
        assert tx.value(sa.select(sa.func.count(schema.bodies.c.base_hash)))
        runs.delete(tx, deleted_run := runs.start(tx))
    before = rows_of(url_of(freshdex))
    assert freshdex.json("catalog", "copy", target)["rows"] == sum(map(len, before.values()))
    assert rows_of(target) == before == rows_of(url_of(freshdex))

    freshdex.env["DATABASE_URL"] = target
    with freshdex.runtime() as runtime, runtime.catalog.write() as tx:
        assert runs.start(tx) > deleted_run
    site.pages["/new"] = article("New")
    assert freshdex.ingest(site.url("/"), site.url("/new")).pages == {"indexed": 1, "unchanged": 1}
    assert freshdex.json("verify")["clean"]


@pytest.mark.usefixtures("on_either_database")
def test_the_original_is_read_but_not_written_until_it_is_reopened(freshdex, publish, tmp_path):
    freshdex.ingest(*publish("/a"))
    with freshdex.runtime() as left_running:
        freshdex.json("catalog", "copy", sqlite_url(tmp_path / "copy"))
        refused = pytest.raises(OutageError, match="has been copied")
        with refused, left_running.catalog.write() as tx:
            runs.start(tx)
    assert freshdex.json("search", "about")["hits"]
    assert freshdex.run("status").status == 0
    for command in (["ingest"], ["doctor"], ["tokens", "create", "late"]):
        result = freshdex.run(*command)
        assert (result.status, "reopen" in result.out + result.err) == (1, True)
    freshdex.json("catalog", "copy", sqlite_url(tmp_path / "second copy"))

    assert freshdex.json("catalog", "reopen") == {"reopened": True}
    assert freshdex.ingest().pages == {"unchanged": 1}


def test_an_interrupted_copy_leaves_nothing_and_can_be_run_again(freshdex, publish, target):
    def die(done, total):
        if done > total / 2:
            raise Killed

    freshdex.ingest(*publish("/a"))
    with freshdex.runtime() as runtime, suppress(Killed):
        copy_catalog(runtime.settings, target, die)
    if target.startswith("sqlite"):
        assert list(Path(sa.make_url(target).database).parent.iterdir()) == []
    else:
        assert rows_of(target) == {}
    assert freshdex.ingest().pages == {"unchanged": 1}
    freshdex.json("catalog", "copy", target)
    again = freshdex.run("catalog", "copy", target)
    assert (again.status, "is not empty" in again.err) == (2, True)


def test_an_empty_database_beside_a_catalog_does_not_look_well(freshdex, publish, target):
    freshdex.ingest(*publish("/a"))
    if target.startswith("sqlite"):
        Path(sa.make_url(target).database).parent.mkdir()
    freshdex.runtime(DATABASE_URL=target, DATA=freshdex.folder / "other machine").close()
    freshdex.env["DATABASE_URL"] = target
    for command, status in (["doctor"], 1), (["status"], 2), (["ingest", *publish("/b")], 2):
        result = freshdex.run(*command)
        assert (result.status, "catalog copy" in result.out + result.err) == (status, True)
    freshdex.json("catalog", "copy", target)
    assert freshdex.ingest().pages == {"unchanged": 1}


def test_a_wrong_target_is_refused_and_changes_nothing(freshdex, publish, tmp_path):
    assert "There is no catalog" in freshdex.run("catalog", "copy", sqlite_url(tmp_path)).err
    freshdex.ingest(*publish("/a"))
    with closing(sqlite3.connect(tmp_path / "shop")) as shop:
        shop.execute("CREATE TABLE sources (supplier)")
    (tmp_path / "notes").write_text("Not a database at all. " * 50)
    (tmp_path / "moved-wal").touch()
    for target, told in {
        url_of(freshdex): "is not empty",
        f"sqlite:///{tmp_path}/shop": "is not empty",
        f"sqlite:///{tmp_path}/notes": "not a database",
        f"sqlite:///{tmp_path}/moved": "Move it too",
        "backup.sqlite": "sqlite:///path",
        "mysql://me:hunter2@db/name": "postgresql://",
        "postgresql://me:a@hunter2@db/name": "%40",
        f"postgresql://me:hunter2@/name?host={tmp_path}": "Cannot use the database",
        f"postgresql://me@/name?host={tmp_path}&password=hunter2": "Cannot use the database",
    }.items():
        result = freshdex.run("catalog", "copy", target)
        assert result.status and told in result.err and "hunter2" not in result.err, result.err
    assert freshdex.ingest().pages == {"unchanged": 1}


@slow
def test_the_manuals_steps_move_an_installation(freshdex, site, old_ids, postgres, tmp_path):
    write(tmp_path / "notes", {"ferry.md": note("Ferry")})
    freshdex.ingest(tmp_path / "notes", "--source", "notes")
    tokens = {
        freshdex.json("tokens", "create", name, *limits)["token"]: count
        for name, limits, count in (("all", [], 2), ("few", ["--source", "notes"], 1))
    }
    points, cursor = freshdex.points(), freshdex.json("changes")["cursor"]
    site.visits.clear()
    steps = re.search(r"(?ms)^```sh\n(.*?)^```", MANUAL.read_text())[1]
    with QdrantStandIn() as qdrant, mock.patch.dict(os.environ, freshdex.variables()):
        steps = re.sub(r"postgresql://\S+", postgres.new_database(), steps)
        steps = re.sub(r"https://\S+", qdrant.url, steps)
        for program, *words in filter(None, map(shlex.split, steps.splitlines())):
            if program == "export":
                os.environ.update(word.split("=", 1) for word in words)
            elif program == "rm":
                (freshdex.env["DATA"] / "catalog.sqlite").unlink()
            else:
                result = freshdex.run(*map(os.path.expandvars, words))
                assert result.status == 0, result.out + result.err
                assert words != ["reindex"] or "Tokens embedded: 0." in result.out

        assert sorted(freshdex.points(), key=by_id) == sorted(points, key=by_id)
        assert all(freshdex.json("cite", each)["id"] == each for each in old_ids)
        assert (freshdex.json("changes", "--cursor", cursor)["changes"], site.visits) == ([], [])
        with serving(freshdex) as http:
            for token, count in tokens.items():
                bearer = {"Authorization": f"Bearer {token}"}
                found = http.get("/v1/search", params={"q": "ferry", "k": 50}, headers=bearer)
                assert len({hit["url"] for hit in found.json()["hits"]}) == count
        assert freshdex.ingest().pages == {"unchanged": 2}


def by_id(point):
    return point["id"]
