"""Applies the `.gitignore` files of a folder, and of the folders above it in its repository.

A pattern matches one file or folder, never what lies below it. pathspec does not keep to that:
`!build/` in one file would let through what another ignores within `build`.
"""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

_ESCAPE = re.compile(r"\\(.)")
_SPACES_AT_END = re.compile(r"(?<!\\) +$")


class Rule(NamedTuple):
    depth: int  # of the folder that the pattern is relative to
    globs: Sequence[str]  # one for each name in a path
    folders_only: bool
    ignores: bool


Rules = tuple[Rule, ...]  # highest precedence first


def repository_top(folder: Path) -> Path | None:
    return next(
        (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None
    )


def inherited(folder: Path) -> Rules:
    """Return the rules from above a folder, except those that would ignore the folder itself."""
    if (top := repository_top(folder)) is None:
        return ()
    rules = _read(top, top / ".git" / "info" / "exclude")
    for name in folder.relative_to(top).parts:
        rules, top = with_rules_of(rules, top), top / name
        rules = tuple(rule for rule in rules if not ignores((rule,), top.parts, is_folder=True))
    return rules


def with_rules_of(rules: Rules, folder: Path) -> Rules:
    return _read(folder, folder / ".gitignore") + rules


def ignores(rules: Rules, names: Sequence[str], *, is_folder: bool) -> bool:
    """Whether the rules ignore the absolute path whose parts are `names`."""
    for rule in rules:
        if (is_folder or not rule.folders_only) and _matches(rule.globs, names[rule.depth :]):
            return rule.ignores
    return False


def _matches(globs: Sequence[str], names: Sequence[str]) -> bool:
    if not fnmatchcase(names[-1], globs[-1]):  # a shortcut that rules out most paths
        return False
    used = {0}  # how many names the globs so far may have taken
    for glob in globs:
        if glob == "**":
            used = set(range(min(used, default=len(names) + 1), len(names) + 1))
        else:
            used = {n + 1 for n in used if n < len(names) and fnmatchcase(names[n], glob)}
    return len(names) in used


def _read(folder: Path, file: Path) -> Rules:
    """Parse an ignore file. An unreadable one raises OSError, so nothing ignored gets through."""
    if file.is_symlink() or not file.is_file():
        return ()
    utf8 = html_to_unicode("charset=utf-8", file.read_bytes())[1].encode()
    text = os.fsdecode(utf8)  # decoded as file names are
    lines = (_SPACES_AT_END.sub("", line) for line in reversed(text.splitlines()))
    return tuple(_rule(len(folder.parts), line) for line in lines if line and line[0] != "#")


def _rule(depth: int, line: str) -> Rule:
    pattern = line.removeprefix("!").removesuffix("/").replace("[^", "[!")
    pattern = _ESCAPE.sub(lambda sign: f"[{sign[1]}]" if sign[1] in "*?[" else sign[1], pattern)
    globs = pattern.removeprefix("/").split("/") if "/" in pattern else ["**", pattern]
    if globs[-1] == "**":  # all that is within, but not the folder itself
        globs.append("*")
    return Rule(depth, globs, line.endswith("/"), not line.startswith("!"))
