"""Cleaning: the bytes of a page in, its main content as a typed Markdown document out."""

import gc
import gzip
import zlib
from pathlib import Path
from urllib.parse import quote

from w3lib.encoding import resolve_encoding

from freshdex.clean import limits
from freshdex.clean.checks import check_contract
from freshdex.clean.formats import HTML_SUFFIXES, Format, decode, format_of
from freshdex.clean.html import clean_html
from freshdex.document import Document
from freshdex.errors import PageError, UsageError
from freshdex.reasons import Reason
from freshdex.settings.clean import CleanSettings

__all__ = ["clean", "clean_file"]

_LARGE_BYTES = 1_000_000


def clean(
    body: bytes, *, content_type: str, url: str, settings: CleanSettings, checks: bool = True
) -> Document:
    """Clean one page, or raise PageError with the reason and the evidence.

    Without `checks` a page is refused only if it is unreadable, empty or past a limit.
    """
    try:
        document = _read(body, content_type, url, settings, checks)
    finally:
        if len(body) > _LARGE_BYTES:
            gc.collect()  # a tree is all cycles, and would stay while its page is cut and embedded
    if not document.blocks:
        raise PageError(Reason.EMPTY, "the page has no main text")
    if checks:
        check_contract(document, settings)
    return document


def _read(
    body: bytes, content_type: str, url: str, settings: CleanSettings, checks: bool
) -> Document:
    deadline = limits.Deadline()
    match format_of(body, content_type, url):
        case Format.HTML:
            return clean_html(decode(body, content_type), url, settings, checks, deadline)
        case Format.MARKDOWN:
            from freshdex.clean.markdown import clean_markdown

            return clean_markdown(decode(body, content_type), deadline)
        case Format.TEXT:
            from freshdex.clean.plain import clean_plain

            return clean_plain(decode(body, content_type), deadline)
        case Format.PDF:
            from freshdex.clean.pdf import clean_pdf

            return clean_pdf(body, deadline)


def clean_file(path: Path, settings: CleanSettings, *, encoding: str | None = None) -> Document:
    """Clean a local file, gzipped or not, with no page checks. Its name gives its type."""
    zipped = path.suffix.lower() == ".gz"
    name = path.stem if zipped else path.name
    content_type = "text/html" if name.lower().endswith(HTML_SUFFIXES) else "text/plain"
    if encoding:
        if not resolve_encoding(encoding):
            raise UsageError(f"{encoding!r} is not a web encoding. Try utf-8 or windows-1252.")
        content_type += f"; charset={encoding}"
    try:
        with gzip.open(path) if zipped else path.open("rb") as file:
            body = file.read(limits.MAX_PDF_BYTES + 1)  # enough to be refused, and no more
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read {path}: {cause}.") from error
    url = quote(name, errors="replace")
    return clean(body, content_type=content_type, url=url, settings=settings, checks=False)
