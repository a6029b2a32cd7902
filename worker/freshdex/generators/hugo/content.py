"""Hugo's content tree: one for each language and version, put together from mounted folders."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from freshdex.generators.data import Fields, dig, mapping, merged, sequence, string
from freshdex.generators.hugo.config import Config, is_selected, lowered, matches
from freshdex.generators.patterns import is_found
from freshdex.generators.project import Project, folder_of, join
from freshdex.generators.site import MARKDOWN

MEDIA_TYPES = {
    **dict.fromkeys(("md", "markdown", "mdown", "pandoc", "pdc"), MARKDOWN),
    **dict.fromkeys(("html", "htm"), "text/html"),
    **dict.fromkeys(("adoc", "asciidoc", "ad"), "text/asciidoc"),
    "rst": "text/x-rst",
    "org": "text/plain",
}


@dataclass(slots=True)
class Node:
    """A mounted file: a page, or a resource of one."""

    path: str
    folder: str  # its place in the content tree
    stem: str  # its name, without its language and its suffix
    suffix: str
    is_borrowed: bool = False  # it stands in for a translation
    is_resource: bool = False
    leaf: str | None = None  # the folder of the leaf bundle that it is in
    fields: Fields = field(default_factory=dict)  # its front matter, over what cascades to it
    address: str | None = None  # set once it is known to be published

    @property
    def place(self) -> str:
        """Its path in the content tree. That of a bundle is its folder's."""
        is_bundle = self.stem.lower() in ("index", "_index") and self.suffix in MEDIA_TYPES
        return self.folder[:-1] if is_bundle and not self.is_resource else self.folder + self.stem

    @property
    def kind(self) -> str:
        return "home" if not self.place else "section" if self.stem.lower() == "_index" else "page"


@dataclass(slots=True)
class Content:
    config: Config
    language: str
    version: str
    nodes: dict[str, Node] = field(default_factory=dict)  # the pages, by `key_of` their place
    resources: list[Node] = field(default_factory=list)
    left_out: list[tuple[Node, str]] = field(default_factory=list)  # each with the reason
    by_path: dict[str, Node] = field(default_factory=dict)
    by_name: defaultdict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))

    @property
    def settings(self) -> Fields:
        return self.config.languages[self.language]

    def above(self, place: str) -> Iterator[Node]:
        """Yield the page at a place, if it has one, and then those of the folders above it."""
        key = key_of(place)
        while True:
            if key in self.nodes:
                yield self.nodes[key]
            if not key:
                return
            key = folder_of(key)[:-1]

    def find(self, reference: str, start: Node) -> Node | None:
        """Return the page that a reference means: from a page, from the top, or by its name."""
        stem, dot, suffix = reference.rpartition(".")
        is_file = bool(dot) and suffix.lower() in MEDIA_TYPES
        if is_file:
            bare, _, language = stem.rpartition(".")
            stem = bare if language.lower() in self.config.languages else stem
        wanted = stem if is_file else reference
        if wanted.rpartition("/")[2] in ("index", "_index"):
            wanted = folder_of(wanted) or "."
        folders = [] if wanted.startswith(".") else [""]
        if not wanted.startswith("/"):
            beside = [start.folder, folder_of(start.place)]
            is_from_file = start.kind != "page" or (is_file and wanted.startswith("../"))
            folders = [*(beside if is_from_file else reversed(beside)), *folders]
        for folder in folders:
            if node := self.nodes.get(key_of(join(folder, wanted))):
                return node
        named = self.by_name.get(key_of(wanted.rstrip("/")), [])
        beside_file = self.by_path.get(join(folder_of(start.path), reference))
        return beside_file or (named[0] if len(named) == 1 else None)


class _Mount(NamedTuple):
    source: str
    target: str  # in the content tree
    languages: list[str]
    versions: list[str]
    rules: Fields


def key_of(place: str) -> str:
    return place.lower().replace(" ", "-")


def read_content(project: Project, config: Config) -> list[Content]:
    contents = {
        (language, version): Content(config, language, version)
        for version in config.versions
        for language in config.languages
    }
    mounted: dict[tuple[str, str], list[Node]] = {key: [] for key in contents}
    for mount in _mounts(project, config):
        for path, place in _files(project, mount):
            name, language, suffix = _name_parts(place, config)
            for at, wanted in enumerate([language] if language else mount.languages):
                for version in mount.versions:
                    node = Node(path, folder_of(place), name, suffix, is_borrowed=at > 0)
                    if why := _why_ignored(config, node, wanted):
                        next(iter(contents.values())).left_out.append((node, why))
                    else:
                        mounted[wanted, version].append(node)
    every = [node for nodes in mounted.values() for node in nodes if node.suffix in MEDIA_TYPES]
    project.preload(node.path for node in every)
    leaves = {node.folder for node in every if node.stem.lower() == "index"}
    leaves -= {node.folder for node in every if node.stem.lower() == "_index"}
    for key, content in contents.items():
        _arrange(content, mounted[key], leaves)
        _add_fields(project, content)
    return list(contents.values())


