"""A git repository as a source, through the real program."""

import os
import random
import shutil

import pytest

from freshdex.trees import git_citations
from tests.support.files import GitServer, Repository, git, note, write
from tests.support.product import eventually
from tests.support.site import Reply

BASE = "https://docs.example.invalid/"
slow = pytest.mark.slow


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path, ["README.md", *(f"docs/{name}.md" for name in "abcdef")])


def commits(freshdex):
    found = (point["metadata"] for point in freshdex.points())
    return {about["url"].removeprefix(BASE): about["commit"] for about in found}


def test_an_edit_a_rename_and_a_deletion_across_a_force_push(freshdex, repository):
    first = git(repository.work, "rev-parse", "HEAD")
    freshdex.ingest("--git", repository.bare.as_uri(), "--path", "docs/", "--base-url", BASE)
    docs = write(repository.work / "docs", {"a.md": note("docs/a.md").replace("Part 1", "Part 7")})
    (docs / "b.md").rename(docs / "renamed.md")
    (docs / "c.md").unlink()
    second = repository.push(amend=True)

    update = freshdex.ingest()
    assert update.pages == {"indexed": 2, "removed": 2, "unchanged": 3}
    assert update.json["chunks"]["embedded"] == 1
    assert commits(freshdex) == {"a.md": second, "renamed.md": second} | {
        f"{name}.md": first for name in "def"
    }
    assert freshdex.json("sources")["sources"][0]["git"][0]["commit"] == second


@slow
def test_only_wanted_files_are_downloaded_and_the_token_is_not_stored(
    freshdex, repository, tmp_path, monkeypatch
):
    noise = random.Random(1).randbytes
    write(repository.work, {"old.md": noise(500_000)})
    repository.push()
    (repository.work / "old.md").unlink()
    write(repository.work, {"docs/film.mp4": noise(500_000), "src/big.md": noise(500_000)})
    repository.push()
    with GitServer(tmp_path, login="git:sword fish'$") as server:
        named = "--git", f"{server.origin}/handbook.git", "--path", "docs"
        assert freshdex.ingest(*named, status=1).reasons == ["git_failed"]  # and nobody is asked
        named += "--token-env", "DOCS_TOKEN"
        assert freshdex.ingest(*named, status=1).reasons == ["misconfigured"]
        monkeypatch.setenv("DOCS_TOKEN", "sword fish'$")
        assert freshdex.ingest(*named).pages == {"indexed": 6}
        assert server.bytes_sent < 50_000
    assert f"git+{server.origin}/handbook.git/docs/a.md" in freshdex.urls()
    stored = (file.read_bytes() for file in freshdex.folder.rglob("*") if file.is_file())
    assert not any(b"sword fish" in content for content in stored)

    ids = freshdex.ids()
    assert freshdex.ingest(status=1).reasons == ["git_failed"]  # the server is gone
    assert (freshdex.ids(), freshdex.json("status")["held"]) == (ids, 0)


@slow
def test_a_tag_a_commit_and_a_branch_that_is_not_there(freshdex, repository):
    git(repository.work, "tag", "-a", "v1", "-m", "First")
    git(repository.work, "push", repository.bare, "v1")
    first = git(repository.work, "rev-parse", "HEAD")
    write(repository.work, ["docs/new.md"])
    second = repository.push()
    named = "--git", repository.bare, "--path", "docs", "--base-url", BASE
    freshdex.ingest(*named, "--ref", "v1")
    assert set(commits(freshdex).values()) == {first}
    assert freshdex.ingest(*named, "--ref", second).pages == {"indexed": 1, "unchanged": 6}
    (problem,) = freshdex.ingest(*named, "--ref", "mian", status=1).json["problems"]
    assert "mian" in problem["detail"] and len(freshdex.urls()) == 7


