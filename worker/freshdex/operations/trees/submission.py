"""Approves folders, repositories and remotes, and reads those that this machine may read."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from types import MappingProxyType

from freshdex import log
from freshdex.catalog.db.database import SETUP, Tx
from freshdex.catalog.pages import pages, runs
from freshdex.catalog.pages.pages import NewPage
from freshdex.catalog.sources import deliveries, sources, trees
from freshdex.catalog.sources.sources import StoredSource
from freshdex.catalog.states import Kind
from freshdex.errors import PageError
from freshdex.lifecycle import transitions
from freshdex.operations.ingest.intake import Seeds
from freshdex.operations.trees import machines
from freshdex.operations.trees.approval import approve
from freshdex.operations.trees.layout import check_url_style
from freshdex.operations.trees.machines import Machine, Unread
from freshdex.operations.trees.moves import File, FileChanges, deliver_moves_and_deletions, files_at
from freshdex.operations.trees.reading import read_tree
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.settings.root import Settings
from freshdex.trees import folder, scan
from freshdex.trees.folder import LeftOut
from freshdex.trees.snapshot import Snapshot
from freshdex_producers.repositories import Repository
from freshdex_producers.trees import Place, Tree, trees_of


def submit(runtime: Runtime, run_id: int, seeds: Seeds) -> None:
    """Approve the trees that a command names, and read them."""
    if not seeds.places:
        return
    alone = not (seeds.source or seeds.options)
    places = _enclosing(runtime, seeds.places) if alone else seeds.places
    with runtime.catalog.write() as tx:
        tx.exclusive(SETUP)
        before = {source.id: source.spec for source in sources.find(tx)}
        owners = approve(tx, runtime, seeds, places)
        changed = [source for source in sources.find(tx) if source.spec != before.get(source.id)]
        chosen = [Tree(sources.require(tx, name).spec, place) for place, name in owners.items()]
        for tree in chosen:
            check_url_style(tree)
    named = {place for place in seeds.places if isinstance(place, str)}
    read(runtime, run_id, chosen, [source.spec.name for source in changed], named)


def submit_all(runtime: Runtime, run_id: int, chosen: Sequence[StoredSource]) -> None:
    """Read the sources' trees that this machine may read. One that nobody reads fails the run."""
    active, machine = [source.spec for source in chosen], Machine.of(runtime.settings)
    with runtime.catalog.read() as tx:
        readings = trees.readings(tx)
        unread = {each.tree.url: each for each in machines.unread(tx, machine)}
    here = []
    for tree in (tree for spec in active for tree in trees_of(spec)):
        if machine.may_read(tree, readings.get(tree.url)):
            here.append(tree)
        elif tree.url in unread:
            runtime.catalog.write_retrying(partial(_fail_unread, unread[tree.url], run_id))
        else:
            log.warning("not read", url=tree.location, detail="Another machine reads it.")
    read(runtime, run_id, here, [spec.name for spec in active])


def _fail_unread(unread: Unread, run_id: int, tx: Tx) -> None:
    url, source = unread.tree.url, sources.require(tx, unread.tree.source.name)
    pages.add(tx, [NewPage(url=url, source_id=source.id, kind=Kind.TREE)], host=url)
    page = pages.lock_by_url(tx, url)
    runs.await_pages(tx, run_id, [page.id])
    transitions.rest_tree(tx, page, PageError(Reason.NOT_READ, unread.why))


def is_approved(runtime: Runtime, path: str) -> bool:
    return path in _approved_folders(runtime)


def left_out_of_folders(runtime: Runtime) -> LeftOut:
    """Return the places of our own data and of every approved folder, here or on a remote.

    A folder that lies in another belongs to its own source.
    """
    with runtime.catalog.read() as tx:
        specs = [source.spec for source in sources.with_trees(tx)]
    folders = {os.path.realpath(path) for spec in specs for path in spec.folders}
    remotes = {remote.url for spec in specs for remote in spec.remotes}
    data = os.path.realpath(runtime.settings.data)
    return LeftOut(frozenset([data]), frozenset(folders | remotes))


def secret_variables(settings: Settings, stored: Iterable[StoredSource]) -> set[str]:
    """Return the variables that the settings or a source name, in any key that ends in `_env`."""

    def named(value: object, *, is_name: bool) -> Iterator[str]:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from named(inner, is_name=is_name or str(key).endswith("_env"))
        elif isinstance(value, list | tuple):
            for inner in value:
                yield from named(inner, is_name=is_name)
        elif is_name and isinstance(value, str):
            yield value

    tables = [settings, *(table for source in stored for table in (source.spec, source.fetch))]
    return set(named([table.model_dump() for table in tables], is_name=False))


