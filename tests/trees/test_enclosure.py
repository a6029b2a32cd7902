"""The files around a tree, on disk and in a commit."""

import os

import pytest

from freshdex.trees import folder, scan
from freshdex.trees.folder import LeftOut
from freshdex.trees.programs import Program
from freshdex_producers import repositories
from tests.support.files import Repository, git, write


def scanned(place):
    return scan(place, without=LeftOut(), seconds=60, secrets=())


@pytest.fixture(params=["folder", "commit"])
def enclosure(request, tmp_path):
    paths = "mkdocs.yml .env site/docs/a.md site/.vitepress/config.ts src/in/x.py src/key.pem"
    work = write(tmp_path / "work", {path: path for path in paths.split()})
    (work / "src/link.py").symlink_to("in/x.py")
    (work / "linked").symlink_to("src")
    repository = Repository(tmp_path, {".gitignore": "*.pem"})
    commit = repositories.Repository(url=str(repository.bare), path="site/docs")
    with scanned(commit if request.param == "commit" else str(work / "site/docs")) as snapshot:
        assert list(snapshot.files) == ["a.md"]
        yield snapshot.enclosure()


def test_only_plain_files_of_the_repository_are_found_and_read(enclosure):
    assert (enclosure.prefix, enclosure.is_repository) == ("site/docs/", True)
    assert enclosure.files("").keys() == {"mkdocs.yml", "site/docs/a.md", "src/in/x.py"}
    assert enclosure.files("src/").keys() == {"src/in/x.py"}
    assert enclosure.files("site/.vitepress/") == enclosure.files("../") == {}
    hidden = ["site/.vitepress/config.ts", ".env"]
    never = ["src/key.pem", "src/link.py", "linked/in/x.py", ".git/config", "../work/.env", "src"]
    never += ["/etc/passwd", "src/../mkdocs.yml", ""]
    assert list(enclosure.find([*hidden, *never, "mkdocs.yml"])) == ["mkdocs.yml"]
    assert list(enclosure.find([*hidden, *never], hidden=True)) == hidden
    refused, body = enclosure.read([".env", "src/in/x.py"], 100)
    assert (refused.reason, body) == ("not_found", b"src/in/x.py")
    assert list(enclosure.read(hidden[:1], 100, hidden=True)) == [hidden[0].encode()]


def test_without_a_repository_it_reaches_three_folders_up_and_never_home(tmp_path, monkeypatch):
    docs = str(write(tmp_path / "home/a/b/c/docs", ["a.md"]))
    enclosure = folder.walk(docs).enclosure()
    assert (enclosure.prefix, enclosure.is_repository) == ("b/c/docs/", False)

    monkeypatch.setenv("HOME", str(tmp_path / "home/a/b"))
    git(tmp_path / "home/a/b", "init")  # for its dotfiles
    enclosure = folder.walk(docs).enclosure()
    assert (enclosure.prefix, enclosure.is_repository) == ("docs/", False)

    (tmp_path / "home/a/b/c").chmod(0o1777)  # as /tmp is
    assert folder.walk(docs).enclosure().prefix == ""


def test_another_tree_can_be_reached_but_not_freshdexs_data(tmp_path):
    git(write(tmp_path, ["docs/a.md", "other/a.md", "data/a.md"]), "init")
    data, other = (frozenset([os.path.realpath(tmp_path / name)]) for name in ("data", "other"))
    enclosure = folder.walk(str(tmp_path / "docs"), LeftOut(data, other)).enclosure()
    assert enclosure.files("").keys() == {"docs/a.md", "other/a.md"}


def test_reading_one_file_after_another_costs_few_fetches(tmp_path, monkeypatch):
    paths = [f"src/{number}.py" for number in range(60)]
    repository = Repository(tmp_path, {path: path for path in ["docs/a.md", "film.mp4", *paths]})
    fetched, run = [], Program.run

    def counting(program, *arguments, given=b""):
        if "--stdin" in arguments:
            fetched.append(given.decode())
        return run(program, *arguments, given=given)

    monkeypatch.setattr(Program, "run", counting)
    with scanned(repositories.Repository(url=str(repository.bare), path="docs")) as snapshot:
        for path in paths:
            assert list(snapshot.enclosure().read([path], 100)) == [path.encode()]
    assert len(fetched) == 6
    assert git(repository.work, "rev-parse", "HEAD:film.mp4") not in "".join(fetched)
