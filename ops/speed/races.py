"""Each measurement, on pages served from loopback."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ops.speed.contenders import FRESHDEX, Freshdex, Peer
from ops.speed.measure import Cost, measure, median
from tests.support.site import Site, article

Pages = Mapping[str, bytes]
_COLD_STARTS = 5
WARM_UP = {f"/warm/{n}": article(f"Warm-up {n}").encode() for n in range(16)}


def pages_in(folder: Path) -> Pages:
    files = sorted(folder.rglob("*.html"))
    if not files:
        sys.exit(f"There are no pages in {folder}. Give the folder that holds the data sets.")
    return {f"/{file.relative_to(folder)}": file.read_bytes() for file in files}


@dataclass(frozen=True, slots=True)
class Track:
    site: Site
    folder: Path

    def publish(self, pages: Pages) -> Path:
        self.site.pages = dict(pages)
        urls = self.folder / "urls.txt"
        urls.write_text("\n".join(map(self.site.url, pages)))
        return urls


@contextmanager
def track() -> Iterator[Track]:
    with Site() as site, TemporaryDirectory(prefix="speed-") as folder:
        yield Track(site, Path(folder))


def syncs(contender: Freshdex | Peer, folder: Path, *states: Pages) -> list[Cost]:
    """Start from nothing, and sync `folder` with each state of a site in turn."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with track() as on:
        return [contender.sync(on.publish(pages), folder) for pages in states]


def warm_up(peer: Peer) -> None:
    """An untimed run that fetches the model, which a library may keep in a cache of its own."""
    with track() as on:
        peer.sync(on.publish(WARM_UP), on.folder, download=True)


def preparation(freshdex: Freshdex) -> float:
    """The seconds that an empty cache adds to a first run. The download is not among them."""
    with track() as on:
        command = [FRESHDEX, "ingest", "--from-file", on.publish(WARM_UP)]
        measure(command, freshdex.environment(on.folder / "download"))
        cached = measure(command, freshdex.environment(on.folder / "cached"))
        hub = measure([sys.executable, "-c", _HUB_CACHE]).output.strip()
        empty = {"XDG_CACHE_HOME": str(on.folder / "cache"), "HF_HUB_CACHE": hub}
        cold = measure(command, freshdex.environment(on.folder / "cold") | empty)
    return cold.seconds - cached.seconds


_HUB_CACHE = "from huggingface_hub.constants import HF_HUB_CACHE as folder; print(folder)"


def bare_model(folder: Path) -> float:
    """Its tokens a second."""
    command = [sys.executable, "-m", "ops.speed.bare"]
    return float(measure(command, Freshdex().environment(folder)).report)


def cold_starts(folder: Path) -> list[Cost]:
    """The median costs of `search`, of `status` and of importing sentence-transformers."""
    rounds = [
        (
            Freshdex().run(folder, "search", "How do I restore a backup?"),
            Freshdex().run(folder, "status"),
            measure([sys.executable, "-c", "import sentence_transformers"]),
        )
        for _ in range(_COLD_STARTS)
    ]
    return [median(costs) for costs in zip(*rounds, strict=True)]


def recall(freshdex: Freshdex, folder: Path, questions: Path) -> float:
    scored = freshdex.run(folder, "eval", questions, "--strategy", "structured", "--json")
    return float(scored.report["candidates"][0]["scores"]["recall"])
