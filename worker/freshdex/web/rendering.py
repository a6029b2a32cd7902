"""Render the templates, with filters for times, numbers and addresses."""

import base64
import hashlib
import re
import secrets
import shlex
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from freshdex import __version__
from freshdex.operations.read import addresses
from freshdex.printable import printable

# A caller who is refused cannot fetch the style sheet either, so that one page carries it.
_FRAME = (files("freshdex.web") / "static/frame.css").read_text("utf-8")
REFUSAL_STYLE_HASH = f"sha256-{base64.b64encode(hashlib.sha256(_FRAME.encode()).digest()).decode()}"

_INNER_SPACE = re.compile(r"(?<!%20)%20(?!%20|$)")  # HTML would hide a second one, or the last
_SECONDS_IN = {"year": 31_557_600, "month": 2_629_800, "day": 86_400, "hour": 3600, "minute": 60}


def render(template: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    return HTMLResponse(printable(_environment.get_template(template).render(context)), status)


def link(path: str, /, **query: object) -> str:
    """Return a URL of the inspector, leaving out the parameters that are unset."""
    given = urlencode(
        {name: value for name, value in query.items() if value}, doseq=True, safe=":/"
    )
    return f"{path}?{given}" if given else path


def plural(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def duration(seconds: float) -> str:
    for unit, size in _SECONDS_IN.items():
        if seconds >= size:
            return plural(int(seconds // size), unit)
    return plural(int(seconds), "second")


def when(moment: float | str | None) -> Markup:
    """Show a time as how long ago or how soon it is, with the exact time as a tooltip."""
    if moment is None:
        return Markup('<span class="faint">never</span>')
    at = _time(moment)
    age = (datetime.now(UTC) - at).total_seconds()
    words = f"{duration(age)} ago" if age > 0 else f"in {duration(-age)}"
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(
        at.isoformat(timespec="seconds"), "just now" if -1 < age < 10 else words
    )


def _time(moment: float | str) -> datetime:
    if isinstance(moment, str):
        return datetime.fromisoformat(moment)
    return datetime.fromtimestamp(moment, UTC)


def readable(url: str) -> str:
    """Decode a URL for display, with the spaces in its path. A browser takes it back as it is."""
    path, mark, query = addresses.readable(url).partition("?")
    return _INNER_SPACE.sub(" ", path) + mark + query


def bare(url: str) -> str:
    """Return a URL in readable form, without its scheme."""
    return readable(url).partition("://")[2] or url


def as_words(value: object) -> str:
    """Write a value of a page's metadata as a person would, such as labels as `team=docs`."""
    if isinstance(value, dict):
        value = [f"{key}={each}" for key, each in value.items()]
    return ", ".join(value) if isinstance(value, list) else str(value or "")


def with_code(text: str) -> Markup:
    """Turn the backticks in one of our own messages into `<code>` elements."""
    parts = text.split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if odd % 2 else part
        for odd, part in enumerate(parts)
    )


_environment = Environment(
    loader=PackageLoader("freshdex.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals |= {"link": link, "release": __version__, "frame_style": Markup(_FRAME)}
_environment.globals["nonce"] = secrets.token_urlsafe  # by which a form sent twice is one action
_environment.filters |= {
    "number": "{:,}".format,
    "plural": plural,
    "duration": duration,
    "when": when,
    "with_code": with_code,
    "quoted": shlex.quote,
    "date": lambda moment: f"{_time(moment):%Y-%m-%d %H:%M:%S} UTC",
    "exact": lambda moment: _time(moment).isoformat(),
    "readable": readable,
    "bare": bare,
    "as_words": as_words,
}
_environment.tests["web_address"] = re.compile(r"https?://").match
