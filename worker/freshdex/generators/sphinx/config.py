"""A Sphinx project's settings: the plain values of conf.py, and what Read the Docs is told."""

import ast
import re
import warnings
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from freshdex.clean.text.sphinx_rules import HTML_TAGS, tags_hold
from freshdex.clean.unread import has_unread
from freshdex.generators.data import dig, mapping, sequence, string
from freshdex.generators.project import Project, folder_of, join
from freshdex.generators.site import MARKDOWN, ConfigError
from freshdex.generators.sphinx.literals import UNKNOWN, Namespace, text_of

RST = "text/x-rst"
_HOSTING = (".readthedocs.yaml", ".readthedocs.yml")
_OF_SPHINX = re.compile(
    r"^\s*(?:html_theme|master_doc|root_doc|source_suffix)\b|\bsphinx\.ext", re.M
)
_FOR_MARKDOWN = {"myst_parser", "myst_nb", "recommonmark", "m2r", "m2r2", "sphinx_mdinclude"}
_FOR_NOTEBOOKS = {"myst_nb", "nbsphinx"}
_GLOB_PIECE = re.compile(r"\*+|\[!?+\]?+[^\]]{0,100}+\]|.", re.S)
_NOT_PYTHON = (SyntaxError, ValueError, RecursionError, MemoryError)


class Config:
    def __init__(self, project: Project, path: str) -> None:
        self.folder = folder_of(path)  # of the documents
        self.has_folder_addresses = _builds_dirhtml(project, self.folder)
        builder = {"dirhtml", "builder_dirhtml"} if self.has_folder_addresses else set()
        self._names = Namespace(HTML_TAGS | builder)
        try:
            self._names.read(_parsed(project.config_text(path), "exec").body)
        except _NOT_PYTHON as error:
            cause = str(error).replace("<unknown>, ", "") or "it is nested too deeply"
            raise ConfigError(f"{project.shown(path)} does not parse: {cause}.") from None
        self.root_doc = self.text("root_doc") or self.text("master_doc") or "index"
        self.media_types = self._media_types(project)

    def value(self, name: str) -> Any:
        return self._names.values.get(name)

    def text(self, name: str) -> str:
        """Return a setting that is a known string, or else nothing."""
        value = self.value(name)
        return value if isinstance(value, str) and not has_unread(value) else ""

    def shown(self, name: str) -> str:
        """Return a setting as a page shows it, which is an unread mark if it is computed."""
        return text_of(self.value(name) or "", f"the setting {name}")

    def strings(self, name: str) -> list[str]:
        return [each for each in sequence(self.value(name)) if isinstance(each, str)]

    def is_computed(self, name: str) -> bool:
        """Say whether a list has items that only a run could tell."""
        return not all(isinstance(v, str) and not has_unread(v) for v in sequence(self.value(name)))

    def shows(self, directive: str, condition: str) -> bool | None:
        """Say whether the site shows an `only`, an `ifconfig` or a `todo`, or None if unknown."""
        if directive == "only":
            return tags_hold(condition, self._names.tags)
        if directive == "todo":
            wanted = self.value("todo_include_todos")
            return None if wanted is UNKNOWN else bool(wanted)
        with suppress(*_NOT_PYTHON):
            return self._names.holds(_parsed(" ".join(condition.split()), "eval").body)
        return None

    def _media_types(self, project: Project) -> dict[str, str | None]:
        """Map each suffix of a document to its media type, or to None for a notebook."""
        stated = self.value("source_suffix")
        parsers = mapping(stated) or dict.fromkeys(self.strings("source_suffix") or [".rst"])
        extensions = set(self.strings("extensions"))
        has_markdown_root = project.exists(join(self.folder, f"{self.root_doc}.md"))
        if extensions & _FOR_MARKDOWN or has_markdown_root or self.is_computed("extensions"):
            parsers.setdefault(".md")
        types: dict[str, str | None] = {}
        for suffix, parser in parsers.items():
            is_markdown = re.search("md$|markdown|myst", string(parser if parser else suffix))
            types[suffix] = MARKDOWN if is_markdown else RST
        if ".ipynb" in types or extensions & _FOR_NOTEBOOKS:
            types[".ipynb"] = None
        return types


def find_config(project: Project) -> Config | None:
    """Return the settings that a project's marker leads to, or None if they are not Sphinx's."""
    path = project.config
    if path.endswith(_HOSTING):
        named = string(dig(_hosting(project, path), "sphinx", "configuration"))
        if not (named and project.exists(path := project.path(named))):
            return None
        project.config = path
    has_index = any(project.exists(f"{folder_of(path)}index.{end}") for end in ("rst", "md"))
    text = project.text(path) or ""
    has_name = re.search(r"^(?:project|extensions)\b", text, re.M)
    is_ours = _OF_SPHINX.search(text) or project.exists(f"{folder_of(path)}index.rst")
    return Config(project, path) if is_ours or (has_index and has_name) else None


def _parsed(source: str, mode: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # of its odd escapes
        return ast.parse(source, mode=mode)


def _hosting(project: Project, path: str) -> Any:
    with suppress(ConfigError):  # a fault of the host's config is none of the site's
        return project.data(path)
    return None


def _builds_dirhtml(project: Project, folder: str) -> bool:
    while True:
        for path in (folder + name for name in _HOSTING):
            if project.exists(path, hidden=True):
                hosting = _hosting(project, path)
                steps = [
                    dig(hosting, "sphinx", "builder"),
                    *sequence(dig(hosting, "build", "commands")),
                    *sequence(dig(hosting, "build", "jobs", "build", "html")),
                ]
                return any(re.search(r"\b(?:dirhtml|htmldir)\b", string(step)) for step in steps)
        if not folder:
            return False
        folder = folder_of(folder[:-1])


def matches(glob: str, path: str, *, or_folder: bool = False) -> bool:
    """Say whether a path, or else a folder above it, fits a glob whose `**` spans folders."""
    ends = {0}
    for piece in _GLOB_PIECE.findall(glob):
        if piece.startswith("*"):
            for at in range(min(ends), len(path)):
                if at in ends and (piece != "*" or path[at] != "/"):
                    ends.add(at + 1)
        else:
            signs = ((at, path[at : at + 1]) for at in ends)
            ends = {at + 1 for at, s in signs if s == piece or (s != "/" and fnmatchcase(s, piece))}
        if not ends:
            return False
    return len(path) in ends or (or_folder and any(path[at] == "/" for at in ends))
