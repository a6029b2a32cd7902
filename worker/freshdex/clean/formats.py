"""What a page is. Servers often mislabel files, so the bytes and the address have a say."""

import re
from enum import Enum, auto
from pathlib import PurePosixPath

from w3lib.encoding import html_to_unicode

from freshdex.clean import limits
from freshdex.errors import PageError
from freshdex.reasons import Reason

HTML_SUFFIXES = (".html", ".htm", ".xhtml")

_OOXML = "application/vnd.openxmlformats-officedocument"
_OPENDOCUMENT = "application/vnd.oasis.opendocument"
_SUFFIXES = {
    "text/html": "html htm xhtml",
    "text/markdown": "md markdown mdx",
    "text/plain": "txt",
    "text/x-rst": "rst",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    "application/json": "json",
    "application/yaml": "yaml yml",
    "application/x-ipynb+json": "ipynb",
    "application/pdf": "pdf",
    "application/epub+zip": "epub",
    "application/rtf": "rtf",
    "application/msword": "doc",
    "application/vnd.ms-powerpoint": "ppt",
    "application/vnd.ms-excel": "xls",
    f"{_OOXML}.wordprocessingml.document": "docx docm",
    f"{_OOXML}.presentationml.presentation": "pptx pptm ppsx",
    f"{_OOXML}.spreadsheetml.sheet": "xlsx xlsm",
    f"{_OPENDOCUMENT}.text": "odt",
    f"{_OPENDOCUMENT}.presentation": "odp",
    f"{_OPENDOCUMENT}.spreadsheet": "ods",
}
_MEDIA_TYPES = {
    f".{suffix}": media for media, suffixes in _SUFFIXES.items() for suffix in suffixes.split()
}
_UNLABELLED = ("", "application/octet-stream", "binary/octet-stream", "application/unknown")
_HTML_START = re.compile(
    r"\s*+(?:<\?xml[^>]*>\s*+)?(?:<!--(?>.*?-->)\s*+)*+<(?:!doctype\s+html|html|head|body)[\s>]",
    re.I | re.S,
)
_BINARY = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[mK]")  # of text saved from a terminal
_SNIFFED = 4096


class Format(Enum):
    HTML = auto()
    MARKDOWN = auto()
    TEXT = auto()
    PDF = auto()


def media_type_of(name: str) -> str | None:
    """The media type of a file with this name or path, if it is one that can be read."""
    return _MEDIA_TYPES.get(PurePosixPath(name).suffix.lower())


def format_of(body: bytes, content_type: str, url: str) -> Format:
    media = re.split("[;,]", content_type)[0].strip().lower()
    path = re.split("[?#]", url)[0].lower()
    if body[:1024].lstrip(b"\xef\xbb\xbf\0\t\r\n ").startswith(b"%PDF-"):
        return Format.PDF
    start = html_to_unicode(content_type, body[:_SNIFFED])[1]
    if media in ("text/markdown", "text/x-markdown"):
        return Format.MARKDOWN
    if _HTML_START.match(start) or (media in _UNLABELLED and path.endswith(HTML_SUFFIXES)):
        return Format.HTML
    if media in ("application/pdf", "application/x-pdf"):
        return Format.PDF
    if media in ("text/html", "application/xhtml+xml"):
        return Format.MARKDOWN if path.endswith(".md") and "<" not in start else Format.HTML
    if media == "text/plain" or media in _UNLABELLED:
        if path.endswith((".md", ".markdown", ".mdx")):
            return Format.MARKDOWN
        if path.endswith(".pdf") and b"%PDF-" in body[:1024]:
            return Format.PDF
        if media == "text/plain" or path.endswith(".txt"):
            return Format.TEXT
        if not media:
            return Format.HTML if start.lstrip().startswith("<") else Format.TEXT
    raise PageError(Reason.UNSUPPORTED_TYPE, f"the content type is {media[:100]!r}")


def decode(body: bytes, content_type: str) -> str:
    """Text as a browser would read it, with every line ending a newline."""
    limits.enforce(len(body), limits.MAX_TEXT_BYTES, "bytes", Reason.TOO_LARGE)
    text = html_to_unicode(content_type, body)[1]
    start = text[:_SNIFFED]
    if len(_BINARY.findall(start)) > 4 + len(start) // 25:
        raise PageError(
            Reason.UNSUPPORTED_TYPE,
            "the content is binary, or is UTF-16 with no byte order mark (save it as UTF-8)",
        )
    return _COLOUR_CODE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
