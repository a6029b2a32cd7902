"""HTML that a converter wrote. All of it is content, and it gives the blocks that a page would."""

from dataclasses import replace

from freshdex.clean.html import clean_html
from freshdex.clean.limits import Deadline
from freshdex.document import Document, PageMetadata
from freshdex.settings.clean import CleanSettings

_EVERYTHING = CleanSettings(select=("body",))


def clean_markup(
    html: str, url: str, deadline: Deadline, stated: PageMetadata | None = None
) -> Document:
    """With no stated title, the document's is its top heading."""
    document = clean_html(f"<html><body>{html}</body></html>", url, _EVERYTHING, False, deadline)
    stated = stated or PageMetadata()
    title = stated.title or document.metadata.title
    return replace(document, metadata=replace(stated, title=title))
