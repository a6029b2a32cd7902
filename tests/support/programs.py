"""The site generators and servers that `ops/programs/install.sh` installs for the slow tests."""

from pathlib import Path

PROGRAMS = Path(__file__).parents[2] / ".programs"
NODE_MODULES = PROGRAMS / "node/node_modules"


def program(name):
    for folder in (PROGRAMS / "conda/bin", PROGRAMS / "python/bin", NODE_MODULES / ".bin"):
        if (folder / name).exists():
            return str(folder / name)
    raise RuntimeError(f"{name} is not installed: run `make test-full`")
