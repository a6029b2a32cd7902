"""What a watcher knows of one folder, and what a scan or a file event means for it.

An edit is read at once. A new file waits for a second scan, by which time a temporary one is gone.
While known files are vanishing or coming back, a checkout may be under way: deletions wait for it
to end, and new files wait with them, so that a move is recognised.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from freshdex.clean.formats import media_type_of
from freshdex.generators.inputs import Inputs
from freshdex.trees import folder
from freshdex.trees.snapshot import Snapshot, is_hidden
from freshdex_producers.trees import Tree

Stamps = dict[str, str | None]  # change stamps by path, as in `Snapshot.files`

_QUIET_SCANS = 2


class FolderState(NamedTuple):
    read: Stamps  # the files as they were last read
    seen: Stamps  # and as the last scan found them
    # Each file that went (False) or came back (True) since the folder was last settled. Doing so
    # again counts for nothing, so that a file that flickers cannot keep the folder unsettled.
    flips: frozenset[tuple[str, bool]] = frozenset()
    quiet_scans: int = 0

    @property
    def is_settled(self) -> bool:
        return not self.flips

    @property
    def is_waiting(self) -> bool:
        """Whether a change has been seen that needs another scan."""
        return not self.is_settled or len(self.seen) > len(self.read)


def advance(last: FolderState | None, files: Stamps) -> tuple[FolderState, bool]:
    """Return a folder's state after a scan that found `files`, and whether to read it now."""
    if last is None:
        return FolderState(files, files), True
    toggled = (files.keys() ^ last.seen.keys()) & last.read.keys()
    flips = last.flips | {(path, path in files) for path in toggled}
    quiet_scans = last.quiet_scans + 1 if flips == last.flips else 0
    if flips and quiet_scans < _QUIET_SCANS:
        read = {path: files.get(path, stamp) for path, stamp in last.read.items()}
        state = FolderState(read, files, flips, quiet_scans)
    else:
        read = {path: files[path] for path in files if path in last.read or path in last.seen}
        state = FolderState(read, files)
    is_unsure = any(stamp is None and path in files for path, stamp in read.items())
    return state, read != last.read or is_unsure or (state.is_settled and not last.is_settled)


class Surroundings(NamedTuple):
    """The files that a site is made from or would be, and the folders that they lie in."""

    inputs: frozenset[str] = frozenset()
    folders: frozenset[str] = frozenset()


def surroundings(tree: Tree, snapshot: Snapshot, inputs: Inputs) -> Surroundings:
    top = Path(os.path.realpath(str(tree.place)))
    if not snapshot.folders:  # the tree is one file, or is missing
        return Surroundings(frozenset([str(top)]), _existing([str(top.parent)]))
    for _ in range(snapshot.enclosure().prefix.count("/")):
        top = top.parent
    files = frozenset(os.path.normpath(f"{top}/{path}") for path in inputs.files)
    return Surroundings(files, _existing(map(os.path.dirname, files)))


def _existing(folders: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(os.path.isdir, set(folders)))


@dataclass(slots=True)
class WatchedFolder:
    tree: Tree
    snapshot: Snapshot  # of the last scan, with the edits that were read since
    state: FolderState
    around: Surroundings
    needs_scan: bool = False  # for an event that was no plain edit

    def folders(self) -> set[str]:
        """Return the folders whose events matter."""
        return {*self.snapshot.folders, *self.around.folders}

    def note_events(self, paths: Iterable[str]) -> Stamps:
        """Return the edits that can be read with no scan, and set `needs_scan` for all else."""
        edits: Stamps = {}
        for path in paths:
            parent, name = os.path.split(path)
            inner = self.snapshot.folders.get(parent)
            if path in self.around.inputs or path in self.snapshot.folders or name == ".gitignore":
                self.needs_scan = True
            elif inner is None or is_hidden(name):
                continue
            elif inner + name not in self.state.read:  # an editor's temporary file is gone by now
                is_document = bool(media_type_of(name)) and os.path.lexists(path)
                self.needs_scan |= is_document or os.path.isdir(path)  # noqa: PTH112  Path raises
            elif (stamp := folder.stamp_at_rest(path)) is None:
                self.needs_scan = True
            elif stamp != self.state.read[inner + name]:
                edits[inner + name] = stamp
        self.needs_scan |= bool(edits) and not self.state.is_settled
        return {} if self.needs_scan else edits

    def note_read(self, edits: Mapping[str, str | None]) -> None:
        self.state.read.update(edits)
        self.state.seen.update(edits)
