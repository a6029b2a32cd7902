"""Markdown, text and PDF; mislabelled pages; files as people save them."""

import gzip
import hashlib

import pytest

from freshdex.clean import clean_file, limits
from freshdex.clean.formats import Format, format_of
from freshdex.document import BlockKind, PageMetadata
from freshdex.errors import PageError, UsageError
from freshdex.reasons import Reason
from freshdex.settings.clean import CleanSettings
from tests.clean.support import SENTENCE, block_with, cleaned

MARKDOWN = (
    "# Café\n\n1. Use [this](/a)\n   - `b`\n\n```sh\n# c\n  d\n```\n\n| A | B |\n|-|-|\n| 1 | 2 |\n"
)
HTML = (
    "<h1 id=café>Café</h1>\n<ol><li>Use <a href=/a>this</a><ul><li><code>b</code></ul></ol>\n"
    "<pre class=language-sh># c\n  d</pre>\n<table><tr><th>A<th>B<tr><td>1<td>2</table>\n"
)
TEXT = f"Café\n====\n\n{SENTENCE}\nIt wraps.\n\n* one\n* two\n\nPier    3.1\nDock    2.9\n"
IMAGE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q"


def pdf(*pages, trailer=""):
    """A PDF with these content streams."""
    fonts = "".join(
        f"/{name} <</Type /Font /Subtype /Type1 /BaseFont /{name}>>"
        for name in ("Helvetica", "Courier")
    )
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        "<</Type /Catalog /Pages 2 0 R>>",
        f"<</Type /Pages /Kids [{kids}] /Count {len(pages)}>>",
    ]
    for n, content in enumerate(pages):
        objects += [
            f"<</Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents {4 + 2 * n} 0 R "
            f"/Resources <</Font <<{fonts}>>>>>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{item}\nendobj\n" for n, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R {trailer}>>\n%%EOF".encode()


def line(y, text, size=10, font="Helvetica", x=50):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET\n"


def report(number):
    return (
        line(770, "Harbour report", 9)
        + line(700, f"Chapter {number}", 18)
        + line(670, f"In week {number} the gauge on the north pier reported the height of")
        + line(658, "the tide every six minutes.")
        + line(630, "if high:", font="Courier")
        + line(618, f"ring{number}", font="Courier", x=74)
        + line(590, "That is " + "all " * number)
        + line(30, f"Page {number} of 3", 9)
    )


def reason_for(body, **options):
    with pytest.raises(PageError) as refusal:
        cleaned(body, **options)
    return refusal.value.reason


def test_markdown_and_html_give_the_same_document():
    assert cleaned(MARKDOWN, content_type="text/markdown") == cleaned(HTML)


def test_markdown_pasted_with_no_break_spaces_keeps_its_structure():
    assert cleaned(MARKDOWN.replace(" ", "\xa0"), content_type="text/markdown") == cleaned(HTML)


def test_markdown_front_matter_ids_and_alerts():
    text = (
        '---\ntitle: "Tides"\nlang: en-GB\ndate: 2024-03-01\n---\n## Set up {#go}\n> [!TIP]\n> Now.'
    )
    document = cleaned(text, content_type="text/markdown")
    assert document.text == "## Set up\n\n> Tip: Now."
    assert document.metadata == PageMetadata("Tides", "en", published_at="2024-03-01")
    assert (document.blocks[1].kind, document.blocks[1].anchor) == (BlockKind.NOTE, "go")


def test_plain_text():
    assert cleaned(TEXT, content_type="text/plain").text == (
        f"# Café\n\n{SENTENCE} It wraps.\n\n- one\n- two\n\n```\nPier    3.1\nDock    2.9\n```"
    )


def test_pdf_has_structure_and_page_anchors_but_no_running_lines():
    document = cleaned(pdf(*map(report, (1, 2, 3))), content_type="application/pdf")
    assert "Harbour" not in document.text
    assert "Page" not in document.text
    passage = block_with(document, "week 2 the gauge on the north pier reported the height of the")
    assert (passage.anchor, passage.heading_path) == ("page=2", ("Chapter 2",))
    assert block_with(document, "if high:\n    ring3").kind is BlockKind.CODE


LOCK = hashlib.sha256(b"no password opens this").hexdigest()


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (pdf(IMAGE, IMAGE + " " + line(20, "Scanned")), Reason.PDF_SCANNED),
        (
            pdf(
                report(1),
                trailer=f"/Encrypt <</Filter /Standard /V 1 /R 2 /P -1 /O <{LOCK}> /U <{LOCK}>>>",
            ),
            Reason.PDF_ENCRYPTED,
        ),
        (b"%PDF-1.4 cut short", Reason.UNREADABLE),
        (pdf(""), Reason.EMPTY),
        (pdf(*[""] * (limits.MAX_PDF_PAGES + 1)), Reason.TOO_COMPLEX),
    ],
    ids=lambda value: value if isinstance(value, Reason) else "",
)
@pytest.mark.usefixtures("in_this_process")
def test_pdf_that_cannot_be_read(body, reason):
    assert reason_for(body, content_type="application/pdf") is reason


