"""Detect a page's format from its bytes, its content type and its URL, and decode its text."""

import re
from enum import Enum, auto
from pathlib import PurePosixPath

from w3lib.encoding import html_encoding, html_to_unicode, to_unicode

from freshdex.clean import limits
from freshdex.clean.unread import with_marks_restored
from freshdex.errors import PageError, enforce_limit
from freshdex.reasons import Reason


class Format(Enum):
    HTML = auto()
    MARKDOWN = auto()
    TEXT = auto()
    RST = auto()
    ASCIIDOC = auto()
    EML = auto()
    MSG = auto()
    CSV = auto()
    NOTEBOOK = auto()
    OPENAPI = auto()
    PDF = auto()
    OFFICE = auto()  # and OpenDocument, EPUB and RTF


_OOXML = "application/vnd.openxmlformats-officedocument"
_OPENDOCUMENT = "application/vnd.oasis.opendocument"
# Each media type's format, and the suffixes of its files.
_TYPES = {
    "text/html": (Format.HTML, "html htm xhtml"),
    "application/xhtml+xml": (Format.HTML, ""),
    "text/markdown": (Format.MARKDOWN, "md markdown mdx qmd rmd"),
    "text/x-markdown": (Format.MARKDOWN, ""),
    "text/x-quarto-markdown": (Format.MARKDOWN, ""),
    "text/x-r-markdown": (Format.MARKDOWN, ""),
    "text/plain": (Format.TEXT, "txt"),
    "text/x-rst": (Format.RST, "rst"),
    "text/prs.fallenstein.rst": (Format.RST, ""),
    "text/asciidoc": (Format.ASCIIDOC, "adoc asciidoc"),
    "text/x-asciidoc": (Format.ASCIIDOC, ""),
    "message/rfc822": (Format.EML, "eml"),
    "application/vnd.ms-outlook": (Format.MSG, "msg"),
    "text/csv": (Format.CSV, "csv"),
    "application/csv": (Format.CSV, ""),
    "text/tab-separated-values": (Format.CSV, "tsv"),
    "application/x-ipynb+json": (Format.NOTEBOOK, "ipynb"),
    "application/json": (Format.OPENAPI, "json"),
    "application/yaml": (Format.OPENAPI, "yaml yml"),
    "application/pdf": (Format.PDF, "pdf"),
    "application/x-pdf": (Format.PDF, ""),
    "application/epub+zip": (Format.OFFICE, "epub"),
    "application/vnd.ms-excel": (Format.OFFICE, "xls"),
    "application/msword": (Format.OFFICE, "doc"),
    "application/vnd.ms-powerpoint": (Format.OFFICE, "ppt pps"),
    "application/rtf": (Format.OFFICE, "rtf"),
    "application/x-rtf": (Format.OFFICE, ""),
    "text/rtf": (Format.OFFICE, ""),
    f"{_OOXML}.wordprocessingml.document": (Format.OFFICE, "docx docm"),
    f"{_OOXML}.presentationml.presentation": (Format.OFFICE, "pptx pptm ppsx"),
    f"{_OOXML}.spreadsheetml.sheet": (Format.OFFICE, "xlsx xlsm"),
    f"{_OPENDOCUMENT}.text": (Format.OFFICE, "odt"),
    f"{_OPENDOCUMENT}.presentation": (Format.OFFICE, "odp"),
    f"{_OPENDOCUMENT}.spreadsheet": (Format.OFFICE, "ods"),
}
_FORMATS = {media: found for media, (found, _) in _TYPES.items()}
_MEDIA_TYPES = {f".{end}": media for media, (_, ends) in _TYPES.items() for end in ends.split()}
_UNLABELLED = (
    *("", "application/octet-stream", "binary/octet-stream", "application/unknown"),
    *("application/zip", "application/download", "application/force-download"),
)
_DATA = re.compile(r"json|yaml|openapi")  # in the many media types that these are served as
_OFFICE_START = b"\xd0\xcf\x11\xe0"  # of the older formats, and of any file with a password
_RTF_START = b"{\\rtf"
_OUTLOOK_STREAM = "__substg1.0_".encode("utf-16-le")
_MAIL_HEADERS = re.compile(r"(?:[\w-]+:.*\n|[ \t].*\n)*?(?:From|Received|Subject):", re.I)
_MARKDOWN = re.compile(r"\A\s*#{1,2} \w.*\n\r?\n|^```|^## \w.*\n\r?\n|\]\(https?://", re.M)
_OPENAPI = re.compile(r"""(?:^["']?|")(?:openapi|swagger)["']?\s*:\s*["']?[23]\.\d""", re.M)
_OPENAPI_PART = re.compile(r"""(?:^["']?|")(?:paths|webhooks|components)["']?\s*:""", re.M)
# No group is possessive, as `(...)*+` keeps a repeat that failed half-way in Python 3.11.2.
_HTML_START = re.compile(
    r"\s*+(?:<\?xml[^>]*>\s*+)?(?:<!--(?>.*?-->)\s*+)*<(?:!doctype\s+html|html|head|body)[\s>]",
    re.I | re.S,
)
_BINARY = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[mK]")  # of text saved from a terminal
_SNIFFED = 4096
_GENERATOR = "; x-freshdex-generator="


def media_type_of(name: str) -> str | None:
    """Return the media type for a file's name, or None if no reader takes such files."""
    path = PurePosixPath(name.lower())
    return "text/plain" if path.name == "readme" else _MEDIA_TYPES.get(path.suffix)


