"""The process that the `freshdex` command starts."""

import gc
import os
import sys


def run() -> None:
    # Each embedding stream has a core to itself; a BLAS pool beside it would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and parsed pages make objects by the million, and at the default of 700 the collector
    # keeps walking them, only to find them all alive. So this comes before the imports.
    gc.set_threshold(50_000)
    # httpx would load a command line of its own, with click and pygments, and does without it.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    try:
        from freshdex.cli.common import remark
        from freshdex.cli.main import main
    except KeyboardInterrupt:
        sys.exit(130)

    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    status = main()
    if status == 130:
        remark("Interrupted. Nothing is lost: the same command carries on.")
        os._exit(status)  # threads may be inside the model, and their pages were handed back
    gc.freeze()  # the last collection would take longer than some commands do
    sys.exit(status)


if __name__ == "__main__":
    run()
