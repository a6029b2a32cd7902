"""What a folder holds, and what git ignores in it."""

import os
import pwd
import random
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from freshdex.trees import folder
from tests.support.files import git, write


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return home


def listed(place):
    found = folder.walk(str(place))
    assert not found.unreadable
    return set(found.files)


def committed(place, files):
    git(write(place, files), "init", "-b", "main")
    git(place, "add", "--force", "-A")
    git(place, "commit", "-m", "Write")
    return place


def test_a_committed_file_is_kept_whatever_pattern_matches_it(tmp_path):
    committed(tmp_path, ["docs/a.html", "docs/build/steps.md", "docs/é.html"])
    write(tmp_path, {".gitignore": "*.html\nbuild/\n"})
    write(tmp_path, ["docs/b.html", "docs/build/out.md", "docs/new/c.md", "docs/new/c.html"])
    (tmp_path / "docs/é.html").rename(tmp_path / "docs/e\u0301.html")  # as macOS may spell it
    assert listed(tmp_path / "docs") == {"a.html", "build/steps.md", "new/c.md", "e\u0301.html"}


def test_the_users_own_ignore_file_and_the_repositorys_are_heeded(tmp_path, home):
    git(write(tmp_path, ["a.md", "mine.md", "local.md"]), "init")
    write(home, {".gitconfig": "[core]\nexcludesFile = ~/ignore\n", "ignore": "mine.md"})
    write(tmp_path, {".git/info/exclude": "local.md"})
    assert listed(tmp_path) == {"a.md"}


def test_case_matters_unless_the_repository_says_otherwise(tmp_path):
    committed(tmp_path, ["Docs/Readme.md"])
    (tmp_path / "Docs/Readme.md").rename(tmp_path / "Docs/README.md")
    (tmp_path / "Docs").rename(tmp_path / "docs")
    write(tmp_path, {".gitignore": "secret.md", "docs/Secret.md": "", "docs/new.md": ""})
    git(tmp_path, "config", "core.ignoreCase", "false")
    assert listed(tmp_path / "docs") == {"README.md", "Secret.md", "new.md"}
    git(tmp_path, "config", "core.ignoreCase", "true")
    assert listed(tmp_path / "docs") == {"README.md", "new.md"}


def test_each_repository_within_decides_its_own_files(tmp_path):
    library = committed(tmp_path / "library", {".gitignore": "*.txt", "a.txt": "", "a.md": ""})
    outer = committed(tmp_path / "outer", {".gitignore": "*.md\nvendor/", "kept.md": ""})
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", library, "module")
    git(library, "worktree", "add", outer / "worktree")
    for name in ("nested", "vendor"):
        git(outer, "clone", library, name)
    inner = "module", "worktree", "nested"
    write(outer, [f"{name}/new.{ending}" for name in inner for ending in ("md", "txt")])
    files = {"a.txt", "a.md", "new.md"}
    assert listed(outer) == {"kept.md"} | {f"{name}/{file}" for name in inner for file in files}
    assert [listed(outer / name) for name in inner] == [files] * 3
    assert "library/a.txt" in listed(tmp_path)  # which is in no repository itself

    shutil.rmtree(outer / ".git/modules")  # as in a copy for a container
    assert listed(outer / "module") == {"a.md", "new.md"}
    assert {"module/a.md", "module/new.md"} == {p for p in listed(outer) if "module" in p}


@pytest.mark.parametrize("pattern", ["*", "out/", "/out", "\\[site]/"])
def test_a_named_folder_is_read_though_it_is_ignored(tmp_path, pattern):
    git(write(tmp_path, ["out/[site]/a.md", "out/[site]/in/b.md"]), "init")
    write(tmp_path, {".gitignore": pattern})
    assert listed(tmp_path) == set()
    assert listed(tmp_path / "out/[site]") == {"a.md", "in/b.md"}


def test_a_folder_whose_every_file_is_ignored_gives_none(tmp_path, home):
    git(write(tmp_path, ["notes/mine.md"]), "init")
    write(home, {".config/git/ignore": "mine.md"})
    assert listed(tmp_path / "notes") == set()


