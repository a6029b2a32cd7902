"""Buckets and shared drives as sources, through the real rclone."""

import os
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from freshdex.errors import PageError, UsageError
from freshdex.operations.ingest.proposals import Proposal, seeds_of
from freshdex.trees import rclone as remotes
from freshdex.trees.programs import Program
from freshdex_producers.remotes import Remote
from tests.support.files import note, write
from tests.support.loopback import Loopback
from tests.support.product import eventually
from tests.support.programs import program
from tests.support.storage import SECRET, Minio, WebDav, rclone

slow = pytest.mark.slow
TOP = "rclone://store/team/"


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Puts rclone on PATH, and writes the remote `store` in a config of its own."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "RCLONE_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/rclone").symlink_to(program("rclone"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("RCLONE_CONFIG", str(tmp_path / "rclone.conf"))
    return lambda keys: write(tmp_path, {"rclone.conf": f"[store]\n{keys}"})


@pytest.fixture
def team(define, tmp_path):
    """The folder behind `store:team`."""
    define(f"type = alias\nremote = {tmp_path}/store")
    return write(tmp_path / "store/team", ["a.md", "b.md", "hr/pay.md"])


@pytest.fixture
def downloads(monkeypatch):
    """The paths of each `rclone copy`."""
    calls, run = [], Program.run

    def noting(self, *arguments, given=b""):
        if arguments[0] == "copy":
            calls.append(sorted(given.decode().splitlines()))
        return run(self, *arguments, given=given)

    monkeypatch.setattr(Program, "run", noting)
    return calls


def rewrite_listing(monkeypatch, change):
    """A stand-in for a service that we cannot run: `change` edits what `lsjson` gave."""
    run = Program.run

    def rewriting(self, *arguments, **options):
        done = run(self, *arguments, **options)
        if arguments[0] == "lsjson":
            change(done)
        return done

    monkeypatch.setattr(Program, "run", rewriting)


def names(freshdex):
    return {url.removeprefix(TOP) for url in freshdex.urls()}


def doctor(freshdex):
    checks = freshdex.run("doctor", "--json").json["checks"]
    return next(check for check in checks if check["name"] == "remotes")


@slow
@pytest.mark.parametrize("kind", [Minio, WebDav])
def test_an_edit_a_rename_a_deletion_an_outage_and_a_wrong_key(
    freshdex, define, downloads, tmp_path, monkeypatch, kind
):
    monkeypatch.setattr(remotes, "_COARSE_TICK_SECONDS", 0)
    paths = ["a.md", "b.md", "c.md", "in/Q&A é #1.md", "in/e.md", "in/f.md"]
    files = write(tmp_path / "files", [*paths, "film.mp4", ".hidden/a.md", "big.md"])
    write(files, {"big.md": "word " * 3000})
    freshdex.env["FETCH__MAX_BYTES"] = 10_000
    with kind() as server:
        define(server.config())
        rclone("copy", files, "store:team")
        first = freshdex.ingest("--remote", "store:team/")
        assert (first.pages["indexed"], first.reasons) == (6, ["too_large"])
        assert downloads == [paths]
        assert f"{TOP}in/Q&A%20%C3%A9%20%231.md" in freshdex.urls()
        assert doctor(freshdex)["ok"]
        cited = next(p["id"] for p in freshdex.points() if p["metadata"]["url"] == f"{TOP}b.md")

        write(files, {"a.md": note("a.md").replace("Part 1", "Part 77")})
        rclone("copyto", files / "a.md", "store:team/a.md")
        rclone("moveto", "store:team/b.md", "store:team/in/renamed.md")
        rclone("delete", "store:team", "--include={c,big}.md")
        update = freshdex.ingest()
        assert downloads[1:] == [["a.md", "in/renamed.md"]]
        assert (update.pages["indexed"], update.json["chunks"]["embedded"]) == (2, 1)
        assert {"b.md", "c.md"}.isdisjoint(names(freshdex)) and "Part 77" in freshdex.text()
        successor = freshdex.json("cite", freshdex.json("cite", cited)["successor"])
        assert successor["metadata"]["url"] == f"{TOP}in/renamed.md"

        ids, said = freshdex.ids(), []
        for secret, is_up in ((SECRET, False), ("swordfish-wrong", True)):
            server.start() if is_up else server.stop()
            define(server.config(secret))
            failed = freshdex.ingest(status=1)
            assert failed.reasons == ["remote_failed"]
            assert (freshdex.ids(), freshdex.json("status")["held"]) == (ids, 0)
            said.append(failed.out + failed.err)
        assert "connection refused" in said[0] and ("403" in said[1] or "401" in said[1])
        assert not doctor(freshdex)["ok"]

        define(server.config())
        assert (freshdex.ingest().pages, len(downloads)) == ({"unchanged": 5}, 2)
    stored = (file.read_bytes() for file in freshdex.folder.rglob("*") if file.is_file())
    assert "swordfish" not in "".join(said) and not any(b"swordfish" in each for each in stored)


@slow
def test_a_listing_that_fails_part_way_removes_nothing(freshdex, team, monkeypatch):
    monkeypatch.setenv("RCLONE_LOG_FILE", os.devnull)  # which would hide its errors
    monkeypatch.setenv("RCLONE_MAX_SIZE", "1B")
    freshdex.ingest("--remote", "store:team")
    (team / "hr/pay.md").unlink()
    (team / "b.md").unlink()
    write(team, ["new.md"])

    def fail_a_folder(done):
        done.stderr += b'{"level":"error","msg":"error listing: 503","object":"hr"}\n'

    def cut_short(done):
        done.stdout = done.stdout[:-10]

    def fail_in_silence(done):
        done.returncode = 1

    for change in (fail_a_folder, cut_short, fail_in_silence):
        with monkeypatch.context() as patch:
            rewrite_listing(patch, change)
            assert freshdex.ingest(status=1).reasons == ["remote_failed"]
        assert names(freshdex) == {"a.md", "b.md", "hr/pay.md", "new.md"}
        assert freshdex.json("status")["held"] == 0


