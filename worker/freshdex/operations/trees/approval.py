"""Assigns the folders, repositories and remotes that a command names to sources."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, count
from pathlib import Path

from freshdex.catalog.db.database import Tx
from freshdex.catalog.sources import sources
from freshdex.catalog.sources.sources import REMOVED, StoredSource
from freshdex.errors import UsageError
from freshdex.operations.ingest import intake
from freshdex.operations.ingest.intake import Seeds
from freshdex.runtime import Runtime
from freshdex_producers.sources import Source
from freshdex_producers.trees import KEYS, Place, Tree, trees_of

_ANY_SOURCE = Source(name="any")  # a tree's location does not depend on its source


def approve(tx: Tx, runtime: Runtime, seeds: Seeds, places: Sequence[Place]) -> dict[Place, str]:
    """Assign each place to a source, saving each source once. Returns the source name of each."""
    stored = sources.find(tx)
    taken = {source.spec.name for source in stored if source.paused != REMOVED}
    holders = defaultdict(list)
    for tree in (tree for source in stored for tree in trees_of(source.spec)):
        holders[tree.location].append(tree)

    owners: dict[Place, str] = {}
    joining, leaving = defaultdict(list), defaultdict(list)
    for place in dict.fromkeys(places):
        held = holders[_location(place)]  # perhaps at another ref
        exact_holders = [tree.source.name for tree in held if tree.place == place]
        present = next(chain(exact_holders, (tree.source.name for tree in held)), None)
        owners[place] = name = seeds.source or present or _free_name(place, taken)
        taken.add(name)
        joining[name].append(place)
        for other in exact_holders:
            if seeds.source and other != name:
                leaving[other].append(place)
    for name, its_places in leaving.items():
        _refuse_if_in_file(holder := sources.require(tx, name))
        intake.save(tx, runtime.settings, _without(holder.spec, its_places), from_file=False)
    for name, its_places in joining.items():
        intake.activate(tx, _add_to_source(tx, runtime, seeds, name, its_places))
    return owners


def _add_to_source(
    tx: Tx, runtime: Runtime, seeds: Seeds, name: str, places: Sequence[Place]
) -> StoredSource:
    source = sources.by_name(tx, name)
    if source and source.from_file:
        if seeds.options or set(places) - {tree.place for tree in trees_of(source.spec)}:
            _refuse_if_in_file(source)
        return source
    spec = _without(source.spec, places) if source else Source(name=name)
    if trees_of(spec) and seeds.options.get("base_url", spec.base_url) != spec.base_url:
        raise UsageError(
            f"The source {name!r} has other files, which --base-url would move too. Give "
            "these a source of their own with --source NAME."
        )
    for key, kind in KEYS.items():
        if more := [place for place in places if isinstance(place, kind)]:
            spec = intake.widened(spec, key, more, seeds.options)
    return intake.save(tx, runtime.settings, spec, from_file=False)


def _location(place: Place) -> str:
    return Tree(_ANY_SOURCE, place).location


def _without(spec: Source, places: Sequence[Place]) -> Source:
    """Return the source without these trees, at whichever ref it has them."""
    gone = set(map(_location, places))
    kept = {
        key: tuple(place for place in getattr(spec, key) if _location(place) not in gone)
        for key in KEYS
    }
    return spec.model_copy(update=kept)


def _free_name(place: Place, taken: Collection[str]) -> str:
    """Return an unused source name, so that two folders called `docs` do not share a source."""
    base = (Path(place) if isinstance(place, str) else place).name or "files"
    names = chain([base], (f"{base}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def _refuse_if_in_file(source: StoredSource) -> None:
    if source.from_file:
        raise UsageError(
            f"The source {source.spec.name!r} is defined in the settings file. Change it there."
        )
