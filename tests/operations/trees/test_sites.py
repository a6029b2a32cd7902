"""A documentation project as a source, from one sync to the next."""

import time
from datetime import UTC, datetime

import pytest

from freshdex.catalog.content import captures
from freshdex.catalog.pages import pages
from freshdex.catalog.sources import deliveries
from freshdex.errors import PageError
from freshdex.reasons import Reason
from freshdex.runners.watcher import TreeWatcher
from freshdex.trees import folder
from tests.support.files import Repository, note, write

BASE = "https://docs.example.com/"
CONFIG = f"""site_name: Tides
site_url: {BASE}
markdown_extensions: [pymdownx.snippets]
plugins: [{{blog: {{post_url_format: "{{slug}}", draft_if_future_date: true}}}}]
"""
PAGES = "abcdefgh"
FILES = {
    "mkdocs.yml": CONFIG,
    **{f"docs/{name}.md": note(name) for name in PAGES},
    "docs/a.md": note("a") + '\n## Limits\n\n--8<-- "parts/limits.txt"\n',
    "parts/limits.txt": "The gauge reads to nine metres.\n",
    "README.md": note("contributors"),
}
slow = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", FILES)


def post(subject, slug, date="2024-01-01"):
    return f"---\ndate: {date}\nslug: {slug}\n---\n{note(subject)}"


def addresses(freshdex):
    return {url.removeprefix(BASE) for url in freshdex.urls()}


def settled(project):
    """Wait until the files' stamps can be trusted."""
    while None in folder.walk(str(project)).files.values():
        time.sleep(0.01)
    return project


@pytest.mark.usefixtures("on_either_database")
def test_a_site_is_read_once_and_again_when_an_included_file_changes(
    freshdex, project, monkeypatch
):
    first = freshdex.ingest(settled(project)).json
    assert addresses(freshdex) == {f"{name}/" for name in PAGES}
    assert first["generators"] == freshdex.json("status")["generators"]
    assert first["generators"] == [
        {"source": "project", "tree": project.as_uri(), "generator": "mkdocs"}
        | {"config": "mkdocs.yml", "base_url": BASE, "taken": None, "pages": 8}
    ]
    assert {skip["reason"]: skip["count"] for skip in first["skipped"]} == {"outside_site": 3}
    assert freshdex.explain(project / "docs/a.md")["url"] == f"{BASE}a/"
    assert "outside_site" in freshdex.run("explain", project / "README.md").err

    with monkeypatch.context() as patched:
        patched.setattr(folder, "_read", lambda *_: pytest.fail("a file was read"))
        assert freshdex.ingest().pages == {"unchanged": 8}
    write(project, {"parts/limits.txt": "The gauge reads to twelve metres.\n"})
    update = freshdex.ingest()
    assert (update.pages, update.json["chunks"]["embedded"]) == ({"indexed": 1, "unchanged": 7}, 1)
    assert "twelve metres" in freshdex.text()


def test_a_broken_or_missing_config_changes_no_page(freshdex, project):
    freshdex.ingest(project)
    before = freshdex.ids()
    for config, said in [
        ("site_name: [", "does not parse"),
        (f"{CONFIG}docs_dir: dcos", "publishes none of its files"),
        (None, "There is no mkdocs.yml"),
    ]:
        write(project, {"mkdocs.yml": config}) if config else (project / "mkdocs.yml").unlink()
        [problem] = freshdex.ingest(status=1).json["problems"]
        assert (problem["reason"], said in problem["detail"]) == ("bad_site_config", True)
    write(project, {"mkdocs.yml": CONFIG})
    assert freshdex.ingest().pages == {"unchanged": 8}
    assert freshdex.ids() == before


@pytest.mark.parametrize("generator", ["auto", pytest.param("none", marks=slow)])
def test_pages_that_become_drafts_go_at_once_however_many(freshdex, project, generator):
    freshdex.ingest(project / "docs", "--generator", generator)
    write(project, {"mkdocs.yml": f"{CONFIG}draft_docs: '[a-g].md'"})
    drafts = {f"docs/{name}.md": f"---\ndraft: true\n---\n{note(name)}" for name in "abcdefg"}
    write(project, drafts)
    assert freshdex.ingest().pages == {"removed": 7, "unchanged": 1}
    assert len(freshdex.urls()) == 1
    assert freshdex.explain(project / "docs/b.md")["reason"] == "unpublished"
    write(project, FILES)
    assert freshdex.ingest().json["chunks"]["embedded"] == 0
    assert len(freshdex.urls()) == 8


