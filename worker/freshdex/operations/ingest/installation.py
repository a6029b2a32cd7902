"""Check before any write that the settings, the catalog and the collection belong together."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from freshdex.catalog.content import versions
from freshdex.catalog.db.database import SETUP
from freshdex.catalog.pages import counts
from freshdex.catalog.publishing import generations
from freshdex.catalog.publishing.generations import Generation
from freshdex.catalog.sources import setting_origins, sources
from freshdex.catalog.states import Role, Step
from freshdex.embed import load_model
from freshdex.errors import OutageError, UsageError
from freshdex.index.layout import vector_name
from freshdex.operations.ingest import stored_settings
from freshdex.operations.ingest.stored_settings import CollectionSettings
from freshdex.runtime import Runtime, other_collection
from freshdex.settings.embed import EmbedSettings


def prepare(runtime: Runtime) -> Generation:
    """Return the serving generation, made on first use. Raise if the settings ask for another."""
    serving = runtime.generations().get(Role.SERVING) or add_generation(runtime, Role.SERVING)
    if problem := mismatch(runtime, serving):
        with runtime.catalog.write() as tx:
            if versions.newest_id(tx) or counts.any_page(tx):
                raise UsageError(problem)
            generations.delete(tx, serving)  # a first try with the wrong settings binds nobody
        serving = add_generation(runtime, Role.SERVING)
    # How to reach the model may change freely, unlike which model it is.
    wanted = wanted_settings(runtime, serving)
    embed_settings = wanted.embed.following(serving.embed).model_dump_json()
    with runtime.catalog.write() as tx:
        if wanted.origins != setting_origins.of_model(tx):
            setting_origins.save_of_model(tx, wanted.origins)
        if embed_settings != serving.embed_settings:
            serving = generations.update(tx, serving, embed_settings=embed_settings)
    return serving


def wanted_settings(runtime: Runtime, built: Generation | None) -> CollectionSettings:
    """Return a generation's name and `embed` settings, changed by what this run states."""
    with runtime.catalog.read() as tx:
        wanted = stored_settings.of_collection(tx, runtime.settings, built)
    return wanted._replace(embed=_pinned(wanted.embed))


def check_model(runtime: Runtime, generation: Generation) -> None:
    """Check that a generation's model loads, and store its revision if none is stored yet."""
    try:
        revision = runtime.model(generation).info.revision
    except OutageError as error:
        raise UsageError(error.detail) from None
    if revision and not generation.embed.revision:
        embed = generation.embed.model_copy(update={"revision": revision})
        with runtime.catalog.write() as tx:
            generations.update(tx, generation, embed_settings=embed.model_dump_json())


def check_worker(runtime: Runtime, steps: Sequence[Step]) -> None:
    """Check that a worker's settings suit at least one generation, and load its local model."""
    existing = runtime.generations().values()
    if Step.PROCESS not in steps:
        return
    if not existing:
        load_model(runtime.settings.embed)  # the one-time export is better done before any lease
    elif all(mismatch(runtime, generation) for generation in existing):
        raise UsageError(mismatch(runtime, runtime.serving()) or "")
    elif not (serving := runtime.serving()).embed.url:
        with suppress(UsageError):  # its pages then wait for a worker that has the model
            check_model(runtime, serving)


def mismatch(runtime: Runtime, generation: Generation) -> str | None:
    """Return a message if the settings ask for another model, index or collection name."""
    settings, wanted = runtime.settings, wanted_settings(runtime, generation)
    built, embed = generation.embed, wanted.embed.following(generation.embed)
    if not built.is_same_model(embed):
        return (
            f"The collection was built with {_name(built)}, but the settings ask for "
            f"{_name(embed)}. Nothing was written. Run `freshdex reindex` to rebuild it with the "
            "new model, or set `embed` back."
        )
    if generation.on_server and not settings.qdrant_url:
        return "The collection is on a Qdrant server. Set FRESHDEX_QDRANT_URL."
    if settings.qdrant_url and not generation.on_server:
        return (
            "The collection is in the embedded index. Run `freshdex reindex` to move it to the "
            "server, or unset FRESHDEX_QDRANT_URL."
        )
    if generation.alias != wanted.name:
        return str(other_collection(generation.alias, wanted.name))
    return None


def add_generation(runtime: Runtime, role: Role) -> Generation:
    """Record a generation with the current settings, unless another process just did."""
    settings = runtime.settings
    serving = runtime.generations().get(Role.SERVING)
    wanted = wanted_settings(runtime, serving)
    embed = wanted.embed.with_model_of(serving.embed) if serving else wanted.embed
    info = load_model(embed).info
    embed = embed.model_copy(update={"revision": info.revision, "precision": info.precision})
    with runtime.catalog.write() as tx:
        tx.exclusive(SETUP)
        if existing := generations.by_role(tx).get(role):
            return existing
        generation = generations.add(
            tx,
            role=role,
            alias=wanted.name,
            collection="",
            on_server=bool(settings.qdrant_url),
            embed_settings=embed.model_dump_json(),
            fingerprint=info.fingerprint,
            vector_name=vector_name(embed.model),
            dimension=info.dimension,
        )
        # The random part keeps a restored catalog from reusing the name of a later generation.
        name = f"{wanted.name}-{generation.id}-{secrets.token_hex(3)}"
        generation = generations.update(tx, generation, collection=name)
        for source in sources.find(tx):
            stored_settings.save_rebuilding_recipe(tx, settings, source, generation)
        return generation


def _pinned(embed: EmbedSettings) -> EmbedSettings:
    """Make the path of a model's folder absolute, for processes in other working directories."""
    folder = Path(embed.model).expanduser()
    if embed.url or "model" not in embed.model_fields_set or not folder.is_dir():
        return embed
    return embed.model_copy(update={"model": str(folder.resolve())})


def _name(embed: EmbedSettings) -> str:
    plain = EmbedSettings(model=embed.model).identity()
    details = [f"{key} {value!r}" for key, value in embed.identity().items() if value != plain[key]]
    if embed.revision:
        details.append(f"revision {embed.revision[:12]}")
    if embed.url:
        details.append("through a server")
    return f"{embed.model} ({', '.join(details)})" if details else embed.model
