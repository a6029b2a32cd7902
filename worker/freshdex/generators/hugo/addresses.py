"""The address of a Hugo page: from its place, its front matter and the config's permalinks."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, tzinfo

from freshdex.generators.data import dig, flag, mapping, moment, sequence, string, time_zone
from freshdex.generators.hugo.content import Content, Node, is_target, key_of
from freshdex.generators.project import folder_of, join

_ALIASES = {
    "publishdate": ("publishdate", "pubdate", "published"),
    "expirydate": ("expirydate", "unpublishdate"),
    "lastmod": ("lastmod", "modified"),
}
_DATE_KEYS = {
    "date": ("date", "publishdate", "lastmod"),
    "publishdate": ("publishdate", "date"),
    "expirydate": ("expirydate",),
}
_DATED_NAME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[-T]\d\d-\d\d-\d\d)?[ _-]*(.*)")
_DAY_IN_WORDS = re.compile(r"\d\d? [A-Z][a-z]{2} \d{4}")
_TOKEN = re.compile(r"(?<!\\):(\w+)(?:\[(last|\d{0,9})(:?)(last|\d{0,9})\])?")
# The tokens of dates, and the parts of Go's layouts.
_DATE_FORMATS = {
    "year": "%Y",
    "month": "%m",
    "monthname": "%B",
    "day": "%d",
    "weekday": "%w",
    "weekdayname": "%A",
    "2006": "%Y",
    "06": "%y",
    "01": "%m",
    "02": "%d",
    "Jan": "%b",
    "January": "%B",
    "Mon": "%a",
    "Monday": "%A",
}


def date_of(content: Content, node: Node, name: str) -> datetime | None:
    """Return a page's "date", "publishdate" or "expirydate", from the first key that has it."""
    for key in _date_keys(content, name):
        values = [node.fields.get(alias) for alias in _ALIASES.get(key, [key])]
        if key == ":filename" and (dated := _DATED_NAME.fullmatch(_name(node))):
            values = [dated[1]]
        if found := next(
            filter(
                None,
                (_moment(each, time_zone(content.settings.get("timezone"))) for each in values),
            ),
            None,
        ):
            return found
    return None


def _moment(value: object, zone: tzinfo) -> datetime | None:
    with suppress(ValueError):
        if written := _DAY_IN_WORDS.search(string(value)):
            return datetime.strptime(written[0], "%d %b %Y").replace(tzinfo=zone)
    return moment(value, zone)


def _date_keys(content: Content, name: str) -> list[str]:
    stated = sequence(dig(content.settings, "frontmatter", name)) or [":default"]
    keys = (string(each).lower() for each in stated)
    return [each for key in keys for each in (_DATE_KEYS[name] if key == ":default" else [key])]


def address_of(content: Content, node: Node) -> str:
    if node.kind == "home":
        return _prefixed(content, "")
    if url := string(node.fields.get("url")):
        path = join(_expanded(url, content, node))
        path += "/" if url.endswith("/") or "." not in path else ""
        path = re.sub(r"(?:^|(?<=/))index\.html$", "", path.lstrip("/"))
        return _prefixed(content, path, with_language=not url.startswith("/"))
    if pattern := _permalink(content, node):
        path = join(_expanded(pattern, content, node))
    else:
        slug = _slug(content, node) if node.kind == "page" else ""
        place = node.place if _keeps_case(content) else key_of(node.place)
        path = folder_of(place) + slug if slug else place
    ugly = content.settings.get("uglyurls")
    is_ugly = flag(ugly) or flag(dig(ugly, key_of(node.place).partition("/")[0]))
    ending = ".html" if is_ugly and node.kind == "page" else "/"
    return _prefixed(content, (_sanitized(content, path) + ending).lstrip("/"))


def _prefixed(content: Content, path: str, *, with_language: bool = True) -> str:
    """Put a version's and a language's folder before a path, or the language's own host."""
    config, settings = content.config, content.settings
    if content.language != next(iter(config.languages)):
        has_folder = with_language
    else:
        has_folder = with_language and flag(settings.get("defaultcontentlanguageinsubdir"))
    host = string(dig(config.settings, "languages", content.language, "baseurl"))
    if has_folder and not (host and len(config.languages) > 1):
        path = f"{content.language}/{path}"
    is_default = content.version == config.versions[0]
    if content.version and (not is_default or flag(settings.get("defaultcontentversioninsubdir"))):
        path = f"{content.version}/{path}"
    return f"{host.rstrip('/')}/{path}" if "://" in host and host != config.base_url else path


