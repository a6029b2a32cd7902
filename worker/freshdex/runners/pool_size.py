"""How many processes a worker runs."""

from collections.abc import Sequence

from freshdex import log
from freshdex.catalog.states import Step
from freshdex.runtime import Runtime
from freshdex.runtime.cores import usable_cores

_FETCH_PROCESSES = 8


def pool_size(runtime: Runtime, steps: Sequence[Step], asked: int | None) -> int:
    cores = usable_cores()
    if Step.PROCESS not in steps:
        return asked or (_FETCH_PROCESSES if set(steps) == {Step.FETCH} else cores)
    from freshdex.embed.gpu import uses_gpu

    # The catalog's models, where it has any: a worker's own settings need not name them.
    models = list(map(runtime.embed_settings, runtime.generations().values()))
    models = models or [runtime.settings.embed]
    if any(map(uses_gpu, models)):
        size = asked or 1
        log.info("each process holds a copy of the model on the GPU", concurrency=size)
        return size
    if asked and asked > cores and not all(model.url for model in models):
        advice = "more processes than cores only slow embedding; lower --concurrency"
        log.warning(advice, concurrency=asked, cores=cores)
    return asked or cores
