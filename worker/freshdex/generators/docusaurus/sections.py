"""The folders that a Docusaurus config publishes: one for each plugin, version and locale."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from freshdex.attributes import Attributes
from freshdex.clean.metadata import primary_language
from freshdex.generators.data import sequence, string
from freshdex.generators.javascript.config import ENVIRONMENT, Options, computed
from freshdex.generators.javascript.expressions import Function
from freshdex.generators.javascript.syntax import text
from freshdex.generators.javascript.values import UNKNOWN
from freshdex.generators.project import Project, as_folder
from freshdex.generators.site import ConfigError

_DEFAULTS = {"docs": ("docs", "docs"), "blog": ("blog", "blog"), "pages": ("src/pages", "")}
_EXCLUDED = ("**/_*.{md,mdx}", "**/_*/**", "**/__tests__/**")
_CONTENT_PLUGIN = re.compile(r"(?:^|[/-])content-(docs|blog|pages)\b")
_DECIDES_ADDRESSES = re.compile(r"\b(?:slug|id|draft|unlisted)\b")


@dataclass(frozen=True, slots=True)
class Section:
    kind: str  # "docs", "blog" or "pages"
    folder: str
    originals: str  # the folder that this one translates, or the same
    home: str  # the address of its locale: empty, or with a slash at the end
    route: str  # from there, likewise
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    strips_numbers: bool
    trailing_slash: bool | None
    attributes: Attributes = field(compare=False)
    unbuilt: str | None = None  # why, if it is not published
    doubts: tuple[str, ...] = ()  # the settings that decide its addresses, and are computed


def base_url(config: Options) -> str | None:
    """Return the URL of the default locale's home page, or None if it is computed."""
    own = Options(config.value)
    url = _locale_url(own, own.part("i18n").get("defaultLocale", "en"), is_default=True)
    return None if {"url", "baseUrl"} & set(own.doubts) else url


def read_sections(project: Project, config: Options, opposite: Options) -> list[Section]:
    """Return the sections. One that the `opposite` config has elsewhere is in doubt."""
    if not (sections := list(_sections(project, config))):
        raise computed(project, "which plugins publish its pages")
    try:
        others = _sections(project, opposite)
        changed = {each.folder for each in others if not each.unbuilt and each not in sections}
    except ConfigError:
        changed = {each.folder for each in sections}
    return [
        replace(each, doubts=(*each.doubts, ENVIRONMENT)) if each.folder in changed else each
        for each in sections
    ]


def _sections(project: Project, config: Options) -> Iterator[Section]:
    site = Options(config.value)
    slash = site.get("trailingSlash", False)
    is_stated = isinstance(site.raw("trailingSlash"), bool)
    hook = site.part("markdown").raw("parseFrontMatter")
    if hook is UNKNOWN or (
        isinstance(hook, Function) and _DECIDES_ADDRESSES.search(text(hook.node))
    ):
        site.doubts.append("parseFrontMatter")
    i18n = site.part("i18n")
    default = i18n.get("defaultLocale", "en")
    for kind, plugin in _plugins(config):
        path, route = _DEFAULTS[kind]
        folder = plugin.folder(project, "path", path)
        name = plugin.get("id", "default")
        section = Section(
            kind=kind,
            folder=folder,
            originals=folder,
            home="",
            route=as_folder(plugin.get("routeBasePath", route)),
            include=plugin.strings("include", ("**/*.{md,mdx}",)),
            exclude=plugin.strings("exclude", _EXCLUDED),
            strips_numbers=kind == "docs" and plugin.get("numberPrefixParser", True),
            trailing_slash=slash if is_stated else None,
            attributes=Attributes(),
        )
        versions = _versions(project, plugin, name, section) if kind == "docs" else {"": section}
        translations = f"docusaurus-plugin-content-{kind}-{name}".removesuffix("-default")
        for version, each in versions.items():
            each = replace(each, doubts=(*site.doubts, *plugin.doubts))
            yield from _locales(project, config, each, default, f"{translations}/{version}")


