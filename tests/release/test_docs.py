"""The manual against the product: its commands run, its settings load, its links lead somewhere."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from freshdex.settings.loading import load_settings, unknown_variables
from ops import reference
from tests.support.services import free_port

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(reference.DOCS.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_what_the_code_says():
    for path, text in reference.pages().items():
        assert path.read_text("utf-8") == text, "run `python -m ops.reference`"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text("utf-8")))
    assert listed == {page.name for page in PAGES[1:]}


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))
    prose = re.sub(r"`[^`\n]*`", "", prose)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_commands_and_their_options_exist(page):
    known = {
        name: {flag for param in command.params for flag in (*param.opts, *param.secondary_opts)}
        for name, command in reference.commands()
    }
    known["sources"] = known["sources list"]
    text = page.read_text("utf-8").replace("\\\n", " ")
    for line in re.findall(r"(?m)(?:^ *|`|\$\()freshdex ([a-z][^`|#\n)]*)", text):
        words = shlex.split(line)
        name = " ".join(words[:2]) if " ".join(words[:2]) in known else words[0]
        flags = {word.strip("[]") for word in words if re.match(r"\[?--?[a-z]", word)}
        assert flags <= known[name] | {"--help"}, line


@each_page
def test_settings_load(page, tmp_path, monkeypatch):
    for block in blocks(page, "toml"):
        (tmp_path / "freshdex.toml").write_text(block, "utf-8")
        load_settings(tmp_path / "freshdex.toml")
    for name in re.findall(r"FRESHDEX_[A-Z_]*[A-Z]\b", page.read_text("utf-8")):
        monkeypatch.setenv(name, "")
    assert list(unknown_variables()) == []


def test_the_example_settings_load():
    assert len(load_settings(ROOT / "config" / "freshdex.toml").sources) == 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("tutorial", ["1 embedded", "no longer says it", "costs 9 euros", "Faults found: none"]),
        ("sources", ["Resumed library"]),
        ("upkeep", ["1 removed", "Standby: ", "Faults found: none"]),
    ],
)
def test_a_guide_works_as_written(tmp_path, name, shown):
    steps = blocks(reference.DOCS / f"{name}.md", "sh")
    if name != "tutorial":
        steps.insert(0, blocks(reference.DOCS / "tutorial.md", "sh")[0])
    (tmp_path / ".venv").symlink_to(sys.prefix)
    site = shutil.copytree(ROOT / "ops" / "example_site", tmp_path / "ops" / "example_site")
    script, sitemap = "\n".join(steps), site / "sitemap.xml"
    ports = {port: str(free_port()) for port in ("8000", "8080", "6390")}
    sitemap.write_text(sitemap.read_text().replace("8000", ports["8000"]))
    script = re.sub("|".join(ports), lambda port: ports[port[0]], script)

    with (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        status = shell.wait(600)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output").read_text()
    assert status == 0, printed
    for words in shown:
        assert words in printed
