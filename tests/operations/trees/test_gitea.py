"""A private repository on a real Gitea, over HTTP with a token and over SSH."""

import subprocess

import httpx
import pytest

from tests.support.files import Repository, git, note, write
from tests.support.gitea import Gitea
from tests.support.product import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def gitea():
    with Gitea() as server:
        yield server


def published(gitea, folder, name):
    """Return a repository that pushes to Gitea."""
    options = {"private": True, "default_branch": "main"}
    gitea.api("POST", "/user/repos", name=name, **options)
    repository = Repository(folder, ["README.md", "docs/a b.md", "docs/c.md"])
    repository.bare = f"http://git:{gitea.token}@127.0.0.1:{gitea.port}/writer/{name}.git"
    git(
        repository.work,
        "push",
        repository.bare,
        "main",
        "main:refs/heads/rel/1",
        "main:refs/tags/v1",
    )
    eventually(lambda: not gitea.api("GET", f"/repos/writer/{name}")["empty"])
    return repository


def test_over_http_each_citation_opens_its_file(freshdex, gitea, tmp_path, monkeypatch):
    repository = published(gitea, tmp_path, "manual")
    commit = git(repository.work, "rev-parse", "HEAD")
    named = "--git", f"{gitea.origin}/writer/manual.git", "--path", "docs", "--token-env", "TOKEN"
    monkeypatch.setenv("TOKEN", "0" * 40)
    assert freshdex.ingest(*named, status=1).reasons == ["git_failed"]
    monkeypatch.setenv("TOKEN", gitea.token)
    assert freshdex.ingest(*named).pages == {"indexed": 2}

    gitea.api("PATCH", "/repos/writer/manual", private=False)  # its pages take no token
    for ref, kind in {"HEAD": "branch", "rel/1": "branch", "v1": "tag", commit: "commit"}.items():
        assert "--base-url" not in freshdex.ingest(*named, "--ref", ref).err
        url = min(freshdex.urls())
        assert url == f"{gitea.origin}/writer/manual/src/{kind}/{ref}/docs/a%20b.md"
        assert "About docs/a b.md" in httpx.get(url, trust_env=False).text


def test_over_ssh_by_an_alias(freshdex, gitea, tmp_path, monkeypatch):
    repository = published(gitea, tmp_path, "guide")
    subprocess.run(["ssh-keygen", "-q", "-ted25519", "-N", "", "-f", tmp_path / "key"], check=True)
    settings = (
        f"Host forge\nHostName 127.0.0.1\nPort {gitea.ssh_port}\nIdentityFile {tmp_path}/key\n"
        f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {tmp_path}/hosts\n"
    )
    write(tmp_path, {"ssh": settings, "hosts": f"[127.0.0.1]:{gitea.ssh_port} {gitea.host_key}"})
    monkeypatch.setenv("GIT_SSH_COMMAND", f"ssh -F {tmp_path}/ssh")
    named = "--git", "git@forge:writer/guide.git", "--path", "docs"
    assert "publickey" in freshdex.ingest(*named, status=1).json["problems"][0]["detail"]

    key = {"title": "Freshdex", "key": (tmp_path / "key.pub").read_text(), "read_only": True}
    gitea.api("POST", "/repos/writer/guide/keys", **key)
    assert "--base-url" in freshdex.ingest().err
    assert "git+ssh://forge/writer/guide.git/docs/c.md" in freshdex.urls()
    write(repository.work, {"docs/c.md": note("docs/c.md") + "\nOne more line."})
    repository.push()
    assert freshdex.ingest().pages == {"indexed": 1, "unchanged": 1}