def test_another_users_repository_is_asked_and_its_config_runs_nothing(tmp_path, monkeypatch):
    work = committed(tmp_path / "work", {".gitignore": "*.md", "docs/a.md": ""})
    write(work, ["docs/secret.md"])
    scripts = {
        "monitor": f"#!/bin/sh\ntouch {tmp_path}/ran",
        # Git's own switch for its tests stands in for another owner.
        "git": f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {shutil.which("git")} "$@"',
    }
    for script in write(tmp_path / "bin", scripts).iterdir():
        script.chmod(0o755)
    git(work, "config", "core.fsmonitor", tmp_path / "bin/monitor")
    git(work, "ls-files", "--others")
    (tmp_path / "ran").unlink()  # plain git does run it
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    with pytest.raises(AssertionError, match="dubious ownership"):
        git(work, "status")
    assert listed(work / "docs") == {"a.md"}
    assert not (tmp_path / "ran").exists()


def test_a_damaged_repository_fails_the_folder_and_gives_no_file(tmp_path):
    write(committed(tmp_path, ["a.md"]), {".git/index": "damaged"})
    found = folder.walk(str(tmp_path))
    assert (found.files, found.unreadable[""].reason) == ({}, "git_failed")


@contextmanager
def bound_by_permissions():
    uids = os.getresuid()
    if uids[1] == 0:
        nobody = pwd.getpwnam("nobody").pw_uid
        os.setresuid(nobody, nobody, 0)
    try:
        yield
    finally:
        os.setresuid(*uids)


@pytest.mark.parametrize(
    ("closed", "failing", "left"),
    [
        ("docs/in", "in/", {"a.md"}),
        ("docs/in/.gitignore", "in/", {"a.md"}),
        (".gitignore", "", set()),
        (".git/info/exclude", "", set()),
    ],
)
def test_what_git_may_not_read_fails_and_lets_nothing_through(closed, failing, left):
    with tempfile.TemporaryDirectory() as name:
        work = write(name, ["docs/a.md", "docs/in/b.md", "docs/in/secret.md"])
        git(write(work, {".gitignore": "", "docs/in/.gitignore": "secret.md"}), "init")
        work.chmod(0o755)
        Path(work, closed).chmod(0)
        with bound_by_permissions():
            found = folder.walk(str(work / "docs"))
    assert (set(found.files), list(found.unreadable)) == (left, [failing])


def test_without_git_gitignore_is_read_as_git_reads_it(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    chance = random.Random(1)
    names = ["a", "b", "build", "a b"]
    paths = [f"{x}/{y}/{z}.{e}" for x in names for y in names for z in "ab" for e in ("md", "txt")]
    paths += [f"{x}/{z}.md" for x in names for z in "ab"] + ["a.md", "b.txt"]
    patterns = "*.txt a.md /a.md build/ /b a/b **/b/*.md a/** */a.md [ab].md ?.txt * */ ** / a/**/"
    patterns = [
        *patterns.split(),
        "a b",
        "a\\ b",
        "# a",
        "b.md  ",
        "!",
        "a\\",
        "[^a].md",
        "a/**/a*",
    ]
    git(write(tmp_path, dict.fromkeys(paths, "")), "init")
    for _ in range(100):
        for place in ("", "a/", "b/build/"):
            lines = (chance.choice(["", "", "!"]) + each for each in chance.sample(patterns, 3))
            write(tmp_path, {f"{place}.gitignore": "\ufeff" + "\r\n".join(lines)})
        listed = git(tmp_path, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
        expected = {path for path in listed if path and not path.endswith(".gitignore")}
        assert folder.walk(str(tmp_path)).files.keys() == expected


@pytest.mark.parametrize("has_git", [True, False])
def test_a_repositorys_rules_reach_a_folder_in_it_unless_they_leave_it_out_whole(
    tmp_path, monkeypatch, has_git
):
    monkeypatch.setattr(shutil, "which", lambda _: has_git)
    write(tmp_path, ["docs/a.md", "docs/a.draft.md", "site/a.md", "site/a.draft.md"])
    git(write(tmp_path, {".gitignore": "*.draft.md\nsite/\n"}), "init")
    assert list(folder.walk(str(tmp_path / "docs")).files) == ["a.md"]
    assert list(folder.walk(str(tmp_path / "site")).files) == ["a.md"]


def test_what_becomes_a_link_or_a_pipe_after_the_walk_is_not_read(tmp_path):
    docs = write(tmp_path / "docs", ["a.md", "b.md", "in/a.md"])
    outside = write(tmp_path / "outside", ["a.md"])
    snapshot = folder.walk(str(docs))
    for path in snapshot.files:
        (docs / path).unlink()
    (docs / "a.md").symlink_to(outside / "a.md")
    os.mkfifo(docs / "b.md")
    (docs / "in").rmdir()
    (docs / "in").symlink_to(outside)
    faults = snapshot.read(list(snapshot.files), 1000)
    assert [fault.reason for fault in faults] == ["file_unreadable"] * 3
