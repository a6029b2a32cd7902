"""Marks for text that a reader saw and could not read.

On its way to the writer a mark is one word of ASCII letters, which no parser, escape or change of
case harms. It opens with a key drawn at random, so a page's own text cannot hold one.
"""

import os
import re
from functools import lru_cache

from freshdex.clean.marks import unmarked

_TO_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_TO_DIGITS = str.maketrans("ghijklmnop", "0123456789")
_LONGEST_PHRASE = 80

KEY_VARIABLE = "UNREAD_MARK_KEY"  # by which a reader's process gets the key of its parent
KEY = os.environ.get(KEY_VARIABLE) or "q" + os.urandom(6).hex().translate(_TO_LETTERS)

_STORED_KEY = "qunreadmarkzq"  # as long as `KEY`, so that the columns of a table stay in line

# A run of like marks. The closing "q" is a letter with which no accent composes.
_RUN = re.compile(rf"{KEY}((?:[a-p]{{2}})*+)q?(?:\s*+{KEY}\1q)*+", re.I | re.A)
_SHOWN = re.compile(r"\[unread: [^\]]*\]")
_UNSAFE = re.compile(r"[^\w ,.:/'()#+-]+")


@lru_cache(maxsize=256)
def unread(what: str) -> str:
    """Return the mark to put in the place of unread text. `what` is a short noun phrase."""
    phrase = " ".join(_UNSAFE.sub(" ", what)[:_LONGEST_PHRASE].split())
    return f"{KEY}{phrase.encode().hex().translate(_TO_LETTERS)}q"


def has_unread(text: str) -> bool:
    return bool(_RUN.search(text))


def without_unread(text: str) -> str:
    return _RUN.sub("", text)


def with_marks_stored(text: str) -> str:
    """Give the marks a fixed key, so that the text is the same in every process."""
    return text.replace(KEY, _STORED_KEY)


def with_marks_restored(text: str) -> str:
    return text.replace(_STORED_KEY, KEY)


def show_unread(text: str) -> tuple[str, list[tuple[str, int]]]:
    """Return the text with `[unread: what]` for each run of marks, and each `what` and offset.

    The offsets do not count the marks of links.
    """
    if len(pieces := _RUN.split(text)) == 1:
        return text, []
    found = []
    length = 0
    for at in range(1, len(pieces), 2):
        what = bytes.fromhex(pieces[at].lower().translate(_TO_DIGITS)).decode(errors="ignore")
        pieces[at] = f"[unread: {what}]"
        length += len(unmarked(pieces[at - 1]))
        found.append((what, length))
        length += len(pieces[at])
    return "".join(pieces), found


def is_all_unread(shown: str) -> bool:
    """Say whether a text has no letter or digit outside its `[unread: what]` marks."""
    return not any(map(str.isalnum, _SHOWN.sub("", shown)))