def _approved_folders(runtime: Runtime) -> set[str]:
    with runtime.catalog.read() as tx:
        return {path for source in sources.with_trees(tx) for path in source.spec.folders}


def read(
    runtime: Runtime,
    run_id: int | None,
    chosen: Sequence[Tree],
    narrowed: Collection[str] = (),
    named: Collection[str] = (),
    *,
    walked: Mapping[str, Snapshot] = MappingProxyType({}),
    unsettled: Collection[str] = (),
) -> None:
    """Deliver the changed files of the chosen trees to the catalog.

    Of the sources in `narrowed`, the trees that are no longer approved lose their files. A watcher
    gives, by URL, the trees that it has `walked`, and the `unsettled` ones, whose deletions wait.
    """
    file_changes, without = FileChanges(), left_out_of_folders(runtime)
    machine, seconds = machines.signature(runtime, chosen), runtime.settings.step_seconds
    with runtime.catalog.read() as tx:
        secrets = secret_variables(runtime.settings, sources.find(tx) if chosen else ())
    scanned = partial(scan, without=without, seconds=seconds, secrets=secrets)
    for tree in sorted(chosen, key=lambda tree: tree.rank, reverse=True):
        found = walked.get(tree.url)
        cited = _citations(runtime, tree)
        scanning = nullcontext(found) if found else scanned(tree.place, cited=cited)
        noted = FileChanges() if tree.url in unsettled else file_changes
        read_tree(runtime, run_id, tree, noted, named=named, scanning=scanning, machine=machine)
    with runtime.catalog.write() as tx:
        file_changes.vanished += _withdrawn_files(tx, narrowed)
    deliver_moves_and_deletions(runtime, file_changes, run_id)
    for tree in chosen:
        _ask_for_base_url(runtime, tree)


def _citations(runtime: Runtime, tree: Tree) -> list[str] | None:
    """Return the URLs of a tree's files, if it is a remote repository with no `base_url`."""
    if not isinstance(tree.place, Repository) or tree.path or tree.source.base_url:
        return None
    with runtime.catalog.read() as tx:
        row = pages.by_url(tx, tree.url)
        known = deliveries.of_tree(tx, row.id) if row else {}
    return [url for url, file in known.items() if file.is_present]


def _ask_for_base_url(runtime: Runtime, tree: Tree) -> None:
    """Warn if a repository's files have no web address, since its forge is unknown."""
    if any(url.startswith("git+") for url in _citations(runtime, tree) or ()):
        detail = (
            "Where this server shows files is unknown, so their citations are not links. Give "
            "--base-url, or the source's `base_url`."
        )
        log.warning("no web address", url=tree.location, detail=detail)


def _withdrawn_files(tx: Tx, names: Collection[str]) -> Iterator[File]:
    """Yield the files of the trees that the named sources no longer approve."""
    readings = trees.readings(tx)
    specs = {each.id: each.spec for each in (sources.require(tx, n) for n in names if readings)}
    approved = {tree.url for spec in specs.values() for tree in trees_of(spec)}
    for url, reading in readings.items():
        if reading.source_id in specs and url not in approved:
            row, known = pages.lock_by_url(tx, url), deliveries.of_tree(tx, reading.page_id)
            deliveries.keep_tree_check(tx, row.id, (last.page_id for last in known.values()))
            transitions.rest_tree(tx, row, None)
            yield from files_at(known, known, reading.page_id)


def _enclosing(runtime: Runtime, places: Sequence[Place]) -> list[Place]:
    """Replace each path inside an approved folder by that folder, unless the folder omits it."""
    approved, without = _approved_folders(runtime), left_out_of_folders(runtime)

    @cache
    def parts_of(outer: str) -> set[Path]:
        files = [Path(outer, path) for path in folder.walk(outer, without).files]
        return {part for file in files for part in (file, *file.parents)}

    def enclosing(place: Place) -> Place:
        if not isinstance(place, str) or place in approved:
            return place
        outer = next((above for above in map(str, Path(place).parents) if above in approved), None)
        return outer if outer and Path(place) in parts_of(outer) else place

    return list(map(enclosing, places))
