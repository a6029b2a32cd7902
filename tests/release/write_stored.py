"""Keep what this version stores, for later ones to open: `python -m tests.release.write_stored`."""

import json
import tarfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from freshdex.catalog.database import FORMAT
from ops import demo
from tests.support.product import Freshdex

STORED = Path(__file__).with_name("stored")


def write(archive):
    freshdex = Freshdex(".")
    with demo.example_site(Path("site")) as sitemap:
        freshdex.ingest("--sitemap", sitemap, "--source", "library", "--label", "edition=1")
        served = freshdex.points()
        demo.replace_in(Path("site", demo.EDITED_PAGE), demo.OLD_TEXT, demo.NEW_TEXT)
        Path("site", "api.html").unlink()
        freshdex.ingest()
    urls = sorted({point["metadata"]["url"] for point in served})
    expected = {
        "points": freshdex.points(),
        "once_served": served,
        "states": {url: freshdex.explain(url)["state"] for url in urls},
        "captures": {
            url: freshdex.run("explain", url, "--raw", "--revision", 1).out for url in urls
        },
    }
    Path("expected.json").write_text(json.dumps(expected))
    with tarfile.open(archive, "x:xz") as tar:
        tar.add("data")
        tar.add("expected.json")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        write(STORED / f"format-{FORMAT}.tar.xz")
