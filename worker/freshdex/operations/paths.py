"""Naming a file of an approved folder by its path, as `ingest` allows, and not by its URL."""

import os
from pathlib import Path

from freshdex.catalog import pages, sources
from freshdex.runtime import Runtime
from freshdex_producers.sources import Source
from freshdex_producers.trees import urls_of
from freshdex_producers.urls import file_url


def url_of(runtime: Runtime, written: str) -> str:
    """Anything that is not the path of a known file comes back as it was."""
    if "://" in written:
        return written
    path = Path(os.path.abspath(written))  # noqa: PTH100  folders are stored with their links
    with runtime.catalog.read() as tx:
        holders = [
            (Path(folder), source.spec)
            for source in sources.with_trees(tx)
            for folder in source.spec.folders
            if path.is_relative_to(folder)
        ]
        holders.sort(key=lambda holder: -len(holder[0].parts))
        urls = (_published(spec, folder, path) for folder, spec in holders)
        return next((url for url in urls if pages.by_url(tx, url)), written)


def _published(spec: Source, folder: Path, path: Path) -> str:
    top = folder.parent if folder == path else folder  # a single file may be approved too
    # A README's address depends on whether an index lies beside it.
    inner = [str(each.relative_to(top)) for each in (path, *path.parent.glob("*index.*"))]
    return urls_of(spec, file_url(str(top)).rstrip("/") + "/", inner)[inner[0]]
