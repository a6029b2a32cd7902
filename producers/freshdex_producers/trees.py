"""Trees: the folders, repositories and remotes of a source."""

from dataclasses import dataclass
from urllib.parse import urlencode

from freshdex_producers.remotes import Remote
from freshdex_producers.repositories import Repository
from freshdex_producers.sources import Source
from freshdex_producers.urls import file_url

Place = str | Repository | Remote  # the first is a folder's absolute path, or a single file's
KEYS = {"folders": str, "git": Repository, "remotes": Remote}  # where a source lists each kind


@dataclass(frozen=True, slots=True)
class Tree:
    source: Source
    place: Place

    @property
    def path(self) -> str | None:
        """The tree's path on disk, or None if it is elsewhere."""
        place = self.place
        if isinstance(place, Repository) and place.is_local:
            return place.url
        return place if isinstance(place, str) else None

    @property
    def location(self) -> str:
        place = self.place
        if isinstance(place, str):
            return file_url(place)
        if isinstance(place, Remote):
            return place.url
        address = file_url(place.url) if place.is_local else place.url
        return f"git+{address}/{place.path}".rstrip("/")

    @property
    def url(self) -> str:
        """The tree's key in the catalog. It has a fragment, unlike a page's URL, and no git ref."""
        return f"{self.location}#{urlencode({'source': self.source.name})}"

    @property
    def rank(self) -> tuple[int, str]:
        """The tree's priority: of two trees with a file for one URL, the higher one supplies it."""
        return len(self.location), self.url


def location_of(tree_url: str) -> str:
    """Return the `location` of the tree that has this `url`."""
    return tree_url.partition("#")[0]


def trees_of(source: Source) -> list[Tree]:
    places: list[Place] = [*source.folders, *source.git, *source.remotes]
    return [Tree(source, place) for place in places]
