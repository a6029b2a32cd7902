"""Read where an HTML or Markdown page leads: the links that a crawl may follow, and a refresh."""

import re
from collections.abc import Iterator, Mapping

from lxml import etree
from w3lib.encoding import html_to_unicode

from freshdex_producers import markdown
from freshdex_producers.entries import Entry, absolute

_BLOCK = 4096
_MAX_DEPTH = 500
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_INERT = ("noscript", "template")
_LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_LONGEST_REDIRECT_SECONDS = 30  # a later refresh is a session's timeout, on a page in its own right
_MAY_REFRESH = re.compile(rb"""http-equiv\s*+=\s*+["']?refresh""", re.IGNORECASE)
_REFRESH = re.compile(
    r"""\s*+(\d{0,9})[\s\d.]*+[\s;,]*+(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE
)
# Not .js or .json: /docs/node.js and /reference/package.json are pages.
_NOT_A_PAGE = re.compile(
    r"https?://[^/?]*/[^?]*\.(png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|psd|eps"
    r"|mp[34]|m4[av]|wav|flac|og[gv]|webm|mov|avi|mkv|wmv|woff2?|[ot]tf|eot|css"
    r"|zip|tar|t?gz|bz2|xz|zst|7z|rar|jar|whl|deb|rpm|apk|dmg|iso|exe|msi"
    r"|doc|ppt|rtf|odg|vsdx?|dwg|heic|mobi|azw3|djvu|parquet|sqlite|wasm)(\?|$)",
    re.IGNORECASE,
)


def read_links(body: bytes, url: str, content_type: str) -> Iterator[Entry]:
    """Each target once, in page order, without its fragment. `url` is where redirects ended."""
    if markdown.is_markdown(url, content_type):
        # Told of no charset, the decoder would believe a `<meta>` in a sample of code.
        label = content_type if "charset=" in content_type.lower() else "charset=utf-8"
        yield from links_in(markdown.to_html(html_to_unicode(label, body)[1]), url)
    elif _is_html(body, content_type):
        yield from links_in(html_to_unicode(content_type, body)[1], url)


def is_unreadable(url: str) -> bool:
    """Whether its name shows a file that holds no text for us, so that it need not be requested."""
    return bool(_NOT_A_PAGE.match(url))


def links_in(html: str, url: str) -> Iterator[Entry]:
    page = _parse(html.encode())
    if page.nofollow:
        return
    base = absolute(url, page.base or "")
    references = dict.fromkeys(reference.partition("#")[0] for reference in page.references)
    for link in dict.fromkeys(absolute(base, reference) for reference in references):
        on_the_web = link.lower().startswith(("http:", "https:"))
        if on_the_web and link != url:
            yield Entry(link)


def refresh_target(body: bytes, url: str, content_type: str) -> str | None:
    """Where a `<meta>` refresh sends a visitor, if that is another page."""
    if not (_is_html(body, content_type) and _MAY_REFRESH.search(body)):
        return None
    page = _parse(html_to_unicode(content_type, body)[1].encode())
    if page.refresh is None:
        return None
    seconds, reference = page.refresh
    target = absolute(absolute(url, page.base or ""), reference).partition("#")[0]
    reloads = target == url or (seconds and target.partition("?")[0] == url.partition("?")[0])
    on_the_web = target.lower().startswith(("http:", "https:"))
    return target if on_the_web and not reloads and seconds <= _LONGEST_REDIRECT_SECONDS else None


def _is_html(body: bytes, content_type: str) -> bool:
    media_type = content_type.partition(";")[0].strip().lower()
    return media_type in _HTML_TYPES if media_type else b"<html" in body[:1024].lower()


class _LinkReader:
    """An lxml parser target that keeps what bears on links."""

    def __init__(self) -> None:
        self.references: list[str] = []
        self.base: str | None = None
        self.nofollow = False
        self.refresh: tuple[int, str] | None = None  # after how many seconds, and to where
        self.depth = 0
        self._inert = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.depth += 1
        self._inert += tag in _INERT
        if tag in _LINK_ATTRIBUTES:
            self._add(attributes.get(_LINK_ATTRIBUTES[tag]))
        elif tag == "link" and _leads_to_a_page(attributes):
            self._add(attributes.get("href"))
        elif tag == "base" and self.base is None:
            self.base = attributes.get("href")
        elif tag == "meta":
            content = attributes.get("content", "")
            if attributes.get("name", "").strip().lower() in ("robots", "freshdex"):
                # Split at commas first: "max-image-preview: none" is not "none".
                rules = [rule.strip() for rule in content.lower().split(",")]
                self.nofollow |= "none" in rules or "nofollow" in content.lower()
            elif attributes.get("http-equiv", "").lower() == "refresh":
                self._note_refresh(content)

    def end(self, tag: str) -> None:
        self.depth -= 1
        self._inert -= tag in _INERT

    def close(self) -> None:
        """lxml requires this of a target."""

    def _note_refresh(self, content: str) -> None:
        if found := _REFRESH.match(content):
            self._add(found[2])
            if not (self.refresh or self._inert):
                self.refresh = int(found[1] or 0), found[2].strip()

    def _add(self, reference: str | None) -> None:
        if reference:
            self.references.append(reference)


def _leads_to_a_page(link: Mapping[str, str]) -> bool:
    """The next page, the one before, or a translation; but not a translated feed."""
    relations = link.get("rel", "").lower().split()
    is_translation = "hreflang" in link and link.get("type", "text/html") in _HTML_TYPES
    return (
        "next" in relations or "prev" in relations or ("alternate" in relations and is_translation)
    )


def _parse(html: bytes) -> _LinkReader:
    page = _LinkReader()
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)
    start = 0
    while start < len(html):
        next_tag = html.find(b"<", start + _BLOCK)
        end = next_tag if next_tag > 0 else len(html)
        parser.feed(html[start:end])
        # libxml2 searches all open elements at every end tag. Links do not depend on nesting,
        # so a page that never closes its tags is read in parts, and the cost stays linear.
        if page.depth > _MAX_DEPTH or end == len(html):
            parser.close()
            page.depth = 0
        start = end
    return page
