"""The pages of a VitePress site: their addresses, their anchors and the links between them."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial

from freshdex.attributes import Attributes
from freshdex.clean.metadata import primary_language
from freshdex.clean.text.anchors import UniqueAnchors
from freshdex.clean.unread import unread
from freshdex.generators.data import dig, mapping, sequence
from freshdex.generators.expansion import Expansion
from freshdex.generators.javascript.config import ENVIRONMENT, Options, doubt_marks, read_configs
from freshdex.generators.javascript.globs import matching
from freshdex.generators.markdown import Heading, with_anchors
from freshdex.generators.project import Project, as_folder, folder_of, join
from freshdex.generators.site import Page, Site
from freshdex.generators.vitepress.includes import with_includes, with_snippets
from freshdex.generators.vitepress.rewrites import rewritten
from freshdex.generators.vitepress.vue import home_page, with_values

_NO_SOURCE = re.compile(r"(?:^|/)(?:node_modules|dist)/")
_DYNAMIC = re.compile(r"\[\w+\]")
_EMOJI = re.compile(r"(?<![\w:]):(?:[a-z][a-z0-9_+-]*+|[+-]1|100):(?![\w:])")
_SIGNS = re.compile(r"""[\s~`!@#$%^&*()\-_+=[\]{}|\\;:"'“”‘’<>,.?/]+""")


def read_site(project: Project) -> Site:
    config, opposite = map(_extended, read_configs(project))
    folder = config.folder(project, "srcDir", ".")
    paths = [path for path in project.files(folder) if path.endswith(".md")]
    names = [name for path in paths if not _NO_SOURCE.search(name := path[len(folder) :])]
    excluded = matching(names, config.strings("srcExclude"))
    project.preload(folder + name for name in names if name not in excluded)
    # A file ends in `.html` either way, so that ending is safe where the config leaves it open.
    is_clean = config.raw("cleanUrls") is True and opposite.raw("cleanUrls") is True
    pages, doubts = [], {}
    for name in names:
        path, route = folder + name, rewritten(config.raw("rewrites"), name)
        doubts[path] = (*config.doubts, *(["rewrites"] if route is None else []))
        if route != rewritten(opposite.raw("rewrites"), name):
            doubts[path] += (ENVIRONMENT,)
        route = route or name
        address = None if _DYNAMIC.search(name) else _address(route, is_clean=is_clean)
        why = "the config's `srcExclude` omits it" if name in excluded else None
        pages.append(Page(path, address, Attributes(language=_language(config, route)), why))

    anchors = partial(
        _anchors, has_own_rule=bool(dig(config.value, "markdown", "anchor", "slugify"))
    )
    fills_braces = not dig(config.value, "vue", "template", "compilerOptions", "delimiters")

    def expand(expansion: Expansion) -> str:
        page = expansion.page
        source = project.document(page.path)
        text = with_includes(expansion, source.body, page.path, folder)
        text = with_anchors(_with_usual_braces(text, config), anchors)
        text = with_values(expansion, text, source.fields, fills_braces=fills_braces)
        text = home_page(source.fields) + with_snippets(expansion, text, folder)
        if page.address is None:
            text += "\n\n" + unread("the pages that a script makes of this route")
        return text + doubt_marks(doubts[page.path])

    url = _base_url(config)
    return Site(url if url == _base_url(opposite) else None, pages, expand, link=_link)


def _extended(config: Options) -> Options:
    """Apply `extends`. A package's config is a theme's, and knows nothing of a project's paths."""
    value = config.value
    for _ in range(10):
        if not isinstance(base := dig(value, "extends"), dict):
            break
        excluded = [*sequence(base.get("srcExclude")), *sequence(value.get("srcExclude"))]
        value = base | value | {"extends": base.get("extends"), "srcExclude": excluded}
    return Options(value)


def _base_url(config: Options) -> str | None:
    own = Options(config.value)
    base, host = as_folder(own.get("base", "/")), own.part("sitemap").get("hostname", "")
    if "base" in own.doubts:
        return None
    # With no `base`, one that the command line gives shows in the sitemap's URL.
    return "/".join([*host.split("/")[:3], base]) if base else host or None


def _address(route: str, *, is_clean: bool) -> str:
    if f"/{route}".endswith("/index.md"):
        return route.removesuffix("index.md")
    return route.removesuffix(".md") + ("" if is_clean else ".html")


def _language(config: Options, route: str) -> str | None:
    own = Options(config.value)
    key = next((key for key in mapping(own.raw("locales")) if route.startswith(f"{key}/")), "root")
    stated = own.part("locales").part(key).get("lang", "")
    return primary_language(stated or (own.get("lang", "") if key == "root" else ""))


def _with_usual_braces(text: str, config: Options) -> str:
    """Write a heading's attributes between `{` and `}`, where the config has chosen other signs."""
    attrs = Options(dig(config.value, "markdown", "attrs"))
    left, right = attrs.get("leftDelimiter", "{"), attrs.get("rightDelimiter", "}")
    stated = rf"(?m)^(#.*){re.escape(left)}(#[^\s{{}}]{{1,200}}?){re.escape(right)}[ \t]*+$"
    return text if left == "{" else re.sub(stated, r"\1{\2}", text)


def _anchors(headings: Sequence[Heading], *, has_own_rule: bool) -> Iterator[str | None]:
    unique = UniqueAnchors()
    for heading in headings:
        words = heading.text if "`" in heading.source else _EMOJI.sub("", heading.text)
        yield heading.id if has_own_rule else unique(heading.id or _slug(words))


def _slug(words: str) -> str:
    plain = re.sub("[\u0300-\u036f\0-\x1f]", "", unicodedata.normalize("NFKD", words))
    return re.sub("^(?=[0-9])", "_", _SIGNS.sub("-", plain).strip("-")).lower()


def _link(expansion: Expansion, target: str, _written_in: str) -> Page | str | None:
    """Resolve a link from the page's address, which a rewrite may have moved from its file's."""
    here = "" if target.startswith("/") else folder_of(expansion.page.address or "")
    address = join(here, target) + "/" * target.endswith(("/", "."))
    return re.sub(r"\.md$", ".html", address).lstrip("/")
