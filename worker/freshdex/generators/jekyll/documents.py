"""Sort a Jekyll site's files into pages, posts, documents of collections and static files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import MAXYEAR, MINYEAR, UTC, datetime

from freshdex.attributes import Attributes
from freshdex.clean.formats import media_type_of
from freshdex.clean.metadata import primary_language
from freshdex.generators.data import Fields, flag, moment, sequence, string
from freshdex.generators.jekyll.addresses import document_address, page_address
from freshdex.generators.jekyll.config import GITHUB_PLUGINS, Config
from freshdex.generators.project import Project, SourceFile, folder_of
from freshdex.generators.site import MARKDOWN, Page

_POST_NAME = re.compile(r"(\d{4}-\d\d?-\d\d?)-(.*)")
_FRONT_MATTER = re.compile(r"---[ \t]*+\n(?:.*+\n)*?(?:---|\.\.\.)[ \t]*+(?:\n|\Z)")
_OF_TOOLS = (
    "gemfiles/",
    "node_modules/",
    *(f"vendor/{n}/" for n in ("bundle", "cache", "gems", "ruby")),
)
_MARKDOWN_SUFFIXES = "markdown,mkdown,mkdn,mkd,md"
# GitHub Pages makes no page of these unless they have front matter.
_OF_THE_REPOSITORY = re.compile(
    "readme|licen[cs]e|copying|code_of_conduct|contributing|(?:issue|pull_request)_template", re.I
)
_NO_DOCUMENTS = re.compile(r"robots\.txt|assets/.*\.(?:json|ya?ml|txt)|package.*\.json")


@dataclass(frozen=True, slots=True)
class Document:
    page: Page
    collection: str | None = None  # "pages" for a page; None for a file that Liquid cannot list
    inner: str = ""  # its path from the site's source, or from the folder of its collections
    fields: Fields = field(default_factory=dict)
    body: str = ""
    date: datetime | None = None

    @property
    def has_liquid(self) -> bool:
        is_on = flag(self.fields.get("render_with_liquid"), default=True)
        return is_on and ("{{" in self.body or "{%" in self.body)


def read_documents(project: Project, config: Config) -> Iterator[Document]:
    paths = project.files(config.source)
    hidden = {path: _why_hidden(config, path.removeprefix(config.source)) for path in paths}
    sources = [path for path in paths if _media_type(config, path) and hidden[path] is None]
    project.preload(sources)
    indexed = {folder_of(path) for path in sources if _stem(path).lower() == "index"}
    # With no front matter anywhere, only GitHub Pages would make a site of these files.
    is_bare = not any(_source_file(project, path).front_matter for path in sources)
    if is_bare:
        config = replace(config, plugins=[*GITHUB_PLUGINS])
    for path, why in hidden.items():
        if why is None:
            yield from _read(project, config, path, folder_of(path) in indexed)
        elif why and _media_type(config, path) == MARKDOWN:
            yield _left_out(path, why)


def _why_hidden(config: Config, inner: str) -> str | None:
    """Return why Jekyll does not read a file. The reason is empty if the file is no document."""
    destination = string(config.settings.get("destination"), "_site").removeprefix("./")
    if inner.startswith((destination.rstrip("/") + "/", *_OF_TOOLS)):
        return ""
    folder = _collection_of(config, inner)[1]
    for end in (at for at, sign in enumerate(f"{inner}/") if sign == "/"):
        entry = inner[:end]
        name = entry.rpartition("/")[2]
        if config.is_included(entry) or inner in sequence(config.settings.get("include")):
            continue
        if config.is_excluded(entry):
            return "the config's `exclude` has it"
        if name == "_drafts" and not folder:
            return "it is in `_drafts`"
        if (name.startswith(("_", "#", "~")) or name.endswith("~")) and f"{entry}/" != folder:
            return f"Jekyll publishes nothing by the name of `{name}`"
    return None


def _collection_of(config: Config, inner: str) -> tuple[str, str]:
    """Return the name and the folder of a file's collection. Posts may be at any depth."""
    container = f"{string(config.settings.get('collections_dir')).strip('/')}/".lstrip("/")
    if inner.startswith(container):
        posts = "_posts|_drafts" if flag(config.settings.get("show_drafts")) else "_posts"
        if found := re.search(f"(?:^|/)(?:{posts})/", inner):
            return "posts", inner[: found.end()]
        top, slash, _ = inner.removeprefix(container).partition("/")
        if slash and top.startswith("_") and top[1:] in config.collections:
            return top[1:], f"{container}{top}/"
    return "pages", ""


def _read(project: Project, config: Config, path: str, has_index: bool) -> Iterator[Document]:
    inner, media_type = path.removeprefix(config.source), _media_type(config, path)
    collection, folder = _collection_of(config, inner)
    file = _source_file(project, path) if media_type else SourceFile()
    if collection == "posts":
        if not media_type:
            return
        if not _POST_NAME.fullmatch(_stem(path)) and not folder.endswith("_drafts/"):
            yield _left_out(path, "a post's name must begin with its date")
            return
    elif not file.front_matter and path not in project.faults:
        is_readme = _stem(path).lower() == "readme" and not has_index and not folder
        if media_type == MARKDOWN and is_readme and "jekyll-readme-index" in config.plugins:
            file = replace(file, fields={"permalink": f"/{folder_of(inner)}"})
        elif not (media_type == MARKDOWN and not folder and _needs_no_front_matter(config, inner)):
            yield from _static(project, config, path)
            return
    yield _document(project, config, path, file)


