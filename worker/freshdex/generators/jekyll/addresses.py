"""Fill in Jekyll's permalinks."""

import re
import unicodedata
from datetime import datetime
from urllib.parse import unquote

from freshdex.generators.data import Fields, string
from freshdex.generators.jekyll.config import Config

_STYLES = {
    "date": "/:categories/:year/:month/:day/:title:output_ext",
    "pretty": "/:categories/:year/:month/:day/:title/",
    "ordinal": "/:categories/:year/:y_day/:title:output_ext",
    "weekdate": "/:categories/:year/W:week/:short_day/:title:output_ext",
    "none": "/:categories/:title:output_ext",
}
_DATE_FORMATS = {
    "year": "%Y",
    "month": "%m",
    "day": "%d",
    "hour": "%H",
    "minute": "%M",
    "second": "%S",
    "short_year": "%y",
    "short_month": "%b",
    "long_month": "%B",
    "y_day": "%j",
    "w_year": "%G",
    "week": "%V",
    "w_day": "%u",
    "short_day": "%a",
    "long_day": "%A",
}


def page_address(config: Config, path: str, fields: Fields) -> str:
    """Return the address of a file that is in no collection. `path` has no suffix."""
    folder, _, name = path.rpartition("/")
    usual = "/:path/" if name == "index" else "/:path/:basename" + _ending(config)
    return _filled(string(fields.get("permalink")) or usual, {"path": folder, "basename": name})


def document_address(
    config: Config, collection: str, path: str, fields: Fields, date: datetime | None
) -> str:
    """Return the address of a post or another document. `path` is from its collection's folder."""
    usual = "/:collection/:path" + _ending(config)
    if collection == "posts":
        usual = _STYLES.get(style := _style(config), style)
    pattern = string(fields.get("permalink") or config.collections[collection].get("permalink"))
    slug, categories = string(fields.get("slug")), list(map(string, fields["categories"]))
    values = {
        "collection": collection,
        "path": path,
        "name": slugify(path.rpartition("/")[2]),
        "title": slugify(slug, also="._~!$&'()+,;=@", keep_case=True),
        "slug": slugify(slug),
        "categories": "/".join(dict.fromkeys(each.lower() for each in categories)),
        "slugified_categories": "/".join(dict.fromkeys(map(slugify, categories))),
    }
    if date:
        values |= {name: date.strftime(form) for name, form in _DATE_FORMATS.items()}
        values |= {"i_day": str(date.day), "i_month": str(date.month)}
    return _filled(pattern or usual, values)


def slugify(text: str, *, also: str = "", keep_case: bool = False) -> str:
    def is_kept(sign: str) -> bool:
        return sign in also or sign.isdecimal() or unicodedata.category(sign)[0] in "LM"

    slug = "-".join("".join(sign if is_kept(sign) else " " for sign in text).split())
    return slug if keep_case else slug.lower()


def _style(config: Config) -> str:
    return string(config.settings.get("permalink")) or "date"


def _ending(config: Config) -> str:
    """Return how the site's style of permalink ends. Every other page's address ends likewise."""
    pattern = _STYLES.get(style := _style(config), style)
    return next((ending for ending in ("/", ":output_ext") if pattern.endswith(ending)), "")


def _filled(pattern: str, values: dict[str, str]) -> str:
    values = values | {"output_ext": ".html"}
    names = "|".join(sorted(values, key=len, reverse=True))
    address = re.sub(f":({names})", lambda name: values[name[1]], unquote(pattern))
    return re.sub("//+", "/", address.replace("..", "/").replace("./", "")).lstrip("/")
