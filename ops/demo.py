"""What `make run` does: the real `freshdex` command, on an example site or on a page of yours."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from freshdex.printable import printable
from freshdex_producers.urls import InvalidUrl, normalize

EXAMPLE_SITE = Path(__file__).with_name("example_site")
SITEMAP_ORIGIN = "http://127.0.0.1:8000"
QUESTION = "How long can I keep a tool that I borrowed?"
EDITED_PAGE, OLD_TEXT, NEW_TEXT = "borrowing.html", "seven days", "fourteen days"


def tour() -> None:
    # The tour keeps to a scratch folder, whatever installation the user's settings point at.
    for name in [name for name in os.environ if name.startswith("FRESHDEX_")]:
        del os.environ[name]
    with TemporaryDirectory() as scratch, chdir(scratch), example_site(Path("site")) as sitemap:
        step("Ingest a small site. The first run also downloads and prepares the model.")
        ingest("--sitemap", sitemap)

        step("Ask a question.")
        before = search(QUESTION)

        step(f'Change "{OLD_TEXT}" to "{NEW_TEXT}" in {EDITED_PAGE}, and sync again.')
        replace_in(Path("site", EDITED_PAGE), OLD_TEXT, NEW_TEXT)
        embedded = ingest("--sitemap", sitemap)["chunks"]["embedded"]

        step("Ask again.")
        after = search(QUESTION)

        step("The first answer has left the collection, but its id can still be cited.")
        cited = json.loads(freshdex("cite", before["id"], "--json"))
        show(f"current: {json.dumps(cited['current'])}", cited["text"])

    if embedded != 1 or NEW_TEXT not in after["text"] or OLD_TEXT not in cited["text"]:
        sys.exit("\nThe edit should have replaced exactly one chunk, and did not. That is a bug.")
    step("Only the edited chunk was embedded again. Now try: make run URL=https://...")


def own_page(url: str) -> None:
    step("Ingest your page. The first run also downloads and prepares the model.")
    ingest(url)
    page = json.loads(freshdex("explain", url, "--json"))
    if page["state"] != "indexed":
        sys.exit(f"\nThe page was not indexed ({page['reason']}). `freshdex explain` says more.")

    step("Search for its opening words.")
    opening = freshdex("explain", url, "--text").partition("\n")[0]
    search(" ".join(re.findall(r"\w+", printable(opening))[:12]) or url)
    step('The page is stored. Ask your own question: .venv/bin/freshdex search "..."')


def ingest(*arguments: str) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(freshdex("ingest", *arguments, "--json"))
    for unit in ("pages", "chunks"):
        counts = ", ".join(f"{count} {what}" for what, count in report[unit].items())
        print(f"  {unit}: {counts}")
    return report


def search(question: str) -> dict[str, Any]:
    hit: dict[str, Any] = json.loads(freshdex("search", question, "-k", "1", "--json"))["hits"][0]
    about = hit["metadata"]
    place = hit["url"] + (f"#{about['anchor']}" if about.get("anchor") else "")
    show(f"{' > '.join(about['heading_path'])} ({place})", hit["text"])
    return hit


def freshdex(*arguments: str) -> str:
    """Run a command, with its progress and errors on our terminal, and return its output."""
    print(f"$ freshdex {printable(shlex.join(arguments))}", flush=True)
    program = Path(sys.executable).with_name("freshdex")
    done = subprocess.run([program, *arguments], stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        print(printable(done.stdout), end="")
        sys.exit(done.returncode)
    return done.stdout


def step(text: str) -> None:
    print(f"\n{text}", flush=True)


def show(heading: str, text: str) -> None:
    lines = [heading, *(textwrap.fill(line, 90) for line in text.splitlines() if line)]
    print(textwrap.indent(printable("\n".join(lines)), "  "))


def replace_in(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


@contextmanager
def example_site(folder: Path) -> Iterator[str]:
    """Serve a copy of the example site on a free loopback port, and yield its sitemap's URL."""
    shutil.copytree(EXAMPLE_SITE, folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        origin = f"http://127.0.0.1:{server.server_port}"
        replace_in(folder / "sitemap.xml", SITEMAP_ORIGIN, origin)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{origin}/sitemap.xml"
        finally:
            server.shutdown()


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            tour()
        case [written]:
            try:
                own_page(normalize(written))
            except InvalidUrl as error:
                sys.exit(str(error))
        case _:
            sys.exit("usage: demo.py [URL]")
