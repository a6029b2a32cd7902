"""Which files MkDocs publishes, and where: pages, Material's blog posts and translations."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatch
from posixpath import splitext

from pathspec import GitIgnoreSpec

from freshdex.attributes import Attributes
from freshdex.generators.data import Fields, dig, flag, mapping, moment, sequence, string
from freshdex.generators.expansion import Expansion
from freshdex.generators.markdown import headings
from freshdex.generators.mkdocs.config import Config
from freshdex.generators.mkdocs.markup import unicode_slug
from freshdex.generators.patterns import is_found
from freshdex.generators.project import Project, as_folder, folder_of, join
from freshdex.generators.site import ConfigError, Page

_SUFFIXES = (".md", ".markdown", ".mdown", ".mkdn", ".mkd")
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "dd": "%d", "M": "%-m", "d": "%-d"}


def pages_of(project: Project, config: Config) -> list[Page]:
    paths = project.files(config.docs)
    project.preload(path for path in paths if path.endswith(_SUFFIXES))
    why_excluded, titles = _exclusions(config), dict(_nav_titles(config.values.get("nav")))
    theme = mapping(config.values.get("theme"))
    stated_language = string(theme.get("language") or theme.get("locale")) or None
    pages = []
    for path in paths:
        name, language, top = _translation(config, path.removeprefix(config.docs))
        attributes = Attributes(language=language or stated_language)
        why = why_excluded(path.removeprefix(config.docs))
        if top is None:
            why = f"the site is not built in the language {language}"
        page = Page(path, (top or "") + _address(config, name), attributes, why)
        if not path.endswith(_SUFFIXES):
            pages.append(replace(page, media_type=None))
            continue
        if "/README." in f"/{name}" and project.exists(_as_index(path)):
            page = replace(page, address=None, unpublished="the index beside it takes its place")
        is_post = _is_post(config, name)
        source = project.document(path, strict=is_post)
        if not (source.fields.get("title") or re.search("^#|^==", source.body, re.M)):
            page = replace(page, attributes=replace(attributes, title=titles.get(name)))
        pages.append(_as_post(project, config, page, name, top or "") if is_post else page)
    return pages


def _as_index(readme: str) -> str:
    return "index.".join(readme.rsplit("README.", 1))


def _address(config: Config, name: str) -> str:
    stem, suffix = splitext(name)
    if suffix not in _SUFFIXES and not (suffix == ".ipynb" and "mkdocs-jupyter" in config.plugins):
        return name
    is_index = stem.removeprefix(folder_of(stem)) in ("index", "README")
    if (
        flag(config.values.get("use_directory_urls"), default=True)
        and "offline" not in config.plugins
    ):
        return folder_of(stem) if is_index else f"{stem}/"
    return f"{folder_of(stem)}index.html" if is_index else f"{stem}.html"


def _exclusions(config: Config) -> Callable[[str], str | None]:
    """Return a function that says why the config leaves a file out."""
    written = {key: string(config.values.get(key)) for key in ("exclude_docs", "draft_docs")}
    written["exclude_docs"] = f"/templates/\n{written['exclude_docs']}"
    plugin = config.plugins.get("exclude", {})
    try:
        specs = {key: GitIgnoreSpec.from_lines(text.splitlines()) for key, text in written.items()}
    except ValueError as error:
        raise ConfigError(f"mkdocs.yml has an invalid pattern: {error}.") from None
    globs, expressions = (list(map(string, sequence(plugin.get(key)))) for key in ("glob", "regex"))

    def why(name: str) -> str | None:
        is_listed = any(fnmatch(name, glob) for glob in globs)
        if is_listed or any(is_found(f"^(?:{each})", name) for each in expressions):
            return "the plugin `exclude` leaves it out"
        key = next((key for key, spec in specs.items() if spec.match_file(name)), None)
        return key and f"`{key}` in mkdocs.yml leaves it out"

    return why


def _nav_titles(nav: object) -> Iterator[tuple[str, str]]:
    for item in sequence(nav):
        for title, target in mapping(item).items():
            if isinstance(target, str):
                yield target, title
            else:
                yield from _nav_titles(target)


def _languages(config: Config) -> dict[str, Fields]:
    listed = map(mapping, sequence(dig(config.plugins, "i18n", "languages")))
    return {string(each["locale"]): each for each in listed if "locale" in each}


def _translation(config: Config, name: str) -> tuple[str, str | None, str | None]:
    """Return a file's name without its language, that language, and the folder of its site.

    The folder is None if the plugin `i18n` does not build the language.
    """
    languages = _languages(config)
    if dig(config.plugins, "i18n", "docs_structure") == "folder":
        locale, _, plain = name.partition("/")
    else:
        stem, _, suffix = name.rpartition(".")
        stem, _, locale = stem.rpartition(".")
        plain = f"{stem}.{suffix}"
    if locale not in languages:
        return (
            name,
            next((k for k, each in languages.items() if flag(each.get("default"))), None),
            "",
        )
    if not flag(languages[locale].get("build"), default=True):
        return plain, locale, None
    return plain, locale, "" if flag(languages[locale].get("default")) else f"{locale}/"


def linked_page(
    config: Config, expansion: Expansion, target: str, written_in: str
) -> Page | str | None:
    """Return the page of the file that a link names, in the language of the page that has it."""
    path = expansion.project.beside(written_in, target)
    if (
        dig(config.values, "validation", "absolute_links") == "relative_to_docs"
        and target[0] == "/"
    ):
        path = join(config.docs, target)
    stem, _, suffix = path.rpartition(".")
    languages = [expansion.page.attributes.language, *_languages(config)]
    own, *others = (f"{stem}.{language}.{suffix}" for language in languages)
    if page := next(filter(None, map(expansion.page_of, (own, path, *others))), None):
        return page
    is_generated = path.startswith(config.docs) and path.endswith(_SUFFIXES)  # before the build
    return _address(config, path.removeprefix(config.docs)) if is_generated else None


def _is_post(config: Config, name: str) -> bool:
    if (blog := config.plugins.get("blog")) is None:
        return False
    posts = string(blog.get("post_dir"), "{blog}/posts")
    return name.startswith(as_folder(posts.replace("{blog}", string(blog.get("blog_dir"), "blog"))))


def _as_post(project: Project, config: Config, page: Page, name: str, top: str) -> Page:
    """Give a post of Material's blog its own address, unless it is a draft."""
    blog = config.plugins["blog"]
    folder = string(blog.get("blog_dir"), "blog")
    source = project.document(page.path)
    fields = _folder_fields(project, config, page.path) | source.fields
    if not (date := moment(dig(fields, "date", "created") or fields.get("date"))):
        return replace(page, address=None, unpublished="it is a post with no `date`")
    title = string(fields.get("title")) or next((each.text for each in headings(source.body)), "")
    date_format = string(blog.get("post_url_date_format"), "yyyy/MM/dd")
    most = int(re.sub(r"\D", "", string(blog.get("post_url_max_categories")))[:3] or 1)
    categories = (unicode_slug(string(each)) for each in sequence(fields.get("categories"))[:most])
    parts = {
        "date": re.sub("yyyy|yy|MM?|dd?", lambda f: date.strftime(_DATE_FIELDS[f[0]]), date_format),
        "slug": string(fields.get("slug")) or unicode_slug(title),
        "file": name.rpartition("/")[2].rpartition(".")[0],
        "categories": "/".join(categories),
    }
    pattern = string(blog.get("post_url_format"), "{date}/{slug}")
    stem = re.sub(r"\{(\w+)\}", lambda part: parts.get(part[1], ""), pattern)
    page = replace(page, address=top + _address(config, f"{join(folder, stem)}.md"))
    if flag(blog.get("draft")):
        return page
    if flag(fields.get("draft")):
        return replace(page, unpublished="its front matter says `draft: true`")
    waits = flag(blog.get("draft_if_future_date")) and "draft" not in fields
    if waits and not project.has_passed(date):
        return replace(page, unpublished=f"its date, {date:%Y-%m-%d}, has not come")
    return page


def _folder_fields(project: Project, config: Config, path: str) -> Fields:
    """Return the front matter that the plugin `meta` gives every page of a folder."""
    if "meta" not in config.plugins or len(path) <= len(config.docs):
        return {}
    own = folder_of(path) + string(config.plugins["meta"].get("meta_file"), ".meta.yml")
    fields = mapping(project.data(own)) if project.exists(own, hidden=True) else {}
    return _folder_fields(project, config, folder_of(path)[:-1]) | fields
