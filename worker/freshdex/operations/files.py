"""One reading of a tree: its new and changed files are handed in, and then its deletions."""

import socket
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from freshdex import log
from freshdex.catalog import captures, deliveries, pages, runs, skips, sources, trees
from freshdex.catalog.database import Tx, batches
from freshdex.catalog.deliveries import DELETED, Known
from freshdex.catalog.pages import NewPage, Page
from freshdex.catalog.skips import Skipped
from freshdex.catalog.sources import StoredSource
from freshdex.catalog.states import Channel, Kind
from freshdex.clean.formats import format_of, media_type_of
from freshdex.errors import PageError
from freshdex.lifecycle import delivery, transitions
from freshdex.lifecycle.delivery import Content, Route
from freshdex.lifecycle.identity import recipe_hash
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.trees import look_at
from freshdex.trees.snapshot import Snapshot
from freshdex_producers import scope
from freshdex_producers.trees import Tree, trees_of, urls_of
from freshdex_producers.urls import MAX_URL_LENGTH, file_url, quote_path

_BYTES_PER_WRITE = 32_000_000
_FILES_PER_WRITE = 500


class File(NamedTuple):
    url: str
    page_id: int
    body_hash: str | None
    tree_id: int


class _Read(NamedTuple):
    url: str
    content: Content | PageError
    stamp: str | None


@dataclass
class Turnover:
    """Over all the trees that one command reads, since a file may move between them."""

    arrived: list[File] = field(default_factory=list)
    vanished: list[File] = field(default_factory=list)


@dataclass
class Reading:
    runtime: Runtime
    run_id: int | None
    tree: Tree
    source: StoredSource
    turnover: Turnover
    named: Collection[str]  # the paths that the operator wrote
    skipped: Skipped = field(default_factory=Skipped)

    def carry_out(self, without: Collection[str]) -> None:
        """A tree that cannot be read fails alone, and its files stay as they were."""
        with self.runtime.catalog.write() as tx:
            self._route = self._begin(tx)
            self._known = deliveries.of_tree(tx, self._tree_id)
        commit, seconds = None, self.runtime.settings.step_seconds
        try:
            with look_at(self.tree.place, without=without, seconds=seconds) as snapshot:
                fault, commit = self._take(snapshot), snapshot.commit
        except PageError as error:
            fault = error
        if fault:
            log.warning("failed", url=self.tree.url, reason=fault.reason, detail=fault.detail)
        with self.runtime.catalog.write() as tx:
            if commit:
                trees.note_commit(tx, self._tree_id, commit)
            skips.replace(tx, self._tree_id, list(self.skipped.values()))
            if self.run_id:
                runs.await_pages(tx, self.run_id, [self._tree_id], follows=True)
            transitions.rest_tree(tx, pages.lock_at(tx, self.tree.url), fault)

    def _begin(self, tx: Tx) -> Route:
        url = self.tree.url
        added = pages.add(
            tx, [NewPage(url=url, source_id=self.source.id, kind=Kind.TREE)], host=url
        )
        page = pages.lock_at(tx, url)
        if added:
            transitions.rest_tree(tx, page, None)
        trees.note_read(tx, page.id, socket.gethostname())
        self._tree_id = page.id
        return Route(self.source.id, Channel.TREE, url, page.id)

    def _take(self, snapshot: Snapshot) -> PageError | None:
        known, paths = self._known, self._approved(snapshot)
        changed = [
            url
            for url, path in paths.items()
            if url not in known or not known[url].has_stamp(snapshot.files[path])
        ]
        news: set[str] = set()
        own = {url: paths[url] for url in self._own(changed, paths)}
        for some in _in_batches(self._read(snapshot, own)):
            handed = self.runtime.catalog.write_retrying(partial(self._hand_in, some))
            news.update(file.url for file in handed)
            self.turnover.arrived += [f for f in handed if not _is_present(known.get(f.url))]

        top = self.source.spec.base_url or snapshot.url
        closed = tuple(top + quote_path(folder) for folder in snapshot.closed)
        absent = {url for url in known.keys() - paths.keys() if not url.startswith(closed)}
        vanished = {url for url in absent if _is_present(known[url])}
        self.turnover.vanished += files_at(known, vanished, self._tree_id)
        self._check([known[url] for url in known.keys() - news - vanished])
        if not (paths or known or snapshot.closed):
            return PageError(Reason.NOT_FOUND, "It is missing, or has no file that can be read.")
        return next(iter(snapshot.closed.values()), None)

    def _approved(self, snapshot: Snapshot) -> dict[str, str]:
        """The path of each URL. Under a limit, the files that are in already come first."""
        spec = self.source.spec
        urls = urls_of(spec, snapshot.url, sorted([*snapshot.files, *snapshot.links]))
        paths: dict[str, str] = {}
        for path, url in sorted(urls.items(), key=lambda item: item[1] not in self._known):
            if scope.excludes_file(spec, path, url):
                self.skipped.note(Reason.EXCLUDED, path)
            elif path not in snapshot.files:
                self.skipped.note(Reason.SYMLINK, path)
            elif not media_type_of(path):
                self.skipped.note(Reason.UNSUPPORTED_TYPE, path)
            elif len(url) > MAX_URL_LENGTH:
                self.skipped.note(Reason.INVALID_URL, path)
            elif url in paths:
                self.skipped.note(Reason.DUPLICATE, path)
            elif len(paths) == spec.max_pages:
                self.skipped.note(Reason.PAGE_LIMIT, path)
            else:
                paths[url] = path
        return paths

    def _own(self, urls: Sequence[str], paths: Mapping[str, str]) -> Iterator[str]:
        """Without those that are forgotten, or that another tree has the better right to."""
        for some in batches(urls):
            with self.runtime.catalog.read() as tx:
                found = pages.by_urls(tx, [url for url in some if url not in self._known])
                refusals = {url: self._refusal(tx, page, paths[url]) for url, page in found.items()}
            for url in some:
                if refusal := refusals.get(url):
                    self.skipped.note(refusal, paths[url])
                else:
                    yield url

    def _refusal(self, tx: Tx, page: Page, path: str) -> Reason | None:
        place = self.tree.place
        is_named = place in self.named and file_url(str(place)).endswith(f"/{quote_path(path)}")
        if delivery.is_barred(page) and not (is_named or f"{place}/{path}" in self.named):
            return page.reason
        if page.kind != Kind.PAGE:
            return Reason.DUPLICATE
        if page.channel != Channel.TREE or page.found_by in (None, self._tree_id):
            return None
        holder, given = sources.get(tx, page.source_id), deliveries.get(tx, page.id)
        if not given or given.reason in DELETED or holder.paused == sources.MISSING_FROM_FILE:
            return None
        other = pages.get(tx, page.found_by or 0).url
        outranked = any(t.url == other and t.rank > self.tree.rank for t in trees_of(holder.spec))
        return Reason.DUPLICATE if outranked else None

    def _read(self, snapshot: Snapshot, paths: Mapping[str, str]) -> Iterator[_Read]:
        """What only looks like a document, as a `secrets.yaml` does, never enters the catalog."""
        bodies = snapshot.read(list(paths.values()), self.source.fetch.max_bytes)
        for (url, path), body in zip(paths.items(), bodies, strict=True):
            content = _content(body, path, url, snapshot.commit)
            unsupported = (
                isinstance(content, PageError) and content.reason == Reason.UNSUPPORTED_TYPE
            )
            if unsupported and not _is_present(self._known.get(url)):
                self.skipped.note(Reason.UNSUPPORTED_TYPE, path)
            else:
                yield _Read(url, content, snapshot.files[path])

    def _hand_in(self, some: Sequence[_Read], tx: Tx) -> list[File]:
        """Returns the files that are news."""
        news = []
        for url, content, stamp in some:
            page = delivery.claim(tx, url, self._route)
            is_taken_over = url not in self._known
            if delivery.hand_in(tx, page, content, stamp) or is_taken_over:
                body_hash = captures.digest(content.body) if isinstance(content, Content) else None
                news.append(File(url, page.id, body_hash, self._tree_id))
        delivery.announce(tx, [file.page_id for file in news], self.run_id)
        return news

    def _check(self, unchanged: Sequence[Known]) -> None:
        """A run reports on every file. One needs work if it went wrong, or its recipe is new."""
        for some in batches(each for each in unchanged if each.is_live or _is_present(each)):
            with self.runtime.catalog.write() as tx:
                recipe = recipe_hash(tx, self.source)
                settled = [each.page_id for each in some if each.recipe_hash == recipe]
                deliveries.note_checked(tx, settled)
                if self.run_id:
                    runs.note_unchanged(tx, self.run_id, settled)
                    others = [each.page_id for each in some if each.recipe_hash != recipe]
                    delivery.announce(tx, others, self.run_id)


