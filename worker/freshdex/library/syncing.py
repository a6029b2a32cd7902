"""The sender's side of a sync: offer the documents in batches, and send those that are wanted."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from freshdex.errors import FreshdexError
from freshdex.library.documents import Document, describe, documents_in, encoded
from freshdex.pushes import BATCH_BYTES, MAX_AWAITED, MAX_OFFERS, Offer, Receipt, Sync
from freshdex.results import SyncReport
from freshdex_producers.secrets import scrubbed


class Receiver(NamedTuple):
    """A sync that the catalog has started, and the calls that belong to it."""

    sync: Sync
    offer: Callable[[Sequence[Offer]], list[Receipt]]
    finish: Callable[[], list[str]]
    wait: Callable[[Sequence[str]], list[Receipt]]


class _Item(NamedTuple):
    offer: Offer
    content: bytes | Callable[[], bytes | str] | Exception  # which the function has raised

    @property
    def size(self) -> int:
        content = len(self.content) if isinstance(self.content, bytes) else 0
        return content + len(self.offer.model_dump_json())


def sync(receiver: Receiver, documents: Iterable[object]) -> SyncReport:
    """Store every document before waiting for any, so that no narrowing waits for the model."""
    sender = _Sender(receiver)
    try:
        for batch in _batches(map(_item, documents_in(documents))):
            sender.send(batch)
    except Exception as error:
        if not isinstance(error, FreshdexError):
            error.add_note("The sync has kept the documents that came before, and removed nothing.")
        with suppress(FreshdexError):
            sender.wait()
        raise
    sender.pending += receiver.finish()
    sender.wait()
    return sender.report()


def require_done(wait: Callable[[Sequence[str]], list[Receipt]], url: str) -> None:
    """Wait for one push or deletion, and raise if it is held or has failed."""
    while (receipt := wait([url])[0]).state == "pending":
        pass
    if receipt.detail:
        raise FreshdexError(f"{url} is stored but not indexed: {receipt.detail}")


def _item(document: Document) -> _Item:
    offer, content = describe(document), document.content
    # A lambda in a loop must be called now: after the batch, it would fetch the last document.
    if isinstance(content, partial) and offer.version:
        return _Item(offer, content)
    if isinstance(body := _fetched(content), bytes):
        offer = offer.model_copy(update={"sha256": sha256(body).hexdigest()})
    return _Item(offer, body)


def _fetched(content: bytes | str | Callable[[], bytes | str] | Exception) -> bytes | Exception:
    try:
        found = content() if callable(content) else content
        return found if isinstance(found, Exception) else encoded(found)
    except Exception as error:
        return error


def _batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    """Group items into requests, each with a URL once. What precedes an error is yielded first."""
    batch: dict[str, _Item] = {}
    size = 0
    try:
        for item in items:
            url = item.offer.url.partition("#")[0]
            if url in batch or len(batch) == MAX_OFFERS or size >= BATCH_BYTES:
                yield list(batch.values())
                batch, size = {}, 0
            batch[url] = item
            size += item.size
    except Exception:
        if batch:
            yield list(batch.values())
        raise
    if batch:
        yield list(batch.values())


class _Sender:
    def __init__(self, receiver: Receiver) -> None:
        self.pending: list[str] = []
        self._receiver = receiver
        self._report = SyncReport()
        self._held: dict[str, str] = {}
        self._failed: dict[str, str] = {}

    def send(self, batch: Sequence[_Item]) -> None:
        """Offer documents, and send the content that is wanted."""
        wanted = self._offer(batch)
        for loaded in _batches(self._loaded(wanted)):
            offers = [each.offer.model_copy(update={"content": each.content}) for each in loaded]
            for receipt in self._receiver.offer(offers):
                self._note(receipt)

    def wait(self) -> None:
        while self.pending:
            awaited, self.pending[:MAX_AWAITED] = self.pending[:MAX_AWAITED], []
            for receipt in self._receiver.wait(awaited):
                self._note(receipt)

    def report(self) -> SyncReport:
        """Return the report, in which each document is in one list."""
        report = self._report
        report.problems.update(self._held | self._failed)
        report.failed.extend(self._failed)
        report.held.extend(url for url in self._held if url not in self._failed)
        report.regrouped[:] = dict.fromkeys(report.regrouped)
        for urls in (report.indexed, report.unchanged, report.removed):
            urls[:] = (url for url in urls if url not in report.problems)
        return report

    def _offer(self, batch: Sequence[_Item]) -> list[_Item]:
        """Offer documents without their content, and return those whose content is wanted."""
        wanted = []
        for item, receipt in zip(
            batch, self._receiver.offer([i.offer for i in batch]), strict=True
        ):
            self._note(receipt)
            if receipt.state == "wanted":
                wanted.append(
                    item._replace(offer=item.offer.model_copy(update={"url": receipt.url}))
                )
        return wanted

    def _loaded(self, wanted: Iterable[_Item]) -> Iterator[_Item]:
        """Yield the items with their bytes. One that has none to send has failed."""
        limit = self._receiver.sync.max_bytes
        for offer, content in wanted:
            if isinstance(body := _fetched(content), Exception):
                cause = scrubbed(f"{type(body).__name__}: {body}")
                self._failed[offer.url] = f"Its content could not be fetched: {cause}"
            elif len(body) > limit:
                self._failed[offer.url] = (
                    f"It is over `fetch.max_bytes`, {limit:,} bytes. Split it, or raise that."
                )
            else:
                yield _Item(offer, body)

    def _note(self, receipt: Receipt) -> None:
        report = self._report
        if receipt.regrouped:
            report.regrouped.append(receipt.url)
        if receipt.incomplete:
            report.incomplete.append(receipt.url)
        match receipt.state:
            case "pending":
                self.pending.append(receipt.url)
            case "indexed" | "unchanged" | "removed":
                getattr(report, receipt.state).append(receipt.url)
            case "held":
                self._held[receipt.url] = receipt.detail or ""
            case "failed":
                self._failed[receipt.url] = receipt.detail or ""
