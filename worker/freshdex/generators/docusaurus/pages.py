"""The pages of a Docusaurus site: their addresses, and the links between them."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from freshdex.generators.data import Fields, flag, string
from freshdex.generators.docusaurus.mdx import MarkdownOptions, expand_page
from freshdex.generators.docusaurus.sections import Section, base_url, read_sections
from freshdex.generators.expansion import Expansion
from freshdex.generators.javascript.config import Options, doubt_marks, read_configs
from freshdex.generators.javascript.globs import matching
from freshdex.generators.project import Project, as_folder, join
from freshdex.generators.site import Page, Site

_MARKDOWN = (".md", ".mdx", ".markdown")
_NUMBER_PREFIX = re.compile(r"^(?!\d+[-_.]\d)\d+\s*[-_.]+\s*(?=[^-_.\s])")
_DATED_POST = re.compile(r"(.*)(\d{4}[-/]\d\d?[-/]\d\d?)[-/]?(.*)")


def read_site(project: Project) -> Site:
    config, opposite = read_configs(project)
    pages: dict[str, tuple[Page, Section]] = {}
    taken: dict[str | None, str] = {}
    for section in read_sections(project, config, opposite):
        for page in _pages(project, section):
            if not page.unpublished and page.address in taken:
                page = replace(page, unpublished=f"{taken[page.address]} has its address")
            elif not page.unpublished:
                taken[page.address] = project.shown(page.path)
            # The folder of one plugin may lie within that of another, which excludes it.
            if page.path not in pages or (pages[page.path][0].unpublished and not page.unpublished):
                pages[page.path] = page, section
    markdown = Options(config.raw("markdown"))
    options = MarkdownOptions(
        format=markdown.get("format", "mdx"),
        keeps_case=markdown.part("anchors").get("maintainCase", False),
        is_preprocessed=bool(markdown.raw("preprocessor")),
    )

    def expand(expansion: Expansion) -> str:
        return expand_page(expansion, options) + doubt_marks(pages[expansion.page.path][1].doubts)

    url = base_url(config)
    return Site(
        base_url=url if url == base_url(opposite) else None,
        pages=[page for page, _ in pages.values()],
        expand=expand,
        link=partial(_link, pages, as_folder(config.get("baseUrl", "/"))),
    )


def _pages(project: Project, section: Section) -> Iterator[Page]:
    paths = [path for path in project.files(section.folder) if path.endswith(_MARKDOWN)]
    names = [path[len(section.folder) :] for path in paths if "/node_modules/" not in f"/{path}"]
    wanted = matching(names, section.include) - matching(names, section.exclude)
    if not section.unbuilt:
        project.preload(section.folder + name for name in wanted)
    for name in names:
        path = section.folder + name
        if why := section.unbuilt or _why_no_page(project, section, name, wanted):
            yield Page(path, None, unpublished=why)
            continue
        fields = project.document(path).fields
        hidden = next((key for key in ("draft", "unlisted") if flag(fields.get(key))), None)
        why = hidden and f"its front matter says `{hidden}: true`"
        yield Page(path, _address(section, name, fields), section.attributes, why)


def _why_no_page(project: Project, section: Section, name: str, wanted: set[str]) -> str | None:
    if name not in wanted:
        is_partial = "/_" in f"/{name}"
        return "it is a partial" if is_partial else "the config's `include` or `exclude` omits it"
    if section.folder != section.originals and not project.exists(section.originals + name):
        return "it translates a page that is not there"
    return None


def _address(section: Section, name: str, fields: Fields) -> str:
    stem, slug = name.rpartition(".")[0], string(fields.get("slug"))
    if section.kind == "docs":
        slug = _doc_slug(section, stem, slug, fields)
    elif section.kind == "blog":
        slug = slug or _post_slug(stem.removesuffix("/index"))
    else:
        slug = slug or re.sub(r"(?i)(^|/)index$", r"\1", stem)
    path = re.sub("//+", "/", f"/{section.route}{slug}")[1:]
    if path and section.trailing_slash is not None:
        path = path.removesuffix("/") + "/" * section.trailing_slash
    return section.home + path


def _doc_slug(section: Section, stem: str, slug: str, fields: Fields) -> str:
    *folders, name = stem.split("/")
    is_index = name.lower() in ("index", "readme", *(each.lower() for each in folders[-1:]))
    if section.strips_numbers and flag(fields.get("parse_number_prefixes"), default=True):
        *folders, name = (_NUMBER_PREFIX.sub("", part) for part in (*folders, name))
    if not slug and not is_index:
        slug = string(fields.get("id")) or name
    path = posixpath.join("/", *folders, slug)
    return posixpath.normpath(path) + "/" * path.endswith(("/", "/.", "/.."))


def _post_slug(stem: str) -> str:
    dated = _DATED_POST.fullmatch(stem)
    return f"{dated[2].replace('-', '/')}/{dated[1]}{dated[3]}" if dated else stem


def _link(
    pages: dict[str, tuple[Page, Section]],
    base_path: str,
    expansion: Expansion,
    target: str,
    written_in: str,
) -> Page | str | None:
    """Resolve a link to a Markdown file, or to an address from the top of the site."""
    project, section = expansion.project, pages[expansion.page.path][1]
    if not target.lower().endswith(_MARKDOWN):
        if not target.startswith("/"):
            return None
        return section.home + target[1:].removeprefix(base_path).removeprefix(section.home)
    folders = (section.folder, section.originals)
    paths = [project.beside(written_in, target)]
    paths += [join(folder, target.removeprefix("@site")) for folder in (*folders, project.root)]
    for path in paths:
        names = [path[len(folder) :] for folder in folders if path.startswith(folder)]
        for candidate in (*(folder + name for name in names for folder in folders), path):
            if candidate in pages:
                page = pages[candidate][0]
                return page.address if page.unpublished else page  # an unlisted page can be opened
    return None
