"""Running the examples of `/docs`. As a program, it rewrites their answers."""

import json
import os
import subprocess
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from freshdex.operations.search import asking
from tests.evaluate.support import ChatStandIn, claims
from tests.support.product import Freshdex
from tests.support.site import Site
from tests.web.support import TOKEN, serving, view

FILE = Path(str(files("freshdex.web") / "examples.json"))
EXAMPLES = json.loads(FILE.read_text("utf-8"))
FACT = "Backups are kept for thirty days."
SETTINGS = """
[[sources]]
name = "docs"
urls = "{page}"
labels = {{ version = "2" }}

[[sources]]
name = "api-sandbox"
push = true
allow = "https://example.com/pushed/"
"""


def run_as_printed(http, **variables):
    """The answer to each request that the page offers, copied into a shell in the page's order."""
    page, variables = view(http, "/docs"), {"PATH": os.environ["PATH"], **variables}
    login = "".join(line for line in page.xpath("//*[@class='setup']/text()") if "TOKEN=" in line)
    for request in page.find_class("request"):
        command = f"{login}\n{request.text} --fail-with-body --silent"
        done = subprocess.run(["sh", "-c", command], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, f"{request.text}\n{done.stdout}"
        yield request.xpath("ancestor::section/@id")[0], done.stdout


def answers(freshdex):
    """Of every example, on an installation that has all that they need."""
    with Site({"/docs/backups.md": f"# Backups\n\n{FACT}"}) as site:
        freshdex.configure(SETTINGS.format(page=site.url("/docs/backups.md")))
        freshdex.ingest()
        with ChatStandIn() as chat, serving(freshdex, API_TOKEN=TOKEN, **chat.settings) as http:
            chat.roles[asking.INSTRUCTIONS] = lambda _: claims((1, FACT, "They last thirty days."))
            http.auth = ("", TOKEN)
            for name, answer in run_as_printed(http, TOKEN=TOKEN):
                answer = answer.replace(site.origin, "https://example.com")
                yield name, answer if name == "metrics" else json.loads(answer)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        found = dict(answers(Freshdex(folder)))
    indexed = (line for line in found["metrics"].splitlines() if 'state="indexed"' in line)
    found["metrics"] = next(indexed)
    written = {name: EXAMPLES[name] | {"answer": answer} for name, answer in found.items()}
    FILE.write_text(json.dumps(EXAMPLES | written, indent=2) + "\n", "utf-8")
