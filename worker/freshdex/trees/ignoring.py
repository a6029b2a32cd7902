"""Decides which entries of a folder are ignored: by asking git, or else by `.gitignore` files.

Git alone knows what is committed, the user's own ignore file, and whether case matters. The
patterns serve where there is no repository, or no git.
"""

import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from freshdex.errors import PageError
from freshdex.reasons import Reason
from freshdex.trees import gitignore
from freshdex.trees.programs import Program

_SECONDS = 300
_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_")
# A repository's own config may name programs: a monitor, hooks, and ssh for a missing object.
_RUN_NOTHING = ("-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null")
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
_NO_REPOSITORY = re.compile(rb"fatal: (not a git repository|invalid gitfile|no path in gitfile)")
# Git warns of these and goes on, which would lose a folder's files or let ignored ones through.
_UNREAD = re.compile(
    r"^warning: (?:could not open directory '(.*?)\.?'"
    r"|unable to access '(?:(?!/)(.*)\.gitignore|.*/info/exclude)'): .*",
    re.MULTILINE,
)
_GLOB_SIGN = re.compile(r"[*?[\\]")


@dataclass(frozen=True, slots=True)
class _ByPatterns:
    folder: Path
    rules: gitignore.Rules

    def keeps(self, name: str, *, is_folder: bool) -> bool:
        return not gitignore.ignores(self.rules, (*self.folder.parts, name), is_folder=is_folder)

    def inside(self, name: str) -> "Filter":
        inner = self.folder / name
        return _ask_git(inner, inner, inner) or _by_patterns(inner, self.rules)


@dataclass(frozen=True, slots=True)
class _ByGit:
    folder: Path
    path: str  # of the folder from the repository's top, with its closing slash
    entries: frozenset[str]  # files and nested repositories
    parents: frozenset[str]  # the folders that hold them
    unread: dict[str, str]  # git's warning, by folder
    ignores_case: bool

    def keeps(self, name: str, *, is_folder: bool) -> bool:
        key = self._key(name)
        return key in self.entries or (is_folder and key in self.parents)

    def inside(self, name: str) -> "Filter":
        inner, path = self.folder / name, f"{self.path}{name}/"
        if warning := self.unread.get(path):
            raise PageError(Reason.FILE_UNREADABLE, f"git says: {warning}")
        if nested := _ask_git(inner, inner, inner):
            return nested
        if self._key(name) in self.entries:  # a submodule that was copied without its history
            return _by_patterns(inner, gitignore.inherited(inner))
        return replace(self, folder=inner, path=path)

    def _key(self, name: str) -> str:
        return _folded(self.path + name, ignores_case=self.ignores_case)


Filter = _ByPatterns | _ByGit


def filter_of(folder: Path, named: Path) -> Filter:
    """Return what decides a folder's entries. `named`, at or below it, is not ignored whole."""
    top = gitignore.repository_top(folder)
    by_git = _ask_git(top, folder, named) if top else None
    return by_git or _by_patterns(folder, gitignore.inherited(folder))


def _by_patterns(folder: Path, above: gitignore.Rules) -> _ByPatterns:
    return _ByPatterns(folder, gitignore.with_rules_of(above, folder))


def _ask_git(top: Path, folder: Path, named: Path) -> _ByGit | None:
    """Have git list a folder of the repository at `top`. None if git has no say in it."""
    if not (os.path.lexists(top / ".git") and shutil.which("git")):
        return None
    git, path = _git_in(top), _path_in(top, folder)
    within = ["--", f":(literal,icase){path}"] if path else []
    # A pattern on the command line outranks every file's.
    escaped = _GLOB_SIGN.sub(r"\\\g<0>", _path_in(top, named))
    kept = [f"--exclude=!/{each}/" for each in _parents(escaped)]
    done = git.run("ls-files", "-z", "--cached", "--others", "--exclude-standard", *kept, *within)
    if done.returncode and _NO_REPOSITORY.search(done.stderr):
        return None
    warnings = os.fsdecode(done.stderr)
    if done.returncode:
        raise git.failure(warnings)
    unread = {found[1] or found[2] or "": found[0] for found in _UNREAD.finditer(warnings)}
    if above := [warning for place, warning in unread.items() if path.startswith(place)]:
        raise git.failure(above[0])
    if path and not done.stdout and not git.run("check-ignore", "--", f"./{path[:-1]}").returncode:
        return None  # a pattern such as `*` covers the named folder, and all in it
    ignores_case = git.run("config", "--type=bool", "core.ignoreCase").stdout.strip() == b"true"
    listed = _folded(os.fsdecode(done.stdout), ignores_case=ignores_case).split("\0")[:-1]
    entries = frozenset(entry.removesuffix("/") for entry in listed)
    holders = {entry[: entry.rfind("/") + 1] for entry in entries}
    holders.update(_folded(place, ignores_case=ignores_case) for place in unread)
    parents = frozenset(parent for holder in holders for parent in _parents(holder))
    return _ByGit(folder, path, entries, parents, unread, ignores_case)


def _git_in(top: Path) -> Program:
    """Return git for a working copy, whoever owns it.

    Git refuses to discover another user's repository, as in a container's volume, because its
    config could run programs. This one is named outright, and its config can run none.
    """
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    command = ["git", "-C", str(top), f"--git-dir={top}/.git", "--work-tree=.", *_RUN_NOTHING]
    return Program(command, inherited | _ENVIRONMENT, _SECONDS, Reason.GIT_FAILED)


def _path_in(top: Path, folder: Path) -> str:
    return "".join(f"{name}/" for name in folder.relative_to(top).parts)


def _parents(path: str) -> Iterator[str]:
    """Yield `a` and `a/b` for `a/b/`."""
    return (path[:end] for end, sign in enumerate(path) if sign == "/")


def _folded(path: str, *, ignores_case: bool) -> str:
    """Return one form for the spellings of a path, since git's index and a disk may differ."""
    composed = unicodedata.normalize("NFC", path)
    return composed.casefold() if ignores_case else composed