def _mounts(project: Project, config: Config) -> list[_Mount]:
    """Return the content mounts. If the config has any, it has no `contentDir`."""
    languages, mounts = list(config.languages), []
    for stated in map(mapping, sequence(dig(config.settings, "module", "mounts"))):
        component, _, target = join(string(stated.get("target"))).partition("/")
        if component == "content":
            matrix = mapping(dig(stated, "sites", "matrix"))
            own = _selected(matrix.get("languages") or stated.get("lang"), languages)
            versions = _selected(matrix.get("versions"), config.versions)
            source = project.path(string(stated.get("source")))
            mounts.append(_Mount(source, target, own, versions, stated))
    if mounts:
        return mounts
    folders: dict[str, str] = {}
    for language, settings in config.languages.items():
        folders.setdefault(project.path(string(settings.get("contentdir"), "content")), language)
    return [_Mount(path, "", [own], config.versions[:1], {}) for path, own in folders.items()]


def _selected(globs: object, names: list[str]) -> list[str]:
    return [name for name in names if is_selected(globs, name)] if globs else names[:1]


def _files(project: Project, mount: _Mount) -> Iterator[tuple[str, str]]:
    """Yield each file of a mount, with its place in the content tree."""
    if project.exists(mount.source):
        yield mount.source, mount.target
    excluded = [f"! {each}" for each in sequence(mount.rules.get("excludefiles"))]
    included = sequence(mount.rules.get("files") or mount.rules.get("includefiles"))
    globs = [string(each).replace("! /", "! ").lstrip("/") for each in (*excluded, *included)]
    globs += [f"{each.rstrip('/')}/**" for each in globs if each.startswith("! ")]
    globs.sort(key=lambda each: not each.startswith("! "))
    folder = f"{mount.source}/".lstrip("/")
    for path in project.files(folder):
        inner = path.removeprefix(folder)
        is_editors = path.endswith("~") or "/#" in f"/{inner}"
        if not is_editors and is_selected(globs, inner):
            yield path, join(mount.target, inner)


def _name_parts(place: str, config: Config) -> tuple[str, str, str]:
    """Part a file's name into its stem, the language that it states and its suffix."""
    stem, _, suffix = place.removeprefix(folder_of(place)).rpartition(".")
    bare, dot, language = stem.rpartition(".")
    known = config.languages.keys() | mapping(config.settings.get("languages")).keys()
    if dot and language.lower() in known:
        return bare, language.lower(), suffix.lower()
    return stem, "", suffix.lower()


def _why_ignored(config: Config, node: Node, language: str) -> str | None:
    if language not in config.languages:
        return f"its language, {language}, is disabled"
    for pattern in map(string, sequence(config.settings.get("ignorefiles"))):
        if is_found(pattern, f"/{node.path}"):
            return f"the config's `ignoreFiles` has `{pattern}`"
    return None


def _arrange(content: Content, nodes: list[Node], leaves: set[str]) -> None:
    """Tell pages from resources. All that a leaf bundle holds, but its index, is a resource."""
    for node in sorted(nodes, key=lambda n: (n.is_borrowed, n.kind == "page", n.suffix != "md")):
        folders = [node.folder[: at + 1] for at, sign in enumerate(node.folder) if sign == "/"]
        node.leaf = leaf = next((folder for folder in ("", *folders) if folder in leaves), None)
        is_index = leaf == node.folder and node.stem.lower() == "index"
        if node.suffix not in MEDIA_TYPES or (leaf is not None and not is_index):
            node.is_resource = True
            content.resources.append(node)
        elif (first := content.nodes.setdefault(key_of(node.place), node)) is node:
            content.by_path[node.path] = node
            content.by_name[key_of(node.place).rpartition("/")[2]].append(node)
        elif not node.is_borrowed:
            name = first.path.rpartition("/")[2]
            content.left_out.append((node, f"another file, {name}, has its place in the site"))


def _add_fields(project: Project, content: Content) -> None:
    """Give each page its front matter. What it does not state comes from the nearest cascade."""
    for node in content.nodes.values():
        node.fields = lowered(project.document(node.path).fields)
    for node in content.nodes.values():
        branches = [each.fields for each in content.above(node.place) if each.kind != "page"]
        for fields in (*branches, content.settings):
            for rule in map(mapping, sequence(fields.get("cascade"))):
                if is_target(rule.get("target") or rule.get("_target"), content, node):
                    params = merged(mapping(rule.get("params")), mapping(node.fields.get("params")))
                    node.fields = rule | node.fields | {"params": params}


def is_target(target: object, content: Content, node: Node) -> bool:
    """Say whether a page is among those that a cascade or a permalink is for."""
    stated = mapping(target)
    facts = {
        "path": f"/{key_of(node.place)}",
        "kind": node.kind,
        "lang": content.language,
        "environment": "production",
    }
    matrix = mapping(dig(stated, "sites", "matrix"))
    return (
        all(matches(string(stated[key]), fact) for key, fact in facts.items() if stated.get(key))
        and is_selected(matrix.get("languages"), content.language)
        and is_selected(matrix.get("versions"), content.version)
    )