@slow
def test_links_large_files_and_pointers_and_a_folder_that_goes(
    freshdex, repository, tmp_path, monkeypatch
):
    docs = repository.work / "docs"
    (docs / "link.md").symlink_to(write(tmp_path, ["secret.md"]) / "secret.md")
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    write(docs, {"big.md": "word " * 5000, "book.pdf": pointer, ".hidden/a.md": note("hidden")})
    write(docs, ["z é\n.md"])
    repository.push()
    with monkeypatch.context() as patch:  # as under a hook
        patch.setenv("GIT_DIR", str(repository.bare))
        patch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "nowhere"))
        named = "--git", repository.bare, "--path", "docs"
        result = freshdex.ingest(*named, status=1, FETCH__MAX_BYTES=10_000)
    assert (result.pages["indexed"], result.reasons) == (7, ["file_unreadable", "too_large"])
    assert [skip["reason"] for skip in result.json["skipped"]] == ["symlink"]

    git(repository.work, "rm", "-r", "docs")
    repository.push()
    freshdex.ingest(status=1)
    assert (freshdex.json("status")["held"], len(freshdex.urls())) == (7, 7)


@slow
def test_a_server_that_stalls_and_a_machine_without_git(freshdex, site, monkeypatch):
    site.fallback = Reply(delay=60)
    stalled = freshdex.ingest("--git", site.url("/docs.git"), status=1, STEP_SECONDS=2)
    assert "step_seconds" in stalled.json["problems"][0]["detail"]
    monkeypatch.setenv("PATH", str(freshdex.folder))
    assert "Install git" in freshdex.run("ingest").out
    assert "needs git" in freshdex.run("doctor").out


@slow
def test_watch_follows_a_repository(freshdex, repository):
    freshdex.configure(
        f'[[sources]]\nname = "handbook"\nmin_interval = 1\nbase_url = "{BASE}"\n'
        'git = { url = "../handbook.git", ref = "main", path = "docs" }'
    )
    freshdex.ingest()
    with freshdex.spawn("ingest", "--watch"):
        eventually(lambda: "Watching" in (freshdex.folder / "ingest.log").read_text())
        write(repository.work, ["docs/new.md"])
        commit = repository.push(amend=True)
        eventually(lambda: commits(freshdex).get("new.md") == commit)


def test_an_unknown_forge_gets_no_invented_address_but_keeps_one_in_use(
    freshdex, tmp_path, monkeypatch
):
    Repository(tmp_path, {"docs/a b.md": note("a", 1) + "\nSee [that](../README.md#top)."})
    with GitServer(tmp_path) as server:
        named = "--git", f"{server.origin}/handbook.git", "--path", "docs", "--ref", "main"
        assert "--base-url" in freshdex.ingest(*named).err
        [point] = freshdex.points()
        top = f"git+{server.origin}/handbook.git@main/"
        assert point["metadata"]["url"] == freshdex.explain(f"{top}docs/a b.md")["url"]
        assert point["metadata"]["links"][0]["url"] == f"{top}README.md#top"

        earlier = f"{server.origin}/handbook/blob/main/"
        with monkeypatch.context() as patch:  # as a release that took every server for GitHub
            patch.setattr(git_citations, "files_url", lambda *_: earlier)
            freshdex.ingest()
        kept = freshdex.ingest()
        assert (kept.pages, "--base-url" in kept.err) == ({"unchanged": 1}, True)
        assert freshdex.urls() == {f"{earlier}docs/a%20b.md"}
        assert "--base-url" not in freshdex.ingest(*named, "--base-url", BASE).err
        assert freshdex.urls() == {f"{BASE}a%20b.md"}


def test_git_is_given_none_of_freshdexs_secrets(freshdex, repository, tmp_path, monkeypatch):
    seen = tmp_path / "seen"
    write(tmp_path, {"bin/git": f'#!/bin/sh\nenv >> {seen}\nexec {shutil.which("git")} "$@"'})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    for name in ("WIKI_KEY", "PGPASSWORD", "SCRAPELESS_API_KEY"):
        monkeypatch.setenv(name, "Swordfish")
    monkeypatch.setenv("FOR_MY_HELPER", "kept")
    freshdex.configure(
        f'[[sources]]\nname = "a"\ngit = "{repository.bare}"\nfolders = "{repository.work}/docs"\n'
        '[[sources]]\nname = "wiki"\nfetch.headers_env = { Authorization = "WIKI_KEY" }'
    )
    freshdex.ingest("--dry-run", API_TOKEN="Swordfish" * 4)
    assert "FOR_MY_HELPER=kept" in seen.read_text() and "Swordfish" not in seen.read_text()