def is_office_document(name: str) -> bool:
    """Say whether a file is named as a PDF, an Office file or an email is."""
    found = _FORMATS.get(media_type_of(name) or "")
    return found in (Format.PDF, Format.OFFICE, Format.EML, Format.MSG)


def generated_type(media_type: str, generator: str) -> str:
    """Return the content type of a page that was expanded by the rules of a site's generator."""
    return f"{media_type}; charset=utf-8{_GENERATOR}{generator}"


def generator_of(content_type: str) -> str | None:
    return content_type.partition(_GENERATOR)[2] or None


def format_of(body: bytes, content_type: str, url: str) -> Format:
    """Return a page's format. Servers often mislabel files, so the bytes and URL count too."""
    media = re.split("[;,]", content_type)[0].strip().lower()
    if _is_pdf(body):
        return Format.PDF
    if _is_office(body):
        is_message = body.startswith(_OFFICE_START) and _OUTLOOK_STREAM in body
        return Format.MSG if is_message else Format.OFFICE
    start = html_to_unicode(content_type, body[:_SNIFFED])[1]
    path = re.split("[?#]", url)[0]
    named = _FORMATS.get(media_type_of(path) or "")
    if named is Format.TEXT and path.lower().endswith("readme") and _MARKDOWN.search(start):
        named = Format.MARKDOWN
    found = _declared_format(media, named, start)
    if _FORMATS.get(media) is not Format.MARKDOWN and _HTML_START.match(start):
        return Format.HTML
    if found is Format.MSG:  # other programs use the suffix too, for mail and for much else
        if not _MAIL_HEADERS.match(start):
            raise PageError(Reason.UNSUPPORTED_TYPE, "it is named .msg, but is no email")
        return Format.EML
    if found is Format.OPENAPI or (found is None and start.lstrip().startswith(("{", "openapi"))):
        found = _data_format(decode(body, content_type))
        if found is None and media != "text/plain":
            raise PageError(Reason.UNSUPPORTED_TYPE, "it is JSON or YAML, but not OpenAPI")
    if found is None and media in ("text/plain", ""):
        return Format.HTML if not media and start.lstrip().startswith("<") else Format.TEXT
    if found is None:
        raise PageError(Reason.UNSUPPORTED_TYPE, f"the content type is {media[:100]!r}")
    return found


def is_binary_file(body: bytes) -> bool:
    """Say whether the body is a PDF or an Office file, which cannot be shown as text."""
    return _is_pdf(body) or _is_office(body)


def _is_pdf(body: bytes) -> bool:
    return body[:1024].lstrip(b"\xef\xbb\xbf\0\t\r\n ").startswith(b"%PDF-")


def _is_office(body: bytes) -> bool:
    if body.startswith(b"PK"):  # OpenDocument and EPUB have the first part, Office the second
        return body[30:38] == b"mimetype" or b"[Content_Types].xml" in body
    return body.startswith((_OFFICE_START, _RTF_START))


def _declared_format(media: str, named: Format | None, start: str) -> Format | None:
    """Return the media type's format, or the file name's if the media type is a vague one."""
    if media == "text/plain":
        return None if named is Format.HTML else named
    if media in _UNLABELLED:
        return named
    if media == "text/html" and named in (Format.MARKDOWN, Format.ASCIIDOC) and "<" not in start:
        return named
    if media == "text/html" and named is Format.EML and _MAIL_HEADERS.match(start):
        return named
    if media == "application/vnd.ms-excel" and named is Format.CSV:  # Windows's type for it
        return named
    return _FORMATS.get(media) or (Format.OPENAPI if _DATA.search(media) else None)


def _data_format(data: str) -> Format | None:
    """Return the format of JSON or YAML whose keys show a notebook or OpenAPI, else None."""
    if '"nbformat"' in data and '"cell_type"' in data and data.lstrip().startswith("{"):
        return Format.NOTEBOOK
    return Format.OPENAPI if _OPENAPI.search(data) and _OPENAPI_PART.search(data) else None


def decode_html(body: bytes, content_type: str) -> str:
    """Decode HTML as a browser would."""
    enforce_limit(len(body), limits.MAX_TEXT_BYTES, "bytes", Reason.TOO_LARGE)
    return _normalized(html_to_unicode(content_type, body)[1], content_type)


def decode(body: bytes, content_type: str) -> str:
    """Decode text that is not HTML. A `<meta charset>` in it is an example, and is ignored."""
    enforce_limit(len(body), limits.MAX_TEXT_BYTES, "bytes", Reason.TOO_LARGE)
    encoding = html_encoding(content_type, body.replace(b"<", b" "))
    return _normalized(to_unicode(body, encoding).removeprefix("\ufeff"), content_type)


def with_surrogates_joined(text: str) -> str:
    """Join the halves in which UTF-16 gives a letter past U+FFFF. A lone half becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def without_colours(text: str) -> str:
    return _COLOUR_CODE.sub("", text)


def _normalized(text: str, content_type: str) -> str:
    """Refuse binary content, remove colour codes, and end every line with a newline."""
    start = text[:_SNIFFED]
    if len(_BINARY.findall(start)) > 4 + len(start) // 25:
        raise PageError(
            Reason.UNSUPPORTED_TYPE,
            "the content is binary, or is UTF-16 with no byte order mark (save it as UTF-8)",
        )
    if generator_of(content_type):
        text = with_marks_restored(text)
    return without_colours(text).replace("\r\n", "\n").replace("\r", "\n")
