"""Read Markdown files by way of HTML, so that both formats give the same blocks."""

import re
from collections.abc import Iterable
from textwrap import dedent

from freshdex.clean import limits
from freshdex.clean.html.blocks.hyperlinks import mark_links
from freshdex.clean.html.blocks.render import render
from freshdex.clean.html.display import read_as_shown
from freshdex.clean.html.dom.parsing import parse, source_of
from freshdex.clean.metadata import primary_language, rfc3339, short_text
from freshdex.clean.text.front_matter import find_front_matter, why_unpublished
from freshdex.clean.text.markdown_html import MarkdownConverter
from freshdex.clean.text.notebook import notebook_markup
from freshdex.clean.writer import Writer
from freshdex.document import Document, LeftOut, PageMetadata
from freshdex.errors import PageError
from freshdex.reasons import Reason

_SHOWN_FIELD = re.compile(r"^(?:subtitle|abstract): *[|>]?-?(.*(?:\n+ .*)*)", re.M)


def clean_markdown(
    text: str, deadline: limits.Deadline, url: str, *, checks: bool, generator: str | None = None
) -> Document:
    """Clean Markdown. With a `generator`, that has decided on its anchors and its publication."""
    text = text.replace("\xa0", " ").replace("\0", "")  # as pasted from a page, or exported
    converter = MarkdownConverter(deadline, is_expanded=bool(generator))
    fields: dict[str, str] = {}
    if front := find_front_matter(text):
        fields = front.plain_fields()
        if checks and not generator and (why := why_unpublished(fields)):
            raise PageError(Reason.UNPUBLISHED, why)
        converter.left_out.append(LeftOut("front matter", front.text))
        shown = (dedent(value).strip("\"' \n") for value in _SHOWN_FIELD.findall(front.text))
        text = "\n\n".join([*shown, text[front.end :]])
    writer, html = Writer(deadline), converter.html(text, github_anchors=not generator)
    write_html(html, url, writer, deadline, converter.left_out)
    return writer.document(
        PageMetadata(
            title=short_text(fields.get("title", "").lstrip(">|-")) or writer.headline,
            language=primary_language(fields.get("lang") or fields.get("language", "")),
            published_at=rfc3339(fields.get("date", "")),
            modified_at=rfc3339(fields.get("lastmod") or fields.get("updated", "")),
        )
    )


def clean_notebook(text: str, deadline: limits.Deadline, url: str) -> Document:
    markup, writer = notebook_markup(text, deadline), Writer(deadline)
    write_html(markup.html, url, writer, deadline, markup.left_out)
    return writer.document(PageMetadata(title=writer.headline))


def write_html(
    html: str, url: str, writer: Writer, deadline: limits.Deadline, left_out: Iterable[LeftOut] = ()
) -> None:
    """Write all that a browser shows of some HTML, and record what its converter left out."""
    for each in left_out:
        writer.leave_out(each.reason, each.text)
    page, _ = parse(source_of(html), deadline)
    read_as_shown(page)
    mark_links(page, [page.root], url, writer)
    render([page.root], writer)
