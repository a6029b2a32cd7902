"""Cleaning: the bytes of a page in, its main content as a typed Markdown document out."""

import gzip
from pathlib import Path

from w3lib.encoding import html_to_unicode

from freshdex.clean.content import main_content
from freshdex.clean.limits import Deadline
from freshdex.clean.render import render
from freshdex.clean.tree import Page
from freshdex.clean.widgets import drop_unseen
from freshdex.clean.writer import Writer, one_line
from freshdex.document import Document, PageMetadata
from freshdex.errors import PageError
from freshdex.reasons import Reason
from freshdex.settings.clean import CleanSettings

VERSION = 1


def clean(
    body: bytes, *, content_type: str, url: str, settings: CleanSettings, checks: bool = True
) -> Document:
    page = Page(html_to_unicode(content_type, body)[1], Deadline())
    drop_unseen(page)
    writer = Writer()
    render(main_content(page), writer)
    title = next((one_line(node.plain()) for node in page.named("title")), None)
    document = writer.document(PageMetadata(title=title))
    if not document.blocks:
        raise PageError(Reason.EMPTY, "the page has no text")
    return document


def clean_file(path: Path, settings: CleanSettings, *, encoding: str | None = None) -> Document:
    body = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    kind = f"text/html; charset={encoding}" if encoding else "text/html"
    return clean(body, content_type=kind, url="", settings=settings, checks=False)
