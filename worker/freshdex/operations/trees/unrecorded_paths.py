"""Recover the paths of the files that catalog format 0002 knew only by their URLs.

Without its path, a file whose address is corrected would seem deleted, and a forgotten one new.
"""

from collections.abc import Collection, Mapping
from typing import get_args
from urllib.parse import unquote

from freshdex.catalog.sources import trees
from freshdex.catalog.sources.deliveries import KnownFile
from freshdex.operations.trees.forgotten import ForgottenFiles
from freshdex.runtime import Runtime
from freshdex.trees.snapshot import Snapshot
from freshdex_producers.file_addresses import urls_of
from freshdex_producers.sources import Source
from freshdex_producers.urls import UrlStyle


def with_paths(
    runtime: Runtime,
    tree_id: int,
    snapshot: Snapshot,
    known: Mapping[str, KnownFile],
    forgotten: ForgottenFiles,
) -> Mapping[str, KnownFile]:
    """Record the paths of a tree's known and forgotten files that lack one. Return the known."""
    with runtime.catalog.read() as tx:
        barred = trees.forgotten_without_path(tx, tree_id)
    pathless = [url for url, last in known.items() if last.path is None and last.is_present]
    if not (snapshot.files and (pathless or (barred and not known))):
        return known
    paths = _paths_of([*pathless, *barred], snapshot.files)
    for url, page_id in barred.items():
        if paths[url] in snapshot.files:
            forgotten.note(page_id, paths[url])
    with runtime.catalog.write() as tx:
        trees.note_paths(tx, {known[url].page_id: paths[url] for url in pathless})
    return {**known, **{url: known[url]._replace(path=paths[url]) for url in pathless}}


def _paths_of(urls: Collection[str], files: Collection[str]) -> dict[str, str]:
    """Return each URL's path, under the base URL and the style that account for most of them.

    The source's own cannot tell, since this very command may have changed them.
    """
    first, last = min(urls), max(urls)
    tops = [first[: at + 1] for at, sign in enumerate(first) if sign == "/"]
    by_style = [
        {address: path for path, address in reversed(urls_of(source, "", sorted(files)).items())}
        for source in (
            Source.model_construct(name="any", url_style=style) for style in get_args(UrlStyle)
        )
    ]
    top, paths = max(
        ((top, paths) for top in tops if last.startswith(top) for paths in by_style),
        # Any URL would pass for that of the top index, so that is no evidence.
        key=lambda guess: sum(
            url.removeprefix(guess[0]) in guess[1] for url in urls if url != guess[0]
        ),
    )
    return {url: paths.get(rest := url.removeprefix(top), unquote(rest)) for url in urls}
