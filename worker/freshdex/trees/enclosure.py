"""The repository around a tree, where a site's config and included files may lie."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from freshdex.errors import PageError
from freshdex.reasons import Reason
from freshdex.trees.snapshot import Reader, is_hidden


@dataclass(slots=True)
class Listing:
    """What lies directly in one folder and is not ignored, by name."""

    files: dict[str, str | None] = field(default_factory=dict)  # with their change stamps
    folders: set[str] = field(default_factory=set)
    links: list[str] = field(default_factory=list)


class Enclosure:
    """The files around a tree that are neither ignored nor links, by their path from its top.

    A folder is listed when it is first needed, and raises `PageError` if it cannot be. Unless
    `is_repository`, the top is merely a few folders above the tree: far enough to look for a
    config, but no proof that what lies there belongs to the tree's project.
    """

    def __init__(
        self,
        prefix: str,
        list_folder: Callable[[str], Listing],
        read: Reader,
        *,
        is_repository: bool,
    ) -> None:
        self.prefix = prefix  # the tree's place in it: "", or a folder with its closing slash
        self.is_repository = is_repository
        self._list_folder = list_folder  # called for a folder only after its parent
        self._read = read
        self._listings: dict[str, Listing] = {}

    @classmethod
    def of_stamps(cls, prefix: str, stamps: Mapping[str, str | None], read: Reader) -> Self:
        """Return the enclosure of a tree whose every file is known already."""
        listings: dict[str, Listing] = defaultdict(Listing)
        for path, stamp in stamps.items():
            *parents, name = path.split("/")
            folder = ""
            for parent in parents:
                listings[folder].folders.add(parent)
                folder += f"{parent}/"
            listings[folder].files[name] = stamp
        return cls(prefix, listings.__getitem__, read, is_repository=True)

    def find(self, paths: Iterable[str], *, hidden: bool = False) -> dict[str, str | None]:
        """Return the change stamps of those paths that are files; of hidden ones if `hidden`."""
        found = {}
        for path in paths:
            *parents, name = names = path.split("/")
            if hidden or not any(map(is_hidden, names)):
                files = self._listing(parents).files
                if name in files:
                    found[path] = files[name]
        return found

    def files(self, folder: str) -> dict[str, str | None]:
        """Return the change stamps of the files in and below a folder, but for hidden ones."""
        found = {}
        waiting = [[name for name in folder.split("/") if name]]
        while waiting:
            if any(map(is_hidden, parents := waiting.pop())):
                continue
            listing = self._listing(parents)
            for name, stamp in listing.files.items():
                if not is_hidden(name):
                    found["/".join([*parents, name])] = stamp
            waiting += [[*parents, name] for name in listing.folders]
        return found

    def read(
        self, paths: Sequence[str], limit: int, *, hidden: bool = False
    ) -> Iterator[bytes | PageError]:
        """Yield each file's bytes or its error. A path that `find` leaves out is an error."""
        found = self.find(paths, hidden=hidden)
        bodies = self._read([path for path in paths if path in found], limit)
        refused = PageError(Reason.NOT_FOUND, "It is missing, hidden, ignored or a link.")
        for path in paths:
            yield next(bodies) if path in found else refused

    def _listing(self, parents: Sequence[str]) -> Listing:
        folder = ""
        for name in parents:
            if name not in self._listed(folder).folders:
                return Listing()
            folder += f"{name}/"
        return self._listed(folder)

    def _listed(self, folder: str) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = self._list_folder(folder)
        return self._listings[folder]
