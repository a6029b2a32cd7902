"""The URL of each file of a tree, under its source's `base_url` and `url_style`."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from freshdex_producers.file_links import url_under
from freshdex_producers.sources import Source

# What a site generator makes a page of. A PDF or a Word file is published under its own name.
_PAGE_SOURCE = re.compile(
    r"(.*/|)([^/]+)\.(?:md|mdx|markdown|rst|ipynb|html?|adoc|asciidoc|qmd|rmd)", re.I | re.S
)
# These often lie beside the page that was made of them, as README.Rmd does, which has the address.
_YIELDING = (".adoc", ".asciidoc", ".qmd", ".rmd")
_ENDINGS = {"slash": "/", "html": ".html", "bare": ""}


def urls_of(source: Source, own_url: str, paths: Iterable[str]) -> dict[str, str]:
    """Return the URL of each file, by path. `own_url` is the prefix if there is no `base_url`."""
    yields = {path: path.lower().endswith(_YIELDING) for path in paths}
    first = _addresses([path for path in yields if not yields[path]], source.url_style or "file")
    taken = set(first.values())
    second = _addresses(yields, source.url_style or "file") if len(first) < len(yields) else {}
    published = {path: path if address in taken else address for path, address in second.items()}
    top = source.base_url or own_url
    return {path: url_under(top, address) for path, address in (published | first).items()}


def _addresses(paths: Iterable[str], style: str) -> dict[str, str]:
    published = {path: _published(path, style) for path in paths}
    # As on GitHub and in MkDocs, a README stands in for an index that is not there.
    taken = set(published.values())
    for path in published:
        page = _PAGE_SOURCE.fullmatch(path)
        if page and page[2].lower() == "readme" and style != "file":
            index = _published(f"{page[1]}index.md", style)
            published[path] = published[path] if index in taken else index
    return published


def published_url(source: Source, link: str) -> str:
    """Return where a link between two of a source's files leads on the published site."""
    if not (source.base_url and link.startswith(source.base_url)):
        return link
    path, rest = re.split("(?=[?#]|$)", link.removeprefix(source.base_url), maxsplit=1)
    return urls_of(source, "", [unquote(path)]).popitem()[1] + rest


def _published(path: str, style: str) -> str:
    page = _PAGE_SOURCE.fullmatch(path)
    if page is None or style == "file":
        return path
    folder, name = page.groups()
    if name.lower() in ("index", "_index"):
        return f"{folder}index.html" if style == "html" else folder
    return f"{folder}{name}{_ENDINGS[style]}"


def is_page_source(path: str) -> bool:
    return bool(_PAGE_SOURCE.fullmatch(path))


def restyled(address: str, path: str, style: str) -> str:
    """Give the address at which a generator publishes the file `path` the ending of a style."""
    stem, name = re.sub(r"\.html$|/$", "", address), path.rpartition("/")[2]
    is_folder = address.endswith("/") or not address
    if is_folder and (not stem or name.partition(".")[0].lower() in ("index", "_index", "readme")):
        return address + (name if style == "file" else _published("index.md", style))
    if style == "file":
        return f"{stem}.{name.rpartition('.')[2]}"
    return _published(f"{stem}.md", style)