@slow
@pytest.mark.usefixtures("on_either_database")
def test_a_run_names_its_generator_and_counts_drafts_and_stubs_as_no_problem(freshdex, project):
    write(project, {"mkdocs.yml": f"{CONFIG}draft_docs: '[a-c].md'"})
    write(project, {"docs/index.md": "---\nweight: 1\n---\n"})
    said = freshdex.run("ingest", project).out
    assert f"a mkdocs site (mkdocs.yml) of 6 pages, published at {BASE}" in said
    assert "skipped 1 file: empty, such as docs/index.md" in said
    assert "skipped 3 files: unpublished, such as docs/a.md" in said
    assert "rejected:" not in said

    again = freshdex.ingest()
    assert (again.status, again.reasons) == (0, [])
    assert "rejected" not in again.err
    assert {"reason": "unpublished", "count": 3, "example": "docs/a.md"} in again.json["skipped"]

    write(project, {"docs/h.md": ""})  # its old text stays live, which is a problem
    assert freshdex.ingest().reasons == ["empty"]


@slow
def test_an_include_that_could_not_be_read_is_tried_again(freshdex, project, monkeypatch):
    read, fault = folder._read, PageError(Reason.FILE_UNREADABLE, "The disk is away.")
    with monkeypatch.context() as patched:
        patched.setattr(folder, "_read", lambda *a: fault if "limits" in a[1] else read(*a))
        assert freshdex.ingest(settled(project)).json["incomplete"] == 1
    assert freshdex.ingest().json["incomplete"] == 0


@slow
def test_a_post_whose_front_matter_breaks_keeps_its_page(freshdex, project):
    write(project, {"docs/blog/posts/x.md": post("x", "first")})
    freshdex.ingest(project)
    write(project, {"docs/blog/posts/x.md": post("x", "[")})
    assert freshdex.ingest().reasons == ["unreadable"]
    assert "blog/first/" in addresses(freshdex)


@slow
def test_a_watcher_follows_includes_the_config_and_the_clock(freshdex, project):
    soon = time.time() + 3
    date = datetime.fromtimestamp(soon, UTC).isoformat()
    write(project, {"docs/blog/posts/x.md": post("x", "later", date)})
    freshdex.ingest(settled(project) / "docs")
    with freshdex.runtime() as runtime:
        watcher = TreeWatcher(runtime, beside_folders=True)

        def stored(address):
            settled(project)
            watcher.scan_folders()
            with runtime.catalog.read() as tx:
                page = pages.by_url(tx, BASE + address)
                capture = captures.get(tx, deliveries.get(tx, page.id).capture_id)
                return captures.body(tx, capture) if capture else None

        assert stored("blog/later/") is None or time.time() > soon
        write(project, {"parts/limits.txt": "Twelve metres.\n"})
        assert b"Twelve metres" in stored("a/")
        time.sleep(max(soon - time.time(), 0))
        assert b"About x" in stored("blog/later/")
        write(project, {"mkdocs.yml": f"{CONFIG}use_directory_urls: false"})
        assert b"Twelve metres" in stored("a.html")


@slow
def test_no_page_shows_a_forgotten_or_excluded_file(freshdex, project):
    write(project, {"docs/b.md": note("b") + '\n--8<-- "docs/c.md"\n'})
    freshdex.ingest(project)
    freshdex.json("forget", project / "docs/c.md")
    (project / "docs/c.md").rename(project / "docs/moved.md")
    write(project, {"docs/b.md": note("b") + '\n--8<-- "docs/moved.md"\n'})
    assert freshdex.ingest(project, "--exclude", "/parts/*").json["incomplete"] == 2
    text = freshdex.text()
    assert "[unread: the forgotten file docs/moved.md]" in text
    assert "[unread: the excluded file parts/limits.txt]" in text
    assert ("About c" in text, "nine metres" in text) == (False, False)


