"""Read Hugo's config. Hugo ignores the case of keys, so here they are all in lower case."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from freshdex.generators.data import Fields, dig, flag, mapping, merged, sequence, string
from freshdex.generators.patterns import is_found
from freshdex.generators.project import Project, folder_of

_SYNTAXES = ("toml", "yaml", "yml", "json")
_NAMES = ("hugo", "config/_default/hugo", "config/_default/config", "config")
MARKERS = tuple(f"{name}.{syntax}" for name in _NAMES for syntax in _SYNTAXES)

_OWN_KEY = re.compile(
    r"""(?:^[ \t]*+\[?|[{,] *+)["']?(?:baseurl|languagecode|contentdir|defaultcontentlanguage"""
    r"""|permalinks|uglyurls|goldmark|markup|module|params)["']? *+[=:.\]]""",
    re.I | re.M,
)
_GLOB_SIGNS = {"**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")"}


@dataclass(frozen=True, slots=True)
class Config:
    settings: Fields
    themes: list[str]  # the folders of those that are in the repository
    languages: dict[str, Fields]  # the settings of each that is built, the default one first
    versions: list[str]  # likewise; one with no name if the site has none

    @property
    def base_url(self) -> str | None:
        return string(next(iter(self.languages.values())).get("baseurl")) or None


def read_config(project: Project) -> Config | None:
    """Return the config of a production build, or None if the marker is another tool's."""
    if project.shown(project.config).startswith("config.") and not _is_hugos(project):
        return None
    settings = _settings(project, project.root)
    themes = _themes(project, settings)
    for folder in themes:
        of_theme = _settings(project, folder)
        shared = (key for key in of_theme if key == "params" or _takes_from_themes(settings, key))
        settings = merged({key: of_theme[key] for key in shared}, settings)
    return Config(settings, themes, _languages(settings), _versions(settings))


def _is_hugos(project: Project) -> bool:
    """Say whether a file that is only called `config` is Hugo's. Zola's has `base_url`."""
    text = project.text(project.config) or ""
    has_content = "contentdir" in text.lower() or "mounts" in text
    if not (has_content or project.files(project.folder("content"))):
        return False
    if re.search(r"^base_url *=", text, re.M):
        return False
    folders = ("layouts", "archetypes", "themes")
    return bool(_OWN_KEY.search(text)) or any(project.files(project.folder(f)) for f in folders)


def _settings(project: Project, root: str) -> Fields:
    own = (f"{root}{name}.{syntax}" for name in ("hugo", "config") for syntax in _SYNTAXES)
    first = next(filter(project.exists, own), None)
    settings = lowered(project.data(first)) if first else {}
    for environment in ("_default", "production"):
        for path in project.files(f"{root}config/{environment}/"):
            name, _, syntax = path.removeprefix(folder_of(path)).lower().rpartition(".")
            if syntax in _SYNTAXES:
                settings = merged(settings, _under_its_key(name, project.data(path)))
    return settings


def _under_its_key(name: str, value: object) -> Fields:
    """Place a file of the config folder: `params.de` holds `languages.de.params`."""
    key, _, language = name.partition(".")
    placed = lowered({key: value})
    if key in ("hugo", "config"):
        placed = mapping(placed[key])
    elif list(mapping(placed[key])) == [key]:
        placed = placed[key]
    if not language:
        return placed
    return {"languages": {language: placed.get("languages", placed)}}


def lowered(value: object) -> Fields:
    def lower(each: object) -> Any:
        if isinstance(each, list):
            return [lower(item) for item in each]
        return lowered(each) if isinstance(each, dict) else each

    return {key.lower(): lower(each) for key, each in mapping(value).items()}


def _themes(project: Project, settings: Fields) -> list[str]:
    imports = (string(dig(each, "path")) for each in sequence(dig(settings, "module", "imports")))
    names = filter(None, [*map(string, sequence(settings.get("theme"))), *imports])
    places = (string(settings.get("themesdir"), "themes"), "_vendor")
    folders = (project.folder(place, name) for name in names for place in places)
    return [folder for folder in folders if project.files(f"{folder}layouts/")]


def _takes_from_themes(settings: Fields, key: str) -> bool:
    return (dig(settings, key, "_merge") or settings.get("_merge")) == "deep"


def _languages(settings: Fields) -> dict[str, Fields]:
    stated = {k: mapping(v) for k, v in mapping(settings.get("languages")).items() if k != "_merge"}
    default = string(settings.get("defaultcontentlanguage"), "en").lower()
    disabled = [string(each).lower() for each in sequence(settings.get("disablelanguages"))]
    built = [k for k, own in stated.items() if k not in disabled and not flag(own.get("disabled"))]
    built.sort(key=lambda key: key != default)
    # A language's locale is its own, whatever the site's is.
    common = settings | ({"locale": None, "languagecode": None} if len(stated) > 1 else {})
    return {key: merged(common, stated.get(key, {})) for key in built or [default]}


def _versions(settings: Fields) -> list[str]:
    stated = mapping(settings.get("versions"))
    default = string(settings.get("defaultcontentversion")).lower()

    def rank(name: str) -> tuple[bool, float, list[int]]:
        weight = dig(stated, name, "weight")
        newest_first = [-int(number) for number in re.findall(r"\d{1,9}", name)]
        return name != default, weight if isinstance(weight, int) else float("inf"), newest_first

    return sorted(stated, key=rank) or [""]


def matches(glob: str, text: str) -> bool:
    """Match a glob such as `/docs/{a,b}/**`, whatever the case."""
    return is_found(_as_pattern(glob), text)


def is_selected(globs: object, text: str) -> bool:
    """Match a list of globs, in which the first match decides and `! ` excludes."""
    stated = [string(each) for each in sequence(globs)]
    deciding = next((each for each in stated if matches(each.removeprefix("! "), text)), None)
    if deciding is None:
        return all(each.startswith("! ") for each in stated)
    return not deciding.startswith("! ")


@lru_cache(maxsize=1024)
def _as_pattern(glob: str) -> str:
    def translated(sign: re.Match[str]) -> str:
        if len(sign[0]) > 2:
            return sign[0].replace("[!", "[^", 1)
        return _GLOB_SIGNS.get(sign[0]) or re.escape(sign[0])

    return "(?i)^(?:" + re.sub(r"\*\*|\[[^\[\]]++\]|.", translated, glob) + ")$"
