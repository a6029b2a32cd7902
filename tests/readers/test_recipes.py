"""The recipes in docs/readers.md, run as written on a collection that `freshdex ingest` wrote."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.qdrant_stand_in import QdrantStandIn
from tests.support.site import article

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/readers.md").read_text(encoding="utf-8")
MCP_SERVER = "mcp-server-qdrant==0.8.1"
KEY = "reader-key"
OLD = "Backups are kept for thirty days, and then they are erased from every disk."
NEW = "Backups are kept for ninety days, and then they are moved to cold storage."
OTHER = "Invoices are sent by email on the first working day of each month."


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def recipe(heading):
    return re.search(rf"^### {heading}\n.*?^```\w+\n(.*?)^```", GUIDE, re.S | re.M)[1]


@pytest.fixture
def qdrant(monkeypatch):
    with QdrantStandIn(api_key=KEY) as qdrant:
        monkeypatch.setenv("QDRANT_URL", qdrant.url)
        monkeypatch.setenv("QDRANT_API_KEY", KEY)
        yield qdrant


@pytest.fixture
def publish(site, qdrant, tmp_path):
    variables = {
        "FRESHDEX_DATA": str(tmp_path / "data"),
        "FRESHDEX_QDRANT_URL": qdrant.url,
        "FRESHDEX_QDRANT_API_KEY": KEY,
    }

    def publish(text):
        site.pages = {"/billing": article("Billing", OTHER), "/backups": article("Backups", text)}
        freshdex = Path(sys.executable).with_name("freshdex")
        environment = os.environ | variables
        run(freshdex, "ingest", *map(site.url, site.pages), env=environment, cwd=tmp_path)

    return publish


@pytest.fixture
def mcp_python(request):
    """The server pins an older pydantic, so it gets an environment of its own, made once."""
    folder = request.config.cache.mkdir(MCP_SERVER)
    if not (folder / "ready").exists():
        run(sys.executable, "-m", "venv", "--clear", folder)
        run(folder / "bin/python", "-m", "pip", "install", "--no-compile", MCP_SERVER)
        (folder / "ready").touch()
    return folder / "bin/python"


def check_reader(read, publish, site):
    for text, gone in ((OLD, NEW), (NEW, OLD)):
        publish(text)
        printed = read()
        best, _, rest = printed.partition(site.url("/billing"))
        assert best.startswith(site.url("/backups"))
        assert text in best
        assert OTHER in rest
        assert gone not in printed


@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
@pytest.mark.parametrize("library", ["LangChain", "LlamaIndex"])
def test_a_library_reads_our_text_and_url_and_follows_an_edit(library, publish, site, capsys):
    def read():
        exec(recipe(library), {})
        return capsys.readouterr().out

    check_reader(read, publish, site)


def test_the_mcp_servers_reading_code_follows_an_edit(
    mcp_python, publish, site, qdrant, monkeypatch
):
    from sentence_transformers import SentenceTransformer

    settings = json.loads(recipe("Qdrant's MCP server"))["mcpServers"]["docs"]["env"]
    monkeypatch.setenv("FRESHDEX_EMBED__MODEL", settings["EMBEDDING_MODEL"])
    vector = SentenceTransformer(settings["EMBEDDING_MODEL"]).encode("How long are backups kept?")

    def read():
        script = Path(__file__).with_name("mcp_reader.py")
        environment = os.environ | settings | {"QDRANT_URL": qdrant.url}
        return run(mcp_python, script, input=json.dumps(vector.tolist()), env=environment)

    check_reader(read, publish, site)