@slow
def test_a_repositorys_config_and_includes_may_lie_above_the_path(freshdex, tmp_path):
    repository = Repository(tmp_path, FILES)
    freshdex.ingest("--git", repository.bare, "--path", "docs")
    write(repository.work, {"parts/limits.txt": "Twelve metres.\n"})
    repository.push()
    assert freshdex.ingest("--dry-run").json["would_urls"]["change"] == [f"{BASE}a/"]
    assert freshdex.ingest().pages == {"indexed": 1, "unchanged": 7}
    assert "Twelve metres" in freshdex.text()


@slow
def test_a_config_takes_no_page_from_another_source(freshdex, project, tmp_path):
    freshdex.ingest(project)
    other = write(tmp_path / "other", FILES | {"docs/b.md": note("another version")})
    [site] = freshdex.ingest(other).json["generators"]
    assert (site["base_url"], site["taken"].startswith(BASE)) == (None, True)
    assert freshdex.explain(f"{BASE}b/")["source"] == "project"
    assert (other / "docs/b.md").as_uri() in freshdex.urls()
    freshdex.json("sources", "remove", "project")
    freshdex.ingest()
    assert addresses(freshdex) == {f"{name}/" for name in PAGES}


@slow
def test_a_built_site_is_read_without_its_by_products(freshdex, tmp_path):
    page = "<html><body><main><h1>Tides</h1><p>The moon pulls the sea twice a day.</p></main>"
    files = dict.fromkeys(["index.html", "404.html", "genindex.html"], page)
    built = write(tmp_path / "html", files | {"objects.inv": "", "_sources/index.rst.txt": "Tides"})
    freshdex.ingest(built, "--base-url", BASE)
    assert addresses(freshdex) == {"index.html"}


def assert_each_chunk_lives_on(freshdex, points, address_of):
    for point in points:
        if address := address_of(point["metadata"]["url"]):
            citation = freshdex.json("cite", point["id"])
            new = citation if citation["current"] else freshdex.json("cite", citation["successor"])
            assert new["metadata"]["url"] == BASE + address


@slow
def test_a_chunk_that_is_cut_in_two_is_succeeded_by_its_first_part(freshdex, project):
    freshdex.ingest(project)
    before = freshdex.points()
    freshdex.json("reindex", CHUNK__SIZE=24)
    assert len(freshdex.points()) > len(before)
    assert_each_chunk_lives_on(freshdex, before, lambda url: url.removeprefix(BASE))


@slow
@pytest.mark.usefixtures("on_either_database")
def test_two_pages_may_swap_their_addresses(freshdex, project):
    write(project, {f"docs/blog/posts/{name}.md": post(name, name) for name in "xy"})
    freshdex.ingest(project)
    before = freshdex.points()
    write(project, {"docs/blog/posts/x.md": post("x", "y"), "docs/blog/posts/y.md": post("y", "x")})
    update = freshdex.ingest()
    assert (update.pages, update.json["chunks"]["embedded"]) == ({"indexed": 2, "unchanged": 8}, 0)
    swapped = {f"{BASE}blog/x/": "blog/y/", f"{BASE}blog/y/": "blog/x/"}
    assert_each_chunk_lives_on(freshdex, before, swapped.get)


@pytest.fixture
def notes(freshdex, tmp_path):
    """Notes that were read plainly, until a config came that publishes only one other page."""
    freshdex.ingest(notes := write(tmp_path / "notes", [f"{number}.md" for number in range(12)]))
    write(notes, {"mkdocs.yml": CONFIG, "docs/index.md": note("index")})
    assert freshdex.ingest(status=1).pages == {"indexed": 1, "failed": 12}
    return notes


def test_a_site_that_is_found_later_removes_other_files_only_through_the_review(freshdex, notes):
    assert freshdex.ingest(status=1).pages == {"unchanged": 1, "failed": 12}
    assert (len(freshdex.urls()), freshdex.json("status")["held"]) == (13, 12)
    (notes / "mkdocs.yml").unlink()
    assert freshdex.ingest().pages == {"indexed": 1, "unchanged": 12, "removed": 1}
    assert freshdex.json("status")["held"] == 0


@slow
def test_a_site_whose_losses_were_released_stays_a_site(freshdex, notes):
    freshdex.json("sources", "release", "notes")
    (notes / "mkdocs.yml").unlink()
    assert freshdex.ingest(status=1).reasons == ["bad_site_config"]
    assert freshdex.urls() == {BASE}
