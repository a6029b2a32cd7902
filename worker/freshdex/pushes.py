"""What a sender and the catalog say to each other about documents, in process and over HTTP."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict

from freshdex.printable import printable
from freshdex.results import Described, DocumentState

MAX_OFFERS = 500  # in one request
MAX_AWAITED = 200
BATCH_BYTES = 2 << 20  # a sender's request ends with the offer that takes it past this

_Text = Annotated[str, AfterValidator(printable)]


class Offer(BaseModel):
    """A document as its sender describes it. Its content follows only if that is wanted."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        use_attribute_docstrings=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )

    url: _Text
    """Its address, within the source's `allow`."""
    version: _Text | None = None
    """Any text that changes when the content does."""
    sha256: _Text | None = None
    """The hash of the content, in hex, which spares sending it when `version` cannot."""
    content_type: _Text = ""
    """Its media type. Without one, the URL's suffix gives it."""
    title: _Text | None = None
    """In place of the one in the content."""
    labels: dict[_Text, _Text] = {}
    """Its own labels, for filters. Its source's outrank them."""
    groups: list[_Text] | None = None
    """Only these groups may see it. `[]` lifts a restriction, and null keeps the one it has."""
    content: bytes | None = None
    """In base64."""


@dataclass(frozen=True)
class Sync(Described):
    source: str
    """The source's name."""
    started_at: float
    """The server's time, which names the sync in its other requests."""
    max_bytes: int
    """The size of the largest document that the source takes."""


@dataclass(frozen=True)
class Receipt(Described):
    url: str
    """The document's URL, normalized."""
    state: DocumentState | Literal["wanted", "unchanged", "repeated", "removed"]
    """`wanted` asks for its content. `repeated` says that the sync has had this very document."""
    detail: str | None = None
    """Why it is held or has failed."""
    regrouped: bool = False
    """Whether its groups have changed."""
    incomplete: bool = False
    """Whether it is live with content that could not be read."""
