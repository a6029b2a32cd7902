"""A catalog and an embedded index from each released format open whole."""

import json
import tarfile

import pytest

from freshdex.catalog.database import FORMAT
from ops import demo
from tests.release.write_stored import STORED
from tests.support.product import Freshdex


def test_the_current_format_has_its_fixture():
    assert (STORED / f"format-{FORMAT}.tar.xz").exists()


@pytest.mark.parametrize("archive", sorted(STORED.iterdir()), ids=lambda path: path.name)
def test_it_opens_whole(archive, tmp_path):
    with tarfile.open(archive) as tar:
        tar.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text())
    freshdex = Freshdex(tmp_path)

    assert freshdex.points() == expected["points"]
    assert freshdex.json("verify")["clean"]
    assert demo.NEW_TEXT in freshdex.json("search", demo.QUESTION)["hits"][0]["text"]
    assert {url: freshdex.explain(url)["state"] for url in expected["states"]} == expected["states"]
    for url, capture in expected["captures"].items():
        assert freshdex.run("explain", url, "--raw", "--revision", 1).out == capture
    for point in expected["once_served"]:
        cited = freshdex.json("cite", point["id"])
        assert (cited["text"], cited["metadata"]) == (point["document"], point["metadata"])
        assert cited["current"] == (point in expected["points"])

    # It can be written to as well. The site is long gone, and nothing here asks for it.
    freshdex.json("reindex")
    assert freshdex.urls() == {point["metadata"]["url"] for point in expected["points"]}
