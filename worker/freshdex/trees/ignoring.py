"""The `.gitignore` files that bear on a folder: its own, and those above it in its repository."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore import GitIgnorePatternError
from w3lib.encoding import html_to_unicode


class _File(NamedTuple):
    folder: str  # with a slash at its end
    patterns: GitIgnoreSpec


Rules = tuple[_File, ...]  # the nearest first


def inherited(folder: Path) -> Rules:
    """A folder that is named is wanted, so rules that would leave it out whole do not count."""
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if top is None:
        return ()
    rules = _read(top, top / ".git" / "info" / "exclude")
    for name in folder.relative_to(top).parts:
        rules, top = with_own(rules, top), top / name
        if ignores(rules, f"{top}/"):
            rules = ()
    return rules


def with_own(rules: Rules, folder: Path) -> Rules:
    return _read(folder, folder / ".gitignore") + rules


def ignores(rules: Rules, path: str) -> bool:
    """`path` is absolute, and a folder's ends with a slash."""
    for folder, patterns in rules:
        if (ignored := patterns.check_file(path.removeprefix(folder)).include) is not None:
            return ignored
    return False


def _read(folder: Path, file: Path) -> Rules:
    """One that cannot be read raises OSError, rather than let through what it would keep out."""
    if file.is_symlink() or not file.is_file():
        return ()
    lines = html_to_unicode("charset=utf-8", file.read_bytes())[1].splitlines()
    patterns = GitIgnoreSpec.from_lines(filter(_is_pattern, lines))
    return (_File(os.path.join(folder, ""), patterns),)  # noqa: PTH118


def _is_pattern(line: str) -> bool:
    """Git passes over a line that is none."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (GitIgnorePatternError, re.error):
        return False
    return True
