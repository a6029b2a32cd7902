"""Builds and resolves the URLs of files, including those that are not plain web paths.

Azure DevOps has a file's path in the query. A file with no known web address has an `rclone:` or
a `git+` URL, against which `urljoin` resolves nothing.
"""

import re
from urllib.parse import urljoin, urlsplit

from freshdex_producers.urls import quote_path

_AZURE_FILE = re.compile(r"(https?://[^?]+/_git/[^/?]+\?(?:version=[^&]*&)?path=)(/.*)")
_UNPUBLISHED = re.compile(r"((?:rclone|git\+\w+)://[^/]*)(/.*)")
_QUERY_SIGNS = str.maketrans({"&": "%26", "+": "%2B"})


def url_under(top: str, path: str) -> str:
    """Return the URL of the file at `path` in the folder whose URL is `top`."""
    return top + _in_place_of(top, quote_path(path))


def resolve_link(base: str, link: str) -> str:
    """Return where a link in the file at `base` leads."""
    file = _AZURE_FILE.fullmatch(base) or _UNPUBLISHED.fullmatch(base)
    if not file or (parts := urlsplit(link)).scheme or parts.netloc:
        return urljoin(base, link)
    path = urlsplit(urljoin(f"file://host{file[2]}", parts.path)).path
    return file[1] + _in_place_of(base, path) + (f"#{parts.fragment}" if parts.fragment else "")


def _in_place_of(url: str, path: str) -> str:
    """Escape a path further if it goes in the query of `url`."""
    return path.translate(_QUERY_SIGNS) if "?" in url else path