def files_at(known: Mapping[str, Known], urls: Iterable[str], tree_id: int) -> list[File]:
    present = (url for url in urls if _is_present(known[url]))
    return [File(url, known[url].page_id, known[url].body_hash, tree_id) for url in present]


def hand_in_deletions(turnover: Turnover, run_id: int | None, tx: Tx) -> None:
    """All in one transaction, so that the review sees how many they are."""
    successors = _successors(turnover)
    gone = {file.page_id: file for file in turnover.vanished}
    for some in batches(sorted(gone)):
        # Unless another tree has taken it over meanwhile.
        own = [page for page in pages.lock(tx, some) if page.found_by == gone[page.id].tree_id]
        for page in own:
            why = PageError(Reason.GONE, "The file was deleted, or is no longer included.")
            if successor := successors.get(page.id):
                why = PageError(Reason.MOVED, f"It has moved to {successor.url}")
                pages.update(tx, page.id, alias_of=successor.page_id)
            delivery.hand_in(tx, page, why)
        delivery.announce(tx, [page.id for page in own], run_id)


def _successors(turnover: Turnover) -> dict[int, File]:
    """A file has moved if a new one has its bytes, or is the only one with its name."""

    def name(file: File) -> str:
        return file.url.rstrip("/").rpartition("/")[2]

    by_bytes = {file.body_hash: file for file in turnover.arrived if file.body_hash}
    named = Counter(map(name, [*turnover.arrived, *turnover.vanished]))
    by_name = {name(file): file for file in turnover.arrived if named[name(file)] == 2}
    return {
        file.page_id: successor
        for file in turnover.vanished
        if (successor := by_bytes.get(file.body_hash or "") or by_name.get(name(file)))
    }


def _is_present(known: Known | None) -> bool:
    return known is not None and known.reason not in DELETED


def _content(
    body: bytes | PageError, path: str, url: str, commit: str | None
) -> Content | PageError:
    if isinstance(body, PageError):
        return body
    content = Content(body, media_type_of(path) or "", commit)
    try:
        format_of(body, content.content_type, url)
    except PageError as error:
        return error
    return content


def _in_batches(read: Iterable[_Read]) -> Iterator[list[_Read]]:
    batch: list[_Read] = []
    size = 0
    for each in read:
        batch.append(each)
        size += len(each.content.body) if isinstance(each.content, Content) else 0
        if size > _BYTES_PER_WRITE or len(batch) == _FILES_PER_WRITE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
