"""Build a project with a generator that runs on Node."""

import os
import subprocess

from lxml import html

from tests.support.programs import NODE_MODULES, program

_QUIET = {"CI": "1", "NO_UPDATE_NOTIFIER": "1", "DOCUSAURUS_NO_PERSISTENT_CACHE": "1"}


def build(project, name, *arguments):
    """Link each package singly, so that the caches in `node_modules` are the project's own."""
    command = program(name)
    (project / "node_modules").mkdir(exist_ok=True)
    for package in NODE_MODULES.glob("[!.]*"):
        (project / "node_modules" / package.name).symlink_to(package)
    environment = os.environ | _QUIET | {"XDG_CONFIG_HOME": str(project / ".config")}
    subprocess.run([command, "build", *arguments], cwd=project, env=environment, check=True)


def sitemap(file):
    return {part.partition("<")[0] for part in file.read_text().split("<loc>")[1:]}


def keep_only(built, content):
    """Cut each built page down to its title and the last element that an XPath finds."""
    for file in built.rglob("*.html"):
        page = html.fromstring(file.read_text())
        if found := page.xpath(content):
            file.write_bytes(b"".join(map(html.tostring, (page.find(".//title"), found[-1]))))
