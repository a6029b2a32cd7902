"""Clean a page or a file: turn its bytes into a Markdown document of its main content."""

import gc
import gzip
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast
from urllib.parse import quote

from w3lib.encoding import resolve_encoding

from freshdex.clean import limits
from freshdex.clean.formats import (
    Format,
    decode,
    decode_html,
    format_of,
    generator_of,
    media_type_of,
)
from freshdex.clean.markup import Markup, clean_markup
from freshdex.document import Document
from freshdex.errors import PageError, UsageError, enforce_limit
from freshdex.reasons import Reason

if TYPE_CHECKING:  # each reader's process imports this module, so it imports little
    from freshdex.settings.clean import CleanSettings

__all__ = ["clean", "clean_file", "read_file"]

_LARGE_BYTES = 1_000_000


def clean(
    body: bytes,
    *,
    content_type: str,
    url: str,
    settings: "CleanSettings",
    checks: bool = True,
    delivered: bool = False,
) -> Document:
    """Clean one page, or raise PageError with the reason and the evidence.

    Without `checks` a page is refused only if it is unreadable, empty or past a limit. A file or a
    pushed document is `delivered`, and is never taken for a block page or an error page.
    """
    try:
        document = _read(body, content_type, url, settings, checks, delivered)
    finally:
        if len(body) > _LARGE_BYTES:
            gc.collect()  # a tree is all cycles, and would stay while its page is cut and embedded
    if not document.blocks:
        raise PageError(Reason.EMPTY, "the page has no main text")
    if checks:
        _check_contract(document, settings)
    return document


def _check_contract(document: Document, settings: "CleanSettings") -> None:
    from freshdex.clean.writer import comparable

    if len(document.text) < settings.min_length:
        raise PageError(
            Reason.CONTRACT_UNMET,
            f"the text has {len(document.text):,} characters, "
            f"and `clean.min_length` is {settings.min_length:,}",
        )
    text = comparable(document.text) if settings.require_text else ""
    for phrase in settings.require_text:
        if comparable(phrase) not in text:
            detail = f"the text lacks `clean.require_text` {phrase!r}"
            raise PageError(Reason.CONTRACT_UNMET, detail)


def _read(
    body: bytes,
    content_type: str,
    url: str,
    settings: "CleanSettings",
    checks: bool,
    delivered: bool,
) -> Document:
    deadline = limits.Deadline()
    match found := format_of(body, content_type, url):
        case Format.HTML:
            from freshdex.clean.html.page import clean_html

            html = decode_html(body, content_type)
            return clean_html(html, url, settings, checks, deadline, delivered=delivered)
        case Format.MARKDOWN:
            return _read_markdown(body, content_type, url, deadline, checks)
        case Format.NOTEBOOK:
            from freshdex.clean.text.markdown import clean_notebook

            return clean_notebook(decode(body, content_type), deadline, url)
        case Format.TEXT:
            from freshdex.clean.text.plain import clean_plain

            return clean_plain(decode(body, content_type), deadline)
        case Format.CSV:
            from freshdex.clean.text.delimited import clean_delimited

            return clean_delimited(decode(body, content_type), deadline)
        case _:
            from freshdex.clean.isolation import isolated

            enforce_limit(len(body), limits.MAX_FILE_BYTES, "bytes", Reason.TOO_LARGE)
            seconds = limits.MAX_PDF_SECONDS if found is Format.PDF else limits.MAX_SECONDS
            read = isolated(partial(_read_with_library, found, body, content_type, url), seconds)
            return clean_markup(read, url, deadline) if isinstance(read, Markup) else read


def _read_markdown(
    body: bytes, content_type: str, url: str, deadline: limits.Deadline, checks: bool
) -> Document:
    """Read Markdown. A page of a Sphinx project may hold reStructuredText, which goes first."""
    from freshdex.clean.isolation import isolated
    from freshdex.clean.text.markdown import clean_markdown
    from freshdex.clean.text.sphinx_rules import RST

    markup, generator = Markup(decode(body, content_type)), generator_of(content_type)
    if generator == "sphinx" and RST in markup.html:
        reader = partial(_read_with_library, Format.MARKDOWN, body, content_type, url)
        markup = cast(Markup, isolated(reader, limits.MAX_SECONDS))
    document = clean_markdown(markup.html, deadline, url, checks=checks, generator=generator)
    return replace(document, left_out=(*document.left_out, *markup.left_out))


def _read_with_library(
    found: Format, body: bytes, content_type: str, url: str
) -> Document | Markup:
    """Read a format whose parser may crash or hang. This runs in a process of its own."""
    match found:
        case Format.PDF:
            from freshdex.clean.pdf import clean_pdf

            return clean_pdf(body)
        case Format.RST:
            from freshdex.clean.text.rst import rst_markup

            in_project = generator_of(content_type) == "sphinx"
            return rst_markup(decode(body, content_type), in_project=in_project)
        case Format.MARKDOWN:
            from freshdex.clean.text.rst import with_rst_converted

            return with_rst_converted(decode(body, content_type))
        case Format.OPENAPI:
            from freshdex.clean.text.openapi import openapi_markup

            return openapi_markup(decode(body, content_type))
        case Format.ASCIIDOC:
            from freshdex.clean.asciidoc import asciidoc_markup

            return asciidoc_markup(decode(body, content_type))
        case Format.EML:
            from freshdex.clean.mail import mail_document
            from freshdex.clean.mail.eml import read_eml

            return mail_document(read_eml(body), url)
        case Format.MSG:
            from freshdex.clean.mail import mail_document
            from freshdex.clean.mail.msg import read_msg

            if mail := read_msg(body):
                return mail_document(mail, url)
    from freshdex.clean.office import read_office

    return read_office(body)


def clean_file(path: Path, settings: "CleanSettings", *, encoding: str | None = None) -> Document:
    """Clean a local file, with no page checks."""
    body, content_type, url = read_file(path, encoding)
    return clean(body, content_type=content_type, url=url, settings=settings, checks=False)


def read_file(path: Path, encoding: str | None = None) -> tuple[bytes, str, str]:
    """Return the body, content type and URL of a file, which may be gzipped."""
    zipped = path.suffix.lower() == ".gz"
    name = path.stem if zipped else path.name
    content_type = "text/html" if media_type_of(name) == "text/html" else "text/plain"
    if encoding:
        if not resolve_encoding(encoding):
            raise UsageError(f"{encoding!r} is not a web encoding. Try utf-8 or windows-1252.")
        content_type += f"; charset={encoding}"
    try:
        with gzip.open(path) if zipped else path.open("rb") as file:
            body = file.read(limits.MAX_FILE_BYTES + 1)  # enough to be refused, and no more
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read {path}: {cause}.") from error
    return body, content_type, quote(name, errors="replace")