def _needs_no_front_matter(config: Config, inner: str) -> bool:
    is_wanted = config.is_included(inner) or not _OF_THE_REPOSITORY.fullmatch(_stem(inner))
    return is_wanted and "jekyll-optional-front-matter" in config.plugins


def _static(project: Project, config: Config, path: str) -> Iterator[Document]:
    """Yield a file that is copied as it is."""
    inner = path.removeprefix(config.source)
    collection, folder = _collection_of(config, inner)
    if _media_type(config, path) == MARKDOWN:
        yield _left_out(path, "it has no front matter, so Jekyll makes no page of it")
        return
    if _NO_DOCUMENTS.fullmatch(inner) or path == project.config:
        return
    address = re.sub(r"(?:^|(?<=/))index\.html$", "", inner)
    if folder:
        fields: Fields = {"categories": []}
        bare = document_address(config, collection, _bare(inner[len(folder) :]), fields, None)
        address = bare.removesuffix(".html").rstrip("/") + inner[len(_bare(inner)) :]
    why = _why_unpublished(config, collection, inner, config.defaults(inner, collection))
    is_text = (media_type_of(path) or "").endswith(("plain", "json", "yaml", "csv"))
    if not (is_text and _FRONT_MATTER.match(project.text(path) or "")):  # else it is a template
        yield Document(Page(path, address, unpublished=why, media_type=None), inner=inner)


def _document(project: Project, config: Config, path: str, file: SourceFile) -> Document:
    inner = path.removeprefix(config.source)
    collection, folder = _collection_of(config, inner)
    container = f"{string(config.settings.get('collections_dir')).strip('/')}/"
    short = inner.removeprefix(container) if folder else inner
    fields, date = config.defaults(short, collection) | file.fields, None
    if folder:
        dated = _POST_NAME.fullmatch(_stem(path))
        date = _date(string(fields.get("date")), dated[1] if dated else "", config)
        above = short.rpartition("_posts/")[0].split("/") if collection == "posts" else []
        fields = {"slug": dated[2] if dated else _stem(path)} | fields
        fields["categories"] = [*filter(None, above), *_names(fields, "category", "categories")]
        fields["tags"] = _names(fields, "tag", "tags")
        address = document_address(config, collection, _bare(inner[len(folder) :]), fields, date)
    else:
        fields["published"] = file.fields.get("published")  # Jekyll takes no default for a page's
        address = page_address(config, _bare(inner), fields)
    why = _why_unpublished(config, collection, address, fields)
    is_listed = not _is_withdrawn(config, fields)
    if date and not flag(config.settings.get("future")) and not project.has_passed(date):
        why, is_listed = f"it is to be published on {date.date()}", collection != "posts"
    stated = (fields.get("lang"), config.settings.get("lang"), config.settings.get("locale"))
    language = next(filter(None, (primary_language(string(each)) for each in stated)), None)
    attributes = Attributes(title=string(fields.get("title")) or None, language=language)
    page = Page(path, address, attributes, why, _media_type(config, path))
    return Document(page, collection if is_listed else None, short, fields, file.body, date)


def _date(stated: str, in_name: str, config: Config) -> datetime | None:
    """Return a document's time in the site's zone. To YAML, one with seconds and no zone is UTC."""
    exact = moment(stated, UTC if stated.count(":") == 2 else config.zone)
    date = exact or moment(stated[:10], config.zone) or moment(in_name, config.zone)
    return date.astimezone(config.zone) if date and MINYEAR < date.year < MAXYEAR else date


def _why_unpublished(config: Config, collection: str, address: str, fields: Fields) -> str | None:
    if _is_withdrawn(config, fields):
        return "its front matter, or a default of the config, says `published: false`"
    if collection != "pages" and not flag(config.collections[collection].get("output")):
        return f"its collection, {collection}, does not have `output: true`"
    if fields.get("redirect_to"):
        return "it only redirects"
    return "it is the page for errors" if address in ("404.html", "404/") else None


def _is_withdrawn(config: Config, fields: Fields) -> bool:
    is_published = flag(fields.get("published"), default=True)
    return not is_published and not flag(config.settings.get("unpublished"))


def _names(fields: Fields, singular: str, plural: str) -> list[str]:
    several = fields.get(plural)
    several = several.split() if isinstance(several, str) else sequence(several)
    return list(dict.fromkeys(map(string, [*sequence(fields.get(singular)), *several])))


def _source_file(project: Project, path: str) -> SourceFile:
    """Part a file as Jekyll does, for which any lines between the first two rules are fields."""
    file = project.document(path, strict=False)
    if not file.front_matter and (found := _FRONT_MATTER.match(file.body)):
        return SourceFile(file.body[found.end() :], {}, found[0])
    return file


def _left_out(path: str, why: str) -> Document:
    return Document(Page(path, None, unpublished=why))


def _media_type(config: Config, path: str) -> str | None:
    suffix = path.rpartition(".")[2].lower()
    stated = string(config.settings.get("markdown_ext"), _MARKDOWN_SUFFIXES)
    if suffix in stated.replace(" ", "").split(","):
        return MARKDOWN
    return "text/html" if suffix in ("html", "htm") else None


def _bare(path: str) -> str:
    return folder_of(path) + _stem(path)


def _stem(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name
