"""Running the examples of `/docs`. As a program, it rewrites their answers."""

import json
import os
import subprocess
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from freshdex.operations.search import asking
from tests.evaluate.support import ChatStandIn, claims
from tests.support.clock import work_off
from tests.support.product import Freshdex
from tests.web.support import TOKEN, serving, view

FILE = Path(str(files("freshdex.web") / "examples.json"))
EXAMPLES = json.loads(FILE.read_text("utf-8"))
SETTINGS = """
[[sources]]
name = "docs"
push = true
allow = "https://example.com/docs/"
labels = { version = "2" }
"""


def answers(freshdex):
    """Of each request as it is copied from the page into a shell, in the file's order."""
    freshdex.configure(SETTINGS)
    freshdex.ingest()
    with (
        ChatStandIn() as chat,
        serving(freshdex, API_TOKEN=TOKEN, **chat.settings) as http,
        freshdex.runtime() as runtime,
    ):
        claim = 1, "Backups are kept for thirty days.", "They are kept for thirty days."
        chat.roles[asking.INSTRUCTIONS] = lambda _: claims(claim)
        http.auth = ("", TOKEN)
        page = view(http, "/docs")
        variables = {"PATH": os.environ["PATH"], "TOKEN": TOKEN}
        for name, example in EXAMPLES.items():
            (request,) = page.xpath(f"//*[@id='{name}']//*[@class='request']/text()")
            if name == "cite":  # the id depends on the model
                request = request.replace(example["path"].rpartition("/")[2], *freshdex.ids())
            answer = subprocess.check_output(["sh", "-c", request], env=variables, text=True)
            yield name, answer if name == "metrics" else json.loads(answer)
            if name == "put":
                work_off(runtime)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        found = dict(answers(Freshdex(folder)))
    indexed = (line for line in found["metrics"].splitlines() if 'state="indexed"' in line)
    found["metrics"] = next(indexed)
    EXAMPLES["cite"]["path"] = f"/v1/chunks/{found['cite']['id']}"
    written = {name: example | {"answer": found[name]} for name, example in EXAMPLES.items()}
    FILE.write_text(json.dumps(written, indent=2) + "\n", "utf-8")