def _permalink(content: Content, node: Node) -> str:
    stated = content.settings.get("permalinks")
    if isinstance(stated, list):
        rules = (
            each for each in map(mapping, stated) if is_target(each.get("target"), content, node)
        )
        return string(next(rules, {}).get("pattern"))
    patterns = mapping(stated) if node.kind == "page" else {}
    patterns |= mapping(dig(stated, node.kind))
    by_section = {key.strip(" /"): string(pattern) for key, pattern in patterns.items()}
    key = key_of(node.place)
    sections = [key[:at] for at, sign in enumerate(f"{key}/") if sign == "/"]
    sections += [] if "/" in key else [""]
    return next(filter(None, map(by_section.get, sections)), "")


def _expanded(pattern: str, content: Content, node: Node) -> str:
    """Replace the tokens of a permalink, such as `:year` and `:sections[1:]`."""
    date = date_of(content, node, "date") or datetime(1, 1, 1)
    slug, title, name = _slug(content, node), string(node.fields.get("title")), _name(node)
    file_name = name if node.kind == "page" else ""
    sections = _sections(content, node)
    values = {
        **{token: date.strftime(form) for token, form in _DATE_FORMATS.items()},
        "1": str(date.month),
        "2": str(date.day),
        "yearday": str(date.timetuple().tm_yday),
        "title": title,
        "slug": slug or title,
        "filename": file_name,
        "slugorfilename": slug or file_name,
        "contentbasename": name,
        "slugorcontentbasename": slug or name,
    }
    lists = {"sections": list(map(_name_of, sections))}
    lists["sectionslugs"] = [_section_slug(content, place) for place in sections]
    values |= {token[:-1]: "".join(names[:1]) for token, names in lists.items()}

    def value(token: re.Match[str]) -> str:
        if (names := lists.get(token[1])) is None:
            return _sanitized(content, values[token[1]]) if token[1] in values else token[0]
        first, last = (-1 if n == "last" else int(n) if n else None for n in token.group(2, 4))
        is_one = first is not None and not token[3]
        return _sanitized(content, "/".join(names[first:][:1] if is_one else names[first:last]))

    return _TOKEN.sub(value, pattern).replace("\\:", ":")


def _sections(content: Content, node: Node) -> list[str]:
    """Return the places of a page's sections. Below the top, only `_index` makes a folder one."""
    nearest = next((each.place for each in content.above(node.place) if each.kind == "section"), "")
    place = nearest or folder_of(node.place).partition("/")[0]
    return [place[:at] for at, sign in enumerate(f"{place}/") if sign == "/" and at]


def _section_slug(content: Content, place: str) -> str:
    fields = node.fields if (node := content.nodes.get(key_of(place))) else {}
    return string(fields.get("slug") or fields.get("title")) or _name_of(place)


def _slug(content: Content, node: Node) -> str:
    if stated := string(node.fields.get("slug")).strip("-"):
        return stated
    is_dated = any(":filename" in _date_keys(content, name) for name in _DATE_KEYS)
    return dated[2] if is_dated and (dated := _DATED_NAME.fullmatch(_name(node))) else ""


def _name(node: Node) -> str:
    return _name_of(node.place)


def _name_of(place: str) -> str:
    return place.rpartition("/")[2]


def _keeps_case(content: Content) -> bool:
    return flag(content.settings.get("disablepathtolower"))


def _sanitized(content: Content, path: str) -> str:
    """Return a path with a hyphen for each gap, and without the signs that Hugo drops."""
    if flag(content.settings.get("removepathaccents")):
        path = without_accents(path)
    kept = "".join(c for c in path if c.isspace() or c in "./\\_#+~-@" or _is_letter_or_digit(c))
    path = re.sub(r"(?<![\s-])\s++(?!-)", "-", kept.strip())
    path = "".join(path.split())
    return path if _keeps_case(content) else path.lower()


def _is_letter_or_digit(sign: str) -> bool:
    return sign.isdecimal() or unicodedata.category(sign)[0] in "LM"


def without_accents(text: str) -> str:
    letters = (c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c) != "Mn")
    return unicodedata.normalize("NFC", "".join(letters))
