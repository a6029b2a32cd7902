"""The client distribution is small, stands alone, and works against a real `freshdex serve`."""

import ast
import os
import subprocess
import sys
import sysconfig
import tomllib
import venv

import httpx
import pytest

from freshdex import __version__
from ops.lowest import lower_bounds
from tests.release.test_docs import ROOT, blocks
from tests.release.test_install import get, run
from tests.support.product import eventually
from tests.support.services import free_port
from tests.support.stocked import BACKUPS

CLIENT = ROOT / "client"
CONFIG = tomllib.loads((CLIENT / "pyproject.toml").read_text())

OTHER_CALLS = """
from importlib.metadata import version
import freshdex
from freshdex import *
from freshdex_producers import *

print(version("freshdex-client"))
with Client({server!r}) as client, connect({server!r}) as dex:
    assert client.page({page!r}).state == "indexed"
    assert client.changed({page!r}) == ({page!r},)
    assert dex.cite(dex.search("backups", label=dict(version="2"))[0].id).current
    assert dex.read({page!r}).text and dex.changes() and dex.sources()
    assert dex.put("https://cms.test/a.md", "# Tides") == dex.delete("https://cms.test/a.md")
    tides = Document("https://cms.test/b.md", "# Tides", groups=["staff"])
    assert dex.sync("cms", [tides]).indexed == dex.sync("cms", [tides]).unchanged == [tides.url]
    try:
        dex.ask("How long are backups kept?", as_group=[])
    except UsageError as error:
        assert "No chat model" in str(error)
    else:
        raise AssertionError("it answered with no chat model")
try:
    freshdex.open()
except UsageError as error:
    print(error)
"""


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts[1:]).removesuffix(".__init__")


def test_its_files_import_only_each_other_and_its_dependencies():
    files = [ROOT / path for path in CONFIG["tool"]["hatch"]["build"]["hooks"]["custom"]["files"]]
    every = (path for top in ("worker", "producers") for path in (ROOT / top).rglob("*.py"))
    left_out = {module_name(path) for path in every if path not in files}
    imported = {name for path in files for name in imported_by(path)}
    assert imported & left_out == {"freshdex.library.local"}  # which `open` looks for first
    packages = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    extras = {"langchain_core", "llama_index", "_typeshed"}  # the last is for type checkers only
    assert packages - extras == {"freshdex", "freshdex_producers", "httpx", "pydantic"}


def test_its_extras_are_those_of_the_full_distribution():
    full = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert (
        CONFIG["project"]["optional-dependencies"].items() < full["optional-dependencies"].items()
    )


@pytest.fixture
def server(own):
    port = free_port()
    command = [sys.executable, "-m", "freshdex", "serve", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | own.variables()) as process:
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
                eventually(lambda: get(client, "/healthz"))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def wheel_with_newest_dependencies(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, CLIENT)  # by way of the sdist
    return list(folder.glob("*.whl"))


def repository_with_lowest_dependencies(folder):
    bounds = lower_bounds(CLIENT / "pyproject.toml")
    return [f"git+file://{ROOT}#subdirectory=client", *(f"{n}=={v}" for n, v in bounds.items())]


@pytest.mark.slow
@pytest.mark.parametrize(
    "origin", [wheel_with_newest_dependencies, repository_with_lowest_dependencies]
)
def test_installed_alone_it_calls_a_server(tmp_path, monkeypatch, server, docs_site, origin):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", *origin(tmp_path))
    (packages,) = home.glob("lib/*/site-packages")
    megabytes = sum(path.stat().st_size for path in packages.rglob("*")) / 1e6
    print(f"The client and its dependencies take {megabytes:.1f} MB.")
    assert megabytes < 50

    [example] = [block for block in blocks(ROOT / "README.md", "python") if ".connect(" in block]
    assert BACKUPS in run(python, "-c", example.replace("http://localhost:8000", server))
    printed = run(python, "-c", OTHER_CALLS.format(server=server, page=docs_site.url("/v2/backup")))
    assert printed.startswith(f"{__version__}\n")
    assert "pip uninstall freshdex-client" in printed

    if origin is wheel_with_newest_dependencies:
        # The two frameworks are large, so they are borrowed from this environment.
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        manual = blocks(ROOT / "docs" / "readers.md", "python")
        examples = [block for block in manual if "FreshdexRetriever" in block]
        assert len(examples) == 2
        for example in examples:
            assert BACKUPS in run(python, "-c", example.replace("open()", f"connect({server!r})"))