@pytest.mark.parametrize(
    ("body", "right", "wrong", "url"),
    [
        (MARKDOWN, "text/markdown", "text/plain", "https://a.example/README.md?raw=1"),
        (MARKDOWN, "text/markdown", "application/octet-stream", "https://a.example/a.md"),
        (pdf(report(1)), "application/pdf", "application/octet-stream", "https://a.example/get"),
        (pdf(report(1)), "application/pdf", "text/html", "https://a.example/get"),
        (f"<!DOCTYPE html>{HTML}", "text/html", "application/pdf", "https://a.example/a.pdf"),
        (HTML, "text/html", "", "https://a.example/"),
    ],
)
@pytest.mark.usefixtures("in_this_process")
def test_mislabelled_page(body, right, wrong, url):
    assert cleaned(body, content_type=wrong, url=url) == cleaned(body, content_type=right, url=url)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"<!-- a --> <!-- b -->\n<html>", Format.HTML),
        (b"<!--<html> is never closed", Format.TEXT),
        (b"<!-- a --> text <!-- b --><html>", Format.TEXT),
    ],
)
def test_only_whole_comments_may_come_before_html(body, expected):
    assert format_of(body, "text/plain", "https://a.example/a") is expected


@pytest.mark.parametrize(
    ("body", "content_type", "name"),
    [
        (b"{\\rtf1\\ansi Tides}", "text/plain", "get"),
        (b"?", "text/rtf", "get"),
        (b"?", "application/msword", "get"),
        (b"?", "application/octet-stream", "a.PPT"),
    ],
)
def test_older_office_formats_are_detected(body, content_type, name):
    assert format_of(body, content_type, f"https://a.example/{name}") is Format.OFFICE


@pytest.mark.parametrize(
    ("body", "content_type"),
    [(b"{}", "application/json"), (b"\x89PNG", "image/png"), (bytes(range(256)), "text/html")],
)
def test_unsupported_type(body, content_type):
    assert reason_for(body, content_type=content_type) is Reason.UNSUPPORTED_TYPE


def test_header_outranks_a_declaration_of_encoding():
    body = '<?xml version="1.0" encoding="iso-8859-1"?><meta charset="gbk"><p>Café</p>'
    assert cleaned(body, content_type="text/html; charset=utf-8").text == "Café"


@pytest.mark.parametrize(("name", "text"), [("a.html", HTML), ("a.md", MARKDOWN), ("a.txt", TEXT)])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_file_as_people_save_it(tmp_path, name, text, encoding, newline):
    plain, saved = tmp_path / name, tmp_path / f"{name.upper()}.gz"
    plain.write_bytes(text.encode())
    saved.write_bytes(gzip.compress(text.replace("\n", newline).encode(encoding)))
    assert clean_file(saved, CleanSettings()) == clean_file(plain, CleanSettings())


def test_file_errors_name_their_cause(tmp_path):
    broken = tmp_path / "a.html.gz"
    with pytest.raises(UsageError, match="No such file"):
        clean_file(broken, CleanSettings())
    broken.write_bytes(gzip.compress(HTML.encode())[:-9])
    with pytest.raises(UsageError, match=r"Cannot read .*a\.html\.gz"):
        clean_file(broken, CleanSettings())
    with pytest.raises(UsageError, match="'utf-9' is not a web encoding"):
        clean_file(broken, CleanSettings(), encoding="utf-9")
