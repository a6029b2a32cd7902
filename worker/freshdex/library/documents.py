"""`freshdex.Document`, and how LangChain's and LlamaIndex's documents become one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from freshdex.errors import UsageError
from freshdex.printable import printable
from freshdex.pushes import Offer

_ADDRESS_KEYS = ("url", "source", "source_url", "web_url", "html_url", "link", "permalink")
_WEB = ("http://", "https://")


@dataclass(frozen=True)
class Document:
    """A document from another system, for `Dex.sync`."""

    url: str
    """Where its readers open it. It identifies the document, and is never requested."""
    content: bytes | str | Callable[[], bytes | str] = field(repr=False)
    """Its text or bytes, or a function that fetches them.

    A `functools.partial` is called only if `version` has changed, and any other function at once.
    """
    content_type: str = ""
    """A media type, such as `text/html`. Without one, the URL's suffix gives it."""
    _: KW_ONLY
    title: str | None = None
    labels: Mapping[str, str | int] | None = None
    groups: str | Iterable[str] | None = None
    """Only these groups may see it. `[]` lifts a restriction, and None keeps the one it has."""
    version: str | int | None = None
    """Anything that changes when the content does. Without it, the content is hashed."""

    def __post_init__(self) -> None:
        if isinstance(self.groups, Iterable):  # an iterator would be empty at its second use
            groups = [self.groups] if isinstance(self.groups, str) else list(self.groups)
            object.__setattr__(self, "groups", groups)
        if fault := self._fault():
            raise UsageError(f"The document {self.url!r} is not valid: {fault}.")

    def _fault(self) -> str | None:
        if not (isinstance(self.content, bytes | str) or callable(self.content)):
            return f"`content` is {type(self.content).__name__}, not text, bytes or a function"
        if not _all(str, [self.url, self.content_type or "", self.title or ""]):
            return "`url`, `content_type` and `title` must be text"
        if not (self.groups is None or (isinstance(self.groups, list) and _all(str, self.groups))):
            return "`groups` must be a list of names"
        labels = self.labels or {}
        if not (isinstance(labels, Mapping) and _all(str | int, [*labels, *labels.values()])):
            return "`labels` must map each key to one text or whole number"
        return None


def _all(kind: Any, values: Iterable[object]) -> bool:
    return all(isinstance(value, kind) for value in values)


def describe(document: Document) -> Offer:
    """Return a document's offer, without its content."""
    version = "" if document.version is None else printable(str(document.version))
    labels = (document.labels or {}).items()
    return Offer(
        url=printable(document.url),
        version=version or None,
        content_type=printable(document.content_type or ""),
        title=printable(" ".join((document.title or "").split())) or None,
        labels={printable(str(key)): printable(str(value)) for key, value in labels},
        groups=None if document.groups is None else [*map(printable, document.groups)],
    )


def encoded(content: bytes | str) -> bytes:
    if isinstance(content, str):  # its BOM outranks a charset in the text
        return content.encode("utf-8-sig", "replace") if content else b""
    if not isinstance(content, bytes):
        raise TypeError(f"it gave {type(content).__name__}, not text or bytes")
    return content


class _Part(NamedTuple):
    """A framework's document, which may be one page or section of the document at its URL."""

    url: str
    text: str
    metadata: Mapping[str, Any]


def documents_in(items: Iterable[object]) -> Iterator[Document]:
    """Yield the items as documents, joining a framework's documents that have one address.

    In a list they may lie anywhere. In a stream, which is not kept, they must follow each other.
    """
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise UsageError(f"`sync` takes a list or another iterable, not {type(items).__name__}.")
    found: Iterable[Document | _Part] = (
        item if isinstance(item, Document) else _part(item) for item in items
    )
    if isinstance(items, Sequence):
        places: dict[object, list[Document | _Part]] = {}
        for each in found:
            places.setdefault(_key(each), []).append(each)
        found = (each for together in places.values() for each in together)
    for _, together in groupby(found, _key):
        parts = []
        for each in together:
            if isinstance(each, Document):
                yield each
            else:
                parts.append(each)
        if parts:
            yield _joined(parts)


def _key(item: Document | _Part) -> str | None:
    return item.url if isinstance(item, _Part) else None


def _part(item: object) -> _Part:
    metadata = getattr(item, "metadata", None)
    text = getattr(item, "page_content", getattr(item, "text", None))
    if not (isinstance(metadata, Mapping) and isinstance(text, str)):
        raise UsageError(
            f"`sync` takes `freshdex.Document`s, or LangChain's or LlamaIndex's documents, not "
            f"{type(item).__name__}. Nothing was removed."
        )
    lowered = {str(key).lower(): value for key, value in metadata.items()}
    own_id = getattr(item, "id_", getattr(item, "id", None))
    for address in (*map(lowered.get, _ADDRESS_KEYS), own_id):
        if (url := str(address).strip()).lower().startswith(_WEB):
            return _Part(url.partition("#")[0], text, lowered)
    name = next(filter(None, map(lowered.get, ("title", *_ADDRESS_KEYS, "file_name"))), text)
    raise UsageError(
        f"The document {str(name)[:60]!r} has no http(s) address in its metadata, whose keys are "
        f'{list(metadata)[:20]}. Set `metadata["url"]` to where its readers open it. '
        "Nothing was removed."
    )


def _joined(parts: Sequence[_Part]) -> Document:
    """Return the parts as one document, which has the first one's title and labels."""
    url, _, metadata = parts[0]
    text = "\n\n".join(part.text for part in parts if part.text.strip())
    is_html = text.lstrip()[:9].lower().startswith(("<!doctype", "<html"))
    title, labels = metadata.get("title"), metadata.get("labels")
    return Document(
        url,
        text,
        "text/html" if is_html else "text/markdown",  # whatever file the text was taken from
        title=title if isinstance(title, str) else None,
        labels=labels if isinstance(labels, Mapping) else None,  # an issue's are a list
        groups=_common_groups(parts),
    )


def _common_groups(parts: Sequence[_Part]) -> list[str] | None:
    """Return the groups that may see every part, or None if no part states any."""
    url = parts[0].url
    stated = [Document(url, "", groups=part.metadata.get("groups")).groups for part in parts]
    if not (limits := [set(groups) for groups in stated if groups]):
        return None if None in stated else []
    if common := set.intersection(*limits):
        return sorted(common)
    raise UsageError(
        f'The parts of {url} have no group in common. Give each its own `metadata["url"]`. '
        "Nothing was removed."
    )
