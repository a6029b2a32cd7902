"""Markdown as a crawl or a listing reads it: for its links alone."""

import re
from urllib.parse import urlsplit

_TYPES = ("text/markdown", "text/x-markdown")
_VAGUE_TYPES = ("", "text/plain", "application/octet-stream", "binary/octet-stream")
_NAME = re.compile(r"\.(md|mdx|markdown)$", re.IGNORECASE)
_LLMS_TXT = re.compile(r"/llms\.txt$", re.IGNORECASE)
_MOST_CHARACTERS = 5_000_000  # the parser takes seconds for each million


def is_markdown(url: str, content_type: str) -> bool:
    media_type = content_type.partition(";")[0].strip().lower()
    named = _NAME.search(urlsplit(url).path) or is_llms_txt(url)
    return media_type in _TYPES or bool(named and media_type in _VAGUE_TYPES)


def is_llms_txt(url: str) -> bool:
    return bool(_LLMS_TXT.search(url.partition("?")[0]))


def to_html(markdown: str) -> str:
    """So references and raw HTML count as links, and what stands in code does not."""
    from markdown_it import MarkdownIt

    return str(MarkdownIt("js-default", {"html": True}).render(markdown[:_MOST_CHARACTERS]))