@slow
def test_a_subfolder_with_a_source_of_its_own_is_left_to_it(freshdex, team):
    freshdex.ingest("--remote", "store:/team/hr", "--base-url", "https://hr.example.com/")
    freshdex.ingest("--remote", "store:team")
    assert names(freshdex) == {"a.md", "b.md", "https://hr.example.com/pay.md"}
    listed = {source["name"]: source["remotes"] for source in freshdex.json("sources")["sources"]}
    assert listed == {"hr": ["store:/team/hr"], "team": ["store:team"]}


@slow
def test_a_documentation_site_on_a_remote(freshdex, team, downloads, monkeypatch):
    monkeypatch.setattr(remotes, "_COARSE_TICK_SECONDS", 0)
    config = "site_name: Team\nsite_url: https://docs.example.com/"
    write(team, {"mkdocs.yml": config, "docs/guide.md": note("guide")})
    for _ in range(2):
        downloads.clear()
        freshdex.ingest("--remote", "store:team")
    assert (freshdex.urls(), downloads) == ({"https://docs.example.com/guide/"}, [])


@slow
def test_watch_follows_a_remote(freshdex, team):
    freshdex.configure('[[sources]]\nname = "team"\nmin_interval = 1\nremotes = "store:team"')
    freshdex.ingest()
    with freshdex.spawn("ingest", "--watch"):
        eventually(lambda: "Watching" in (freshdex.folder / "ingest.log").read_text())
        write(team, ["new.md"])
        eventually(lambda: "new.md" in names(freshdex))


def read(address, limit=1000):
    snapshot = remotes.listed(Remote(address), 60, (), ())
    paths = sorted(snapshot.files)
    return dict(zip(paths, snapshot.read(paths, limit), strict=True))


@slow
def test_files_of_unknown_size_are_cut_off_at_the_limit(define, downloads, tmp_path):
    files = {f"{name}.md": name * 1000 for name in "abcde"} | {"c.md": "c" * 5_000_000}
    handler = partial(SimpleHTTPRequestHandler, directory=write(tmp_path / "site", files))
    with Loopback(handler) as server:
        define(f"type = http\nurl = {server.origin}\nno_head = true")  # so it learns no size
        bodies = read("store:")
    assert bodies.pop("c.md").reason == "too_large"
    assert bodies == {f"{name}.md": name.encode() * 1000 for name in "abde"}
    assert downloads[0] == sorted(files) and ["c.md"] in downloads


@slow
def test_odd_names_and_two_files_of_one_name(team, monkeypatch):
    odd = [
        "A.md",
        " lead.md",
        "#c.md",
        ";d.md",
        "e\nf.md",
        "*.md",
        "-g.md",
        "h\\i.md",
        "x" * 252 + ".md",
    ]
    write(team, {name: name for name in odd})
    (team / "link.md").symlink_to("a.md")

    def list_twice(done):  # as Google Drive may
        line = next(line for line in done.stdout.splitlines() if b'"b.md"' in line)
        done.stdout = done.stdout.replace(b"[\n", b"[\n" + line.rstrip(b",") + b",\n", 1)

    rewrite_listing(monkeypatch, list_twice)
    bodies = read("store:team")
    assert "2 files are named b.md" in bodies.pop("b.md").detail
    assert set(bodies.values()) == {
        each.encode() for each in [*odd, note("a.md"), note("hr/pay.md")]
    }


@slow
def test_a_file_that_goes_after_the_listing_fails_alone(team):
    snapshot = remotes.listed(Remote("store:team"), 60, (), ())
    (team / "a.md").unlink()
    gone, body = snapshot.read(["a.md", "b.md"], 1000)
    assert (gone.reason, body) == ("remote_failed", note("b.md").encode())


@slow
@pytest.mark.parametrize(
    ("address", "said"),
    [("stroe:team", "config file"), ("store:taem", "not found"), ("store:team/a.md", "is a file")],
)
def test_a_wrong_address_says_why(team, address, said):
    with pytest.raises(PageError, match=said):
        read(address)


def test_a_machine_without_rclone(freshdex, monkeypatch):
    monkeypatch.setenv("PATH", str(freshdex.folder))
    failed = freshdex.ingest("--remote", "drive:Team Docs", status=1)
    assert "Install rclone" in failed.json["problems"][0]["detail"]
    assert "Install rclone" in doctor(freshdex)["detail"]


def test_credentials_in_an_address_are_refused_and_not_repeated(freshdex):
    result = freshdex.run("ingest", "--remote", ":s3,secret_access_key=Swordfish:bucket")
    assert (result.status, "rclone config" in result.err) == (2, True)
    assert "Swordfish" not in result.err


@pytest.mark.parametrize("typed", ["drive:Team", "rclone://drive/Team", ":local:/etc"])
def test_the_inspector_cannot_approve_a_remote(freshdex, typed):
    with freshdex.runtime(APPROVE_IN_BROWSER="true") as runtime:
        with pytest.raises(UsageError, match="Only `freshdex ingest`"):
            seeds_of(runtime, Proposal(url=typed))
        smuggled = Proposal(url="https://example.com/", remotes=typed)
        assert not (seeds := seeds_of(runtime, smuggled)).places and not seeds.options
