"""Documentation projects that a release with no generators has read move to their addresses.

That release wrote the fixture, by `python -m tests.release.test_site_upgrade`.
"""

import json
import sqlite3
import tarfile
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.files import note, write
from tests.support.product import Freshdex

ARCHIVE = Path(__file__).with_name("sites-0002.tar.xz")
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WHOLE, INNER = "https://whole.example.com/", "https://inner.example.com/"
CONFIG = """site_name: Tides
exclude_docs: _*.md
markdown_extensions: [pymdownx.snippets]
plugins: [{blog: {post_url_format: "posts/{slug}"}}]
"""


def files(site):
    """A project with few pages, many partials and other files, and two posts that swap places."""
    made = {"mkdocs.yml": CONFIG, "docs/index.md": note(f"{site} home")}
    made["docs/forgotten.md"] = note(f"{site} regret")
    for number in range(6):
        made[f"docs/_part{number}.md"] = note(f"{site} part {number}", sections=1)
        made[f"docs/shell{number}.md"] = f'--8<-- "docs/_part{number}.md"\n'
        made[f"notes/{number}.md"] = note(f"{site} note {number}", sections=1)
    for name, slug in ("xy", "yx"):
        front_matter = f"---\ndate: 2024-01-01\nslug: {slug}\n---\n"
        made[f"docs/blog/posts/{name}.md"] = front_matter + note(f"{site} {name}")
    return made


@pytest.mark.slow
def test_each_page_moves_with_no_hold_and_nothing_embedded_again(tmp_path):
    with tarfile.open(ARCHIVE) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # new in Python 3.11.4
        tar.extractall(tmp_path)
    before = json.loads((tmp_path / "before.json").read_text())
    with closing(sqlite3.connect(tmp_path / "data/catalog.sqlite")) as catalog, catalog:
        for place in ("sources.definition", "sources.folders", "pages.url", "hosts.name"):
            table, column = place.split(".")
            moving = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
            catalog.execute(moving, (before["folder"], str(tmp_path)))
    freshdex = Freshdex(tmp_path, EMBED__MODEL=MODEL)

    run = freshdex.ingest().json
    assert (run["chunks"]["embedded"], freshdex.json("status")["holds"]) == (0, [])
    addresses = ["", "blog/posts/x/", "blog/posts/y/", *(f"shell{n}/" for n in range(6))]
    assert freshdex.urls() == {base + each for base in (WHOLE, INNER) for each in addresses}
    assert "8<" not in freshdex.text()
    assert {skip["reason"]: skip["count"] for skip in run["skipped"]}["forgotten"] == 2
    moved = {f"{WHOLE}docs/": WHOLE, INNER: INNER}
    for name, slug in ("xy", "yx"):
        moved[f"{WHOLE}docs/blog/posts/{name}/"] = f"{WHOLE}blog/posts/{slug}/"
        moved[f"{INNER}blog/posts/{name}/"] = f"{INNER}blog/posts/{slug}/"
    followed = [point for point in before["points"] if point["metadata"]["url"] in moved]
    assert len(followed) >= len(moved)
    for point in followed:
        new = freshdex.json("cite", freshdex.json("cite", point["id"])["successor"])
        assert new["text"] == point["document"]
        assert new["metadata"]["url"] == moved[point["metadata"]["url"]]
    assert freshdex.json("verify")["clean"]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        release = Freshdex(scratch, EMBED__MODEL=MODEL)
        for name, folder, base in [("whole", "whole", WHOLE), ("inner", "inner/docs", INNER)]:
            write(name, files(name))
            release.ingest(folder, "--source", name, "--base-url", base, "--url-style", "slash")
        release.json("forget", f"{WHOLE}docs/forgotten/", f"{INNER}forgotten/")
        Path("before.json").write_text(json.dumps({"folder": scratch, "points": release.points()}))
        with tarfile.open(ARCHIVE, "x:xz") as tar:
            for name in ("data", "whole", "inner", "before.json"):
                tar.add(name)
