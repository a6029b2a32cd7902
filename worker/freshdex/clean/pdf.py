"""PDF files, read by PDFium as lines of text with their place and type."""

import ctypes
import math
import re
import threading
from contextlib import closing
from statistics import median_low

import pypdfium2
from pypdfium2 import raw

from freshdex.clean import limits
from freshdex.clean.metadata import rfc3339, short_text
from freshdex.clean.pdf_layout import Line, write_pages
from freshdex.clean.writer import Writer
from freshdex.document import Document, PageMetadata
from freshdex.errors import PageError
from freshdex.reasons import Reason

_PDFIUM = threading.Lock()  # it is not thread-safe, even across documents
_LINE = re.compile(r"\S[^\r\n]*")
_MONOSPACED = re.compile(rb"mono(?!type)|courier|consol|menlo|cmtt|sftt", re.I)
_DATE = re.compile(r"D:(\d{4})(\d\d)(\d\d)")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


def clean_pdf(body: bytes, deadline: limits.Deadline) -> Document:
    limits.enforce(len(body), limits.MAX_PDF_BYTES, "bytes", Reason.TOO_LARGE)
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(body)) as pdf:
            pages = _read_pages(pdf, deadline)
            info = {key: _info(pdf, key) for key in ("Title", "CreationDate", "ModDate")}
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise PageError(Reason.PDF_ENCRYPTED, "the PDF needs a password") from error
        raise PageError(Reason.UNREADABLE, f"the PDF is damaged: {error}") from error
    writer = Writer(deadline)
    write_pages(pages, writer)
    modified = _DATE.match(info["ModDate"] or info["CreationDate"])
    return writer.document(
        PageMetadata(
            title=short_text(info["Title"]) or writer.headline,
            modified_at=rfc3339("-".join(modified.groups())) if modified else None,
        )
    )


def _info(pdf: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return str(pdf.get_metadata_value(key))
    except UnicodeDecodeError:
        return ""


def _read_pages(pdf: pypdfium2.PdfDocument, deadline: limits.Deadline) -> list[list[Line]]:
    limits.enforce(len(pdf), limits.MAX_PDF_PAGES, "PDF pages")
    pages = []
    characters = scans = 0
    for number in range(len(pdf)):
        with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
            characters += text.count_chars()
            limits.enforce(characters, limits.MAX_CHARACTERS, "characters of text")
            pages.append(_read_lines(text, deadline))
            # A scanner may stamp a few words on each page.
            if text.count_chars() < 40:
                scans += any(True for _ in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        deadline.check()
    if scans > 0.8 * len(pages):
        raise PageError(Reason.PDF_SCANNED, f"{scans} of {len(pages)} pages are images, not text")
    return pages


def _read_lines(page: pypdfium2.PdfTextPage, deadline: limits.Deadline) -> list[Line]:
    lines = []
    text = page.get_text_range(errors="replace")
    read = units = 0  # PDFium counts in UTF-16
    for match in _LINE.finditer(text):
        deadline.check()
        content = match[0].rstrip()
        units += len(text[read : match.start()].encode("utf-16-le")) // 2
        read, length = match.start(), len(content.encode("utf-16-le")) // 2
        first, middle, last = (
            raw.FPDFText_GetCharIndexFromTextIndex(page, units + offset)
            for offset in (0, len(content[: len(content) // 2].rstrip()) - 1, length - 1)
        )
        (left, top), (right, bottom) = _origin(page, first), _origin(page, last)
        samples = (first, max(first, middle), last)
        size = median_low(_size(page, index) for index in samples)
        monospaced = all(_is_monospaced(page, index) for index in samples)
        content = content.translate(_LIGATURES)
        lines.append(Line(content, left, right, top, bottom, size, monospaced))
    return lines


def _origin(page: pypdfium2.PdfTextPage, index: int) -> tuple[float, float]:
    x, y = ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetCharOrigin(page, index, x, y)
    return x.value, y.value


def _size(page: pypdfium2.PdfTextPage, index: int) -> float:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(page, index, matrix)
    size = abs(raw.FPDFText_GetFontSize(page, index)) * math.hypot(matrix.c, matrix.d)
    return max(1.0, round(float(size), 1))


def _is_monospaced(page: pypdfium2.PdfTextPage, index: int) -> bool:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(page, index, name, len(name), None)
    return bool(_MONOSPACED.search(name.value))
