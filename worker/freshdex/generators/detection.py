"""Find the generator that publishes a tree, by a config in it, above it or just below it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from freshdex import log
from freshdex.clean.formats import is_office_document
from freshdex.errors import FreshdexError, PageError
from freshdex.generators.inputs import Files
from freshdex.generators.project import Project, folder_of
from freshdex.generators.site import ConfigError, Generator, Site
from freshdex.generators.table import GENERATORS
from freshdex.reasons import Reason
from freshdex.trees.enclosure import Enclosure
from freshdex.trees.snapshot import Snapshot

# Where a program's repository keeps its manual. A site that lies elsewhere in a folder of
# documents does not speak for that folder.
_USUAL_FOLDERS = (
    *("docs/", "doc/", "documentation/", "website/", "site/", "www/", "book/", "guide/"),
    *("manual/", "source/", "docs/source/", "doc/source/", "docs/src/", "doc/src/"),
    *("packages/docs/", "packages/website/", "apps/docs/"),
)
_PROGRAM_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "package.json", "Cargo.toml", "go.mod")


class Found(NamedTuple):
    generator: Generator
    project: Project
    site: Site


def detect(files: Files, snapshot: Snapshot, wanted: str, earlier: str | None) -> Found | None:
    """Return the nearest project that has pages in the tree, or raise `ConfigError`.

    `wanted` is a generator's name or "auto". `earlier` names the one that was found last time.
    """
    tree = files.around.prefix
    generators = [each for each in GENERATORS if wanted in ("auto", each.name)]
    paths = {tree + path for path in snapshot.files}
    below = _USUAL_FOLDERS if wanted == "auto" else _subfolders(snapshot)
    idle: list[Found] = []
    for roots in (*([root] for root in _upwards(tree)), [tree + folder for folder in below]):
        seen = [each for root in roots for each in _projects_at(files, root, generators)]
        found = [each for each in seen if any(page.path in paths for page in each.site.pages)]
        if wanted == "auto":
            found = [each for each in found if not _is_among_documents(each.project, snapshot)]
        # The earlier one stays, even if its pages' folder has become a source of its own.
        same = (each for each in seen if each.generator.name == earlier)
        found = [e for e in same if any(p.path.startswith(tree) for p in e.site.pages)] or found
        if len(found) > 1:
            raise ConfigError(_ambiguity(found, tree))
        if found:
            return found[0]
        idle += seen
    if lost := next((each for each in generators if each.name in (wanted, earlier)), None):
        raise ConfigError(_absence(lost, idle))
    return None


def _is_among_documents(project: Project, snapshot: Snapshot) -> bool:
    """Say whether a site is just one subfolder of a folder of Word files, PDFs or mail."""
    around = snapshot.enclosure()
    tree = around.prefix
    is_program = (around.is_repository and not tree) or snapshot.files.keys() & {*_PROGRAM_FILES}
    if is_program or tree.startswith(project.root):
        return False
    beside = (path for path in snapshot.files if not (tree + path).startswith(project.root))
    return any(map(is_office_document, beside))


def has_marker(around: Enclosure) -> bool:
    """Say whether a file in one of the usual places has the name of a generator's config."""
    roots = [*_upwards(around.prefix), *(around.prefix + folder for folder in _USUAL_FOLDERS)]
    markers = (root + marker for root in roots for each in GENERATORS for marker in each.markers)
    return bool(around.find(markers, hidden=True))


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder:
        yield (folder := folder_of(folder[:-1]))


def _subfolders(snapshot: Snapshot) -> list[str]:
    folders = {above for path in snapshot.files for above in _upwards(folder_of(path))}
    return sorted(folders - {""})


def _projects_at(files: Files, root: str, generators: Sequence[Generator]) -> Iterator[Found]:
    for generator in generators:
        markers = (root + marker for marker in generator.markers)
        if config := next((path for path in markers if files.exists(path, hidden=True)), None):
            project = Project(files, root, config, _bounds(files, root))
            if site := _site(generator, project):
                yield Found(generator, project, site)


def _site(generator: Generator, project: Project) -> Site | None:
    try:
        return generator.read(project)
    except FreshdexError:
        raise
    except Exception as error:  # it must not end the reading of other trees
        log.exception("unexpected error", generator=generator.name)
        raise PageError(Reason.INTERNAL_ERROR, repr(error)) from error


def _bounds(files: Files, root: str) -> list[str]:
    """Return the folders that a project may read: its repository, or else the program's folder."""
    if files.around.is_repository:
        return [""]
    above = (root.removesuffix(name) for name in _USUAL_FOLDERS if f"/{root}".endswith(f"/{name}"))
    programs = [top for top in above if any(files.exists(top + name) for name in _PROGRAM_FILES)]
    return [root, files.around.prefix, *programs]


def _ambiguity(found: Sequence[Found], tree: str) -> str:
    configs = (
        f"{each.project.config.removeprefix(tree)} ({each.generator.name})" for each in found
    )
    return (
        f"It has more than one site: {' and '.join(configs)}. "
        "Choose one with --generator NAME, or ingest each site's own folder."
    )


def _absence(generator: Generator, idle: Sequence[Found]) -> str:
    if seen := next((each for each in idle if each.generator is generator), None):
        cause = f"{seen.project.shown(seen.project.config)} publishes none of its files"
    else:
        cause = f"There is no {generator.markers[0]} of {generator.title} in it or above it"
    return f"{cause}. To read the files as they are, give --generator none."
