"""Tell the files of a built site that are no pages for readers, by the files that lie near them."""

import re
from collections.abc import Collection, Iterator

# The files that show a folder to be the top of a built site, and what is then left out under it.
_BY_PRODUCTS = (
    (  # Sphinx
        r"searchindex\.js|objects\.inv|_static/(?:doctools|documentation_options)\.js",
        r"_(?:sources|static)/.*\.(?:txt|html)"
        r"|(?:genindex(?:-[^/]+)?|[\w-]+-modindex|http-routingtable|search|_modules)(?:/index)?\.html",
    ),
    (r"(?:searcher|elasticlunr|book)[\w.-]*\.js", r"(?:print|toc)\.html"),  # mdBook
    (r"search/search_index\.json", r"search(?:/index)?\.html"),  # MkDocs
    (  # Docusaurus
        r"assets/js/runtime~main[\w.]*\.js",
        r"(?:search|(?:.+/)?(?:tags(?:/.+)?|page/\d+)|(?:.+/)?blog/(?:archive|authors(?:/.+)?))"
        r"(?:/index)?\.html",
    ),
    (  # Hugo gives each taxonomy a feed
        r"(?:tags|categories)/index\.xml",
        r"(?:(?:tags|categories)(?:/.+)?|(?:.+/)?page/\d+)/index\.html",
    ),
)
_SCRIPT_LICENCE = re.compile(r"(.+\.(?:m?js|css))\.LICENSE(?:\.txt)?")
_NOT_FOUND = re.compile(r"(.*/|)404(?:/index)?\.html")
_OTHER_STATUS = ("301", "400", "410")  # a page on one of these makes the 404 one a topic


def by_products(paths: Collection[str]) -> set[str]:
    """Return a site's copies of its sources, licences of scripts, indexes and its 404 page."""
    found = {path for path in paths if _is_licence(path, paths) or _is_not_found_page(path, paths)}
    for evidence, made in _BY_PRODUCTS:
        is_evidence, is_made = (
            re.compile(rf"(.*/|)(?:{evidence})").fullmatch,
            re.compile(made).fullmatch,
        )
        if tops := {shown[1] for shown in map(is_evidence, paths) if shown}:
            found |= {
                p for p in paths for top in _folders(p) if top in tops and is_made(p, len(top))
            }
    return found


def _folders(path: str) -> Iterator[str]:
    yield ""
    yield from (path[: slash.end()] for slash in re.finditer("/", path))


def _is_licence(path: str, paths: Collection[str]) -> bool:
    licence = _SCRIPT_LICENCE.fullmatch(path)
    return bool(licence and licence[1] in paths)


def _is_not_found_page(path: str, paths: Collection[str]) -> bool:
    """Say whether a file is the `404.html` at the top of a site or of one of its languages."""
    if not (page := _NOT_FOUND.fullmatch(path)):
        return False
    top = page[1]
    is_topic = any(
        f"{top}{n}{end}" in paths for n in _OTHER_STATUS for end in (".html", "/index.html")
    )
    is_inner = any(f"{above}index.html" in paths for above in _folders(top) if above != top)
    is_top = (
        not top or (f"{top}index.html" in paths and not is_inner) or f"{top}sitemap.xml" in paths
    )
    return is_top and not is_topic
