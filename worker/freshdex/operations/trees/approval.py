"""Giving a folder or a repository that a command names to a source."""

from itertools import chain, count
from pathlib import Path

from freshdex.catalog import sources
from freshdex.catalog.database import Tx
from freshdex.catalog.sources import REMOVED, StoredSource
from freshdex.errors import UsageError
from freshdex.operations import intake
from freshdex.operations.intake import Seeds
from freshdex.runtime import Runtime
from freshdex_producers.sources import Source
from freshdex_producers.trees import Place, Tree, trees_of


def approve(tx: Tx, runtime: Runtime, seeds: Seeds, place: Place) -> str:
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
