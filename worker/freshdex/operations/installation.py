"""Making sure, before any write, that settings, catalog and collection belong together."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from freshdex import log
from freshdex.catalog import counts, generations, sources, versions
from freshdex.catalog.database import batches
from freshdex.catalog.generations import Generation
from freshdex.catalog.states import Role, Step
from freshdex.embed import load_model
from freshdex.errors import OutageError, UsageError
from freshdex.index import vector_name
from freshdex.lifecycle import transitions
from freshdex.operations import intake, verify
from freshdex.runtime import Runtime, collection_of
from freshdex.settings.embed import EmbedSettings


def prepare(runtime: Runtime) -> Generation:
    """The serving generation, created on first use. Stops if the settings ask for another."""
    serving = runtime.generations().get(Role.SERVING) or add_generation(runtime, Role.SERVING)
    if problem := mismatch(runtime, serving):
        with runtime.catalog.write() as tx:
            if versions.newest_id(tx) or counts.any_page(tx):
                raise UsageError(problem)
            generations.delete(tx, serving)  # a first try with the wrong settings binds nobody
        serving = add_generation(runtime, Role.SERVING)
    # How to reach the model may change freely, unlike which model it is.
    embed_settings = _pinned(runtime.settings.embed).model_dump_json()
    if embed_settings != serving.embed_settings:
        with runtime.catalog.write() as tx:
            serving = generations.update(tx, serving, embed_settings=embed_settings)
    return serving


def check_model(runtime: Runtime, generation: Generation) -> None:
    try:
        runtime.model(generation)
    except OutageError as error:
        raise UsageError(error.detail) from None


def check_worker(runtime: Runtime, steps: Sequence[Step]) -> None:
    """A worker follows the catalog, so its settings need only suit one of the generations."""
    existing = runtime.generations().values()
    if Step.PROCESS not in steps:
        return
    if not existing:
        load_model(runtime.settings.embed)  # the one-time export is better done before any lease
    elif all(mismatch(runtime, generation) for generation in existing):
        raise UsageError(mismatch(runtime, runtime.serving()))


def mismatch(runtime: Runtime, generation: Generation) -> str | None:
    settings = runtime.settings
    built, asked = generation.embed, _pinned(settings.embed)
    if built.identity() != asked.identity() or bool(built.url) != bool(asked.url):
        return (
            f"The collection was built with {_name(built)}, but the settings ask for "
            f"{_name(asked)}. Nothing was written. Run `freshdex reindex` to rebuild it with the "
            "new model, or set `embed` back."
        )
    if generation.on_server != bool(settings.qdrant_url):
        now, then = "in the embedded index", "move it to the server, or unset"
        if generation.on_server:
            now, then = "on a Qdrant server", "move it to the embedded index, or set"
        return f"The collection is {now}. Run `freshdex reindex` to {then} FRESHDEX_QDRANT_URL."
    if generation.alias != settings.collection:
        return (
            f"This catalog keeps the collection {generation.alias!r}, not {settings.collection!r}. "
            "Give the other its own FRESHDEX_DATA or database, or rename with `freshdex reindex`."
        )
    return None


def add_generation(runtime: Runtime, role: Role) -> Generation:
    """Record a generation with the current settings, unless another process just did."""
    settings = runtime.settings
    embed = _pinned(settings.embed)
    info = load_model(embed).info
    with runtime.catalog.write() as tx:
        tx.exclusive()
        if existing := generations.by_role(tx).get(role):
            return existing
        generation = generations.add(
            tx,
            role=role,
            alias=settings.collection,
            collection="",
            on_server=bool(settings.qdrant_url),
            embed_settings=embed.model_dump_json(),
            fingerprint=info.fingerprint,
            vector_name=vector_name(embed.model),
            dimension=info.dimension,
        )
        # The random part keeps a restored catalog from reusing the name of a later generation.
        name = f"{settings.collection}-{generation.id}-{secrets.token_hex(3)}"
        generation = generations.update(tx, generation, collection=name)
        for source in sources.find(tx):
            intake.save_recipe(tx, settings, source.id, source.spec, generation, replace=True)
        return generation


def reconcile(runtime: Runtime) -> None:
    """Create what is missing in Qdrant, and notice a lost collection or a restored catalog."""
    for generation in runtime.generations().values():
        index, collection = runtime.index(generation), collection_of(generation)
        marks = index.metadata(collection)
        with runtime.catalog.read() as tx:
            newest = versions.newest_id(tx)
        if generation.role == Role.SERVING:
            check_alias(runtime, generation)
        if marks is None or not marks.get("ready"):
            if verify.rewrite_all(runtime, generation):
                log.warning("the collection is missing; rebuilding it from the catalog")
            owner = {"catalog": runtime.catalog.uuid, "fingerprint": generation.fingerprint}
            index.create(collection, {**owner, "model": generation.embed.model})
        elif marks.get("newest_version", 0) > newest:
            log.warning("the collection is ahead of the catalog, as after a restore; repairing it")
            # A page that lacks its points may have left its site since the backup.
            for some in batches(sorted(verify.verify(runtime, generation, repair=True).page_ids)):
                with runtime.catalog.write() as tx:
                    transitions.request(tx, some)
            log.info("the repairs are due; the collection is in step again once they drain")
        if marks is None or marks.get("newest_version") != newest:
            index.update_metadata(collection, {"ready": True, "newest_version": newest})
        if generation.role == Role.SERVING:
            if index.alias_target(generation.alias) is None:
                index.point_alias(generation.alias, collection)
            runtime.marked_version = newest


def mark_progress(runtime: Runtime) -> None:
    """Leave in Qdrant how far the catalog has come, by which an older backup is recognised."""
    with suppress(OutageError):
        with runtime.catalog.read() as tx:
            newest = versions.newest_id(tx)
        if newest != runtime.marked_version:
            reconcile(runtime)


def check_alias(runtime: Runtime, generation: Generation) -> None:
    """The readers' name must be free or ours: another installation's data is never touched."""
    index = runtime.index(generation)
    target = index.alias_target(generation.alias)
    if target is None or target == generation.collection:
        return
    marks = index.metadata(replace(collection_of(generation), name=target)) or {}
    if marks.get("catalog") != runtime.catalog.uuid:
        raise UsageError(
            f"Qdrant already has a collection named {generation.alias!r} that this catalog did "
            "not make. Nothing was written. Choose another FRESHDEX_COLLECTION, or point "
            "FRESHDEX_DATA or FRESHDEX_DATABASE_URL at the catalog that made it."
        )


def _pinned(embed: EmbedSettings) -> EmbedSettings:
    """A model's folder is stored whole, since other processes have other working directories."""
    folder = Path(embed.model).expanduser()
    if embed.url or not folder.is_dir():
        return embed
    return embed.model_copy(update={"model": str(folder.resolve())})


def _name(embed: EmbedSettings) -> str:
    plain = EmbedSettings(model=embed.model).identity()
    details = [f"{key} {value!r}" for key, value in embed.identity().items() if value != plain[key]]
    details += ["through a server"] if embed.url else []
    return f"{embed.model} ({', '.join(details)})" if details else embed.model