def _plugins(config: Options) -> Iterator[tuple[str, Options]]:
    """Yield the kind and the options of each plugin that publishes Markdown."""
    for name, options in map(_name_and_options, sequence(config.raw("presets"))):
        for kind in _DEFAULTS:
            stated = Options(options).raw(kind)
            is_used = "classic" in name or (isinstance(options, dict) and kind in options)
            if is_used and stated is not False:
                yield kind, Options(stated)
    for name, options in map(_name_and_options, sequence(config.raw("plugins"))):
        if found := _CONTENT_PLUGIN.search(name):
            yield found[1], Options(options)
        elif name.startswith((".", "/")) and isinstance(options, dict) and "path" in options:
            wrapped = re.search("docs|blog", name)  # a plugin of its own that extends one of these
            if wrapped and "routeBasePath" in options:
                yield wrapped[0], Options(options, [name])


def _name_and_options(entry: Any) -> tuple[str, Any]:
    name, options, *_ = [*sequence(entry), None, None]
    return name if isinstance(name, str) else "", options


def _versions(project: Project, plugin: Options, name: str, docs: Section) -> dict[str, Section]:
    """Return the section of each version, by the name of the folder of its translations."""
    prefix = "" if name == "default" else f"{name}_"
    listing = project.path(f"{prefix}versions.json")
    released = list(map(string, sequence(project.data(listing)))) if project.exists(listing) else []
    built = [] if released and plugin.get("disableVersioning", False) else released
    if not released or plugin.get("includeCurrentVersion", True):
        built = ["current", *built]
    if released and (only := plugin.strings("onlyIncludeVersions", tuple(built))):
        built = [each for each in built if each in only]
    last = next((each for each in built if each != "current"), "current")
    last = plugin.get("lastVersion", last) if released else last
    sections = {}
    for version in ("current", *released):
        stated, is_current = plugin.part("versions").part(version), version == "current"
        usual = "" if version == last else "next" if is_current else version
        key = version if is_current else f"version-{version}"
        folder = docs.folder if is_current else project.folder(f"{prefix}versioned_docs", key)
        label = Options(stated.value).get("label", usual or version) if is_current else version
        sections[key] = replace(
            docs,
            folder=folder,
            originals=folder,
            route=as_folder(docs.route, stated.get("path", usual)),
            attributes=Attributes(
                labels={"version": label} if released else {}, other_version=version != last
            ),
            unbuilt=None if version in built else f"the config leaves out the version {version}",
        )
    return sections


def _locales(
    project: Project, config: Options, section: Section, default: str, translations: str
) -> Iterator[Section]:
    """Yield a section in each locale. A translation comes before the original that it replaces."""
    listed = Options(config.raw("i18n"))
    locales = listed.strings("locales", (default,))
    folder = project.folder(listed.get("path", "i18n"))
    if listed.doubts:
        locales += tuple(path[len(folder) :].split("/")[0] for path in project.files(folder))
    base = _locale_url(Options(config.value), default, is_default=True)
    for locale in dict.fromkeys((default, *locales)):
        own = Options(config.value)
        url = _locale_url(own, locale, is_default=locale == default)
        stated = Options(listed.raw("localeConfigs")).part(locale)
        language = primary_language(stated.get("htmlLang", locale)) if listed.value else None
        # The source's base URL can stand in for the site's, but not for that of a single locale.
        unsure = own.doubts if stated.raw("url") or stated.raw("baseUrl") else []
        local = replace(
            section,
            home=url.removeprefix(base),
            attributes=replace(section.attributes, language=language),
            doubts=(*section.doubts, *(() if locale == default else (*unsure, *listed.doubts))),
        )
        if stated.get("translate", True):
            yield replace(local, folder=as_folder(folder, stated.get("path", locale), translations))
        if locale == default:
            yield local


def _locale_url(config: Options, locale: str, *, is_default: bool) -> str:
    stated = Options(config.part("i18n").part("localeConfigs").raw(locale), config.doubts)
    if not isinstance(stated.value, dict):
        stated = Options(None)
    path = as_folder(config.get("baseUrl", "/"), "" if is_default else locale)
    host = stated.get("url", config.get("url", ""))
    return f"{host.rstrip('/')}/{as_folder(stated.get('baseUrl', path))}"
