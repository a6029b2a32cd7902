"""Approving folders and repositories, and choosing those that this machine is to read."""

import socket
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path

from freshdex import log
from freshdex.catalog import deliveries, pages, selections, sources, trees
from freshdex.catalog.database import Tx
from freshdex.catalog.sources import REMOVED, StoredSource
from freshdex.errors import UsageError
from freshdex.lifecycle import transitions
from freshdex.operations import files, intake
from freshdex.operations.intake import Seeds
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from freshdex.trees import folder
from freshdex_producers.sources import Source
from freshdex_producers.trees import Place, Tree, trees_of


def submit(runtime: Runtime, run_id: int, seeds: Seeds) -> None:
    """Approve the folders and repositories that a command names, and read them."""
    if not seeds.places:
        return
    alone = not (seeds.source or seeds.options)
    places = [_enclosing(runtime, place) if alone else place for place in seeds.places]
    with runtime.catalog.write() as tx:
        tx.exclusive()
        before = {source.id: source.spec for source in sources.find(tx)}
        owners = {place: _approve(tx, runtime, seeds, place) for place in places}
        changed = [source for source in sources.find(tx) if source.spec != before.get(source.id)]
        chosen = [Tree(sources.require(tx, name).spec, place) for place, name in owners.items()]
    named = [place for place in seeds.places if isinstance(place, str)]
    read(runtime, run_id, chosen, [source.spec.name for source in changed], named)


def submit_all(runtime: Runtime, run_id: int, name: str | None) -> None:
    """Read the trees of every active source, or of one."""
    with runtime.catalog.read() as tx:
        chosen = [sources.require(tx, name)] if name else sources.find(tx)
        active = [source.spec for source in chosen if not source.paused]
        readings = trees.readings(tx)
    here = []
    for tree in (tree for spec in active for tree in trees_of(spec)):
        if is_read_here(runtime, tree, readings.get(tree.url)):
            here.append(tree)
        else:
            detail = "It was approved on another machine. Name it to have it read here."
            log.warning("not read", url=tree.location, detail=detail)
    read(runtime, run_id, here, [spec.name for spec in active])


def retry(runtime: Runtime, run_id: int, name: str | None, reason: Reason | None) -> None:
    """A file that went wrong is read again, with its source's other trees."""
    with runtime.catalog.read() as tx:
        troubled = [
            source.spec.name
            for source in sources.with_trees(tx)
            if name in (None, source.spec.name) and selections.any_troubled(tx, source.id, reason)
        ]
    for each in troubled:
        submit_all(runtime, run_id, each)


def is_read_here(runtime: Runtime, tree: Tree, last: trees.Reading | None) -> bool:
    """The same path on another machine is another folder, which nobody has approved."""
    declared = (each.url for spec in runtime.settings.sources for each in trees_of(spec))
    approved_here = last is not None and last.machine == socket.gethostname()
    return tree.path is None or approved_here or tree.url in declared


def is_approved(runtime: Runtime, path: str) -> bool:
    with runtime.catalog.read() as tx:
        return any(path in source.spec.folders for source in sources.find(tx))


def left_out_of_folders(runtime: Runtime) -> list[str]:
    """Our own data, and every approved folder: one that lies in another is its own source's."""
    with runtime.catalog.read() as tx:
        approved = [path for source in sources.with_trees(tx) for path in source.spec.folders]
    return [*approved, str(runtime.settings.data)]


def read(
    runtime: Runtime,
    run_id: int | None,
    chosen: Sequence[Tree],
    narrowed: Collection[str] = (),
    named: Collection[str] = (),
) -> None:
    """Of the sources in `narrowed`, the trees that are no longer approved lose their files."""
    turnover, without = files.Turnover(), left_out_of_folders(runtime)
    for tree in sorted(chosen, key=lambda tree: tree.rank, reverse=True):
        with runtime.catalog.read() as tx:
            source = sources.require(tx, tree.source.name)
        files.Reading(runtime, run_id, tree, source, turnover, named).carry_out(without)
    with runtime.catalog.write() as tx:
        turnover.vanished += _withdrawn(tx, narrowed)
    runtime.catalog.write_retrying(partial(files.hand_in_deletions, turnover, run_id))


def _withdrawn(tx: Tx, names: Collection[str]) -> Iterator[files.File]:
    readings = trees.readings(tx)
    for source in (sources.require(tx, name) for name in names if readings):
        approved = {tree.url for tree in trees_of(source.spec)}
        for url, reading in readings.items():
            if reading.source_id == source.id and url not in approved:
                transitions.rest_tree(tx, pages.lock_at(tx, url), None)
                known = deliveries.of_tree(tx, reading.page_id)
                yield from files.files_at(known, known, reading.page_id)


def _enclosing(runtime: Runtime, place: Place) -> Place:
    """A part of an approved folder stands for that folder, unless the folder leaves it out."""
    approved = left_out_of_folders(runtime)
    if not isinstance(place, str) or place in approved:
        return place
    outer = max((path for path in approved[:-1] if place.startswith(f"{path}/")), default=None)
    inner = f"{place.removeprefix(f'{outer}/')}/"
    paths = folder.walk(outer, approved).files if outer else ()
    return outer if outer and any(f"{path}/".startswith(inner) for path in paths) else place


def _approve(tx: Tx, runtime: Runtime, seeds: Seeds, place: Place) -> str:
    """Returns the name of the source that has the tree from now on."""
    holders = [source for source in sources.find(tx) if _held_as(source.spec, place)]
    holders.sort(key=lambda source: _held_as(source.spec, place) != place)
    name = seeds.source or (holders[0].spec.name if holders else _free_name(tx, place))
    source = sources.by_name(tx, name)
    for holder in holders:
        if holder.spec.name != name and seeds.source and _held_as(holder.spec, place) == place:
            _refuse_if_in_file(holder)
            intake.save(tx, runtime.settings, _without(holder.spec, place), from_file=False)
    if source and source.from_file:
        if seeds.options or _held_as(source.spec, place) != place:
            _refuse_if_in_file(source)
    else:
        spec = _without(source.spec, place) if source else Source(name=name)
        if trees_of(spec) and seeds.options.get("base_url", spec.base_url) != spec.base_url:
            raise UsageError(
                f"The source {name!r} has other files, which --base-url would move too. Give "
                "these a source of their own with --source NAME."
            )
        key = "folders" if isinstance(place, str) else "git"
        wider = intake.widened(spec, key, [place], seeds.options)
        source = intake.save(tx, runtime.settings, wider, from_file=False)
    intake.activate(tx, source)
    return name


def _held_as(spec: Source, place: Place) -> Place | None:
    """How the source has this tree, which may be at another ref."""
    wanted = Tree(spec, place).location
    return next((tree.place for tree in trees_of(spec) if tree.location == wanted), None)


def _without(spec: Source, place: Place) -> Source:
    held = _held_as(spec, place)
    kept = {key: tuple(p for p in getattr(spec, key) if p != held) for key in ("folders", "git")}
    return spec.model_copy(update=kept)


def _free_name(tx: Tx, place: Place) -> str:
    """Two folders that are both called `docs` must not share their labels."""
    own = (Path(place) if isinstance(place, str) else place).name or "files"
    taken = {source.spec.name for source in sources.find(tx) if source.paused != REMOVED}
    names = chain([own], (f"{own}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def _refuse_if_in_file(source: StoredSource) -> None:
    if source.from_file:
        raise UsageError(
            f"The source {source.spec.name!r} is defined in the settings file. Change it there."
        )
