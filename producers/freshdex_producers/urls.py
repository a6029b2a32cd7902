"""Normalize URLs, which identify pages. Most other functions here need a normalized URL."""

import os
import re
import string
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Literal
from urllib.parse import quote, unquote, unquote_to_bytes

from freshdex_producers.secrets import scrubbed

MAX_URL_LENGTH = 2048

UrlStyle = Literal["file", "slash", "html", "bare"]  # how a site publishes a file
GeneratorName = Literal[
    "auto", "none", "mkdocs", "docusaurus", "hugo", "sphinx", "jekyll", "vitepress", "mdbook"
]

_DEFAULT_PORTS = {"http": 80, "https": 443}
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")

_URL = re.compile(r"(https?)://([^/\\?#]*)([^?#]*)\??([^#]*)", re.IGNORECASE | re.ASCII)
_OF_A_FILE = re.compile(r"file:///|rclone://|git\+\w+://")
_HOST_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_ENDS_IN_NUMBER = re.compile(r"(^|\.)(\d+|0x[0-9a-f]*)$")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_ESCAPE_OR_UNSAFE = re.compile(r"%([0-9A-Fa-f]{2})|[^A-Za-z0-9\-._~!$&'()*+,;=:@/?]")
_PATH_SESSION = re.compile(r";jsessionid=[^/;]*", re.IGNORECASE)
_INDEX_FILE = re.compile(r"/(index\.(html?|php)|default\.(html?|aspx?))$", re.IGNORECASE)

# Only names that never choose content: `ref`, `source` and `sid` do on some sites.
_TRACKING = re.compile(
    r"(utm_\w+|(pk|mtm)_(campaign|source|medium|content|keyword|kwd|cid)|mc_[ce]id|mkt_tok"
    r"|(g|d|fb|tt|tw|y)clid|msclkid|[gw]braid|gad_(source|campaignid)|srsltid|igshid"
    r"|_ga|_gl|_hsenc|_hsmi|__hs(tc|sc|fp)|li_fat_id|phpsessid|jsessionid)(=|$)",
    re.IGNORECASE,
)


class InvalidUrl(ValueError):
    """Text that cannot be a page's address. The message never repeats a password."""

    def __init__(self, text: str, problem: str) -> None:
        super().__init__(redact(text), problem)

    def __str__(self) -> str:
        return "{!r} {}".format(*self.args)


def normalize(url: str, *, keep_tracking: bool = False) -> str:
    """Return the one ASCII form of `url`: `HTTP://Ex.com:80/a/../%7Eb#top` is `http://ex.com/~b`."""
    url = url.strip()
    _check_length(url, url.partition("#")[0])
    if _UNPRINTABLE.search(url):
        raise InvalidUrl(url, "holds a control character or a broken byte: type it again")
    parts = _URL.match(url)
    if parts is None:
        raise InvalidUrl(url, _scheme_problem(url))
    scheme = parts[1].lower()
    path, query = _escape(parts[3].replace("\\", "/")), _escape(parts[4])
    if not keep_tracking:
        path = _PATH_SESSION.sub("", path)
        query = "&".join(p for p in query.split("&") if p and not _TRACKING.match(p))
    normal = f"{scheme}://{_authority(url, scheme, parts[2])}{_resolve_dots(path)}"
    normal += f"?{query}" if query else ""
    _check_length(url, normal)
    return normal


def quote_path(path: str | bytes) -> str:
    """Escape a file's path for a URL, in the form that `normalize` leaves unchanged."""
    return quote(os.fsencode(path), safe="/!$&'()*+,;=:@")


def file_url(path: str | bytes) -> str:
    return f"file://{quote_path(path)}"


def identity(url: str) -> str:
    """Normalize a URL to look a page up. Unlike `normalize`, accept a file's or a tree's URL."""
    address, mark, fragment = url.strip().partition("#")
    if not _UNPRINTABLE.search(url) and fragment.startswith("source="):  # a tree's URL
        return address + mark + fragment
    if not _UNPRINTABLE.search(url) and _OF_A_FILE.match(address):
        return quote_path(unquote_to_bytes(address))
    return normalize(url)


def origin(url: str) -> str:
    """Return a URL's scheme, host and any explicit port, with no slash after them."""
    return "/".join(url.split("/", 3)[:3])


def path_and_query(url: str) -> tuple[str, str]:
    path, _, query = url[len(origin(url)) :].partition("?")
    return path, query


def host_key(url: str) -> str:
    """Return a URL's `host:port`, the unit that politeness limits apply to."""
    host, port = _host_and_port(url)
    return f"{host}:{port or _DEFAULT_PORTS[url.partition(':')[0]]}"


def same_site(a: str, b: str) -> bool:
    """Return whether two URLs differ at most in scheme, a leading `www.`, path and query."""
    (host_a, port_a), (host_b, port_b) = _host_and_port(a), _host_and_port(b)
    return port_a == port_b and host_a.removeprefix("www.") == host_b.removeprefix("www.")


def alias_key(url: str) -> str:
    """Return a key shared by URL aliases, such as `/guide`, `/guide/` and `/guide/index.html`."""
    path, query = path_and_query(url)
    return origin(url) + _INDEX_FILE.sub("", path).rstrip("/") + (f"?{query}" if query else "")


def literal_host(url: str) -> str | None:
    """Return the host, without brackets, if it is written as `localhost` or as an IP address."""
    host = _host_and_port(url)[0].strip("[]")
    try:
        return host if host == "localhost" else str(ip_address(host))
    except ValueError:
        return None


def redact(text: str) -> str:
    """Shorten a refused address for a message, and mask anything that may be a password."""
    text = scrubbed(text)
    before, at, after = text.rpartition("@")
    if at:
        scheme = re.match(r"[A-Za-z]{1,10}://", before)
        text = f"{scheme[0] if scheme else ''}***@{after}"
    return text if len(text) <= 100 else f"{text[:97]}..."


def _check_length(url: str, form: str) -> None:
    if len(form) > MAX_URL_LENGTH:
        raise InvalidUrl(url, f"is over {MAX_URL_LENGTH:,} characters long: use a shorter address")


def _scheme_problem(url: str) -> str:
    if re.match(r"https?:", url, re.IGNORECASE):
        return "is misspelled: put // after the scheme"
    if re.match(r"[\w+.-]+://|(mailto|javascript|data|tel|file):", url, re.IGNORECASE):
        return "is not a web address: only http:// and https:// can be fetched"
    return "has no scheme: write the whole address, starting with https:// or http://"


def _authority(url: str, scheme: str, authority: str) -> str:
    if "@" in authority:
        raise InvalidUrl(
            url, "holds credentials: take them out, and give them in `fetch.headers_env`"
        )
    written_host, port = _split_authority(authority)
    try:
        host = _host(written_host)
    except ValueError:
        raise InvalidUrl(url, "has no valid host name or IP address: check its spelling") from None
    if port and not (port.isascii() and port.isdigit() and 0 < int(port) < 65536):
        raise InvalidUrl(url, "has a bad port: use a number from 1 to 65535")
    return f"{host}:{int(port)}" if port and int(port) != _DEFAULT_PORTS[scheme] else host


def _host(host: str) -> str:
    if host.startswith("[") and host.endswith("]") and "%" not in host:
        return f"[{IPv6Address(host[1:-1])}]"
    host = unquote(host)
    if not host.isascii():
        import idna  # its tables are slow to load, and seldom needed

        host = idna.encode(host, uts46=True).decode()
    host = host.lower().removesuffix(".")
    if _ENDS_IN_NUMBER.search(host):
        # Resolvers read 127.1 and 0x7f000001 as addresses. Only the dotted form is let through.
        return str(IPv4Address(host))
    if len(host) > 253 or not _HOST_NAME.fullmatch(host):
        raise ValueError(host)
    return host


def _split_authority(authority: str) -> tuple[str, str]:
    host, colon, port = authority.rpartition(":")
    return (host, port) if colon and not authority.endswith("]") else (authority, "")


def _host_and_port(url: str) -> tuple[str, str]:
    return _split_authority(url.split("/", 3)[2])


def _escape(text: str) -> str:
    """Escape what must be, unescape what never needs to be, and leave the rest as written."""

    def rewrite(found: re.Match[str]) -> str:
        if found[1] is None:
            return quote(found[0])
        character = chr(int(found[1], 16))
        return character if character in _UNRESERVED else found[0].upper()

    return _ESCAPE_OR_UNSAFE.sub(rewrite, text)


def _resolve_dots(path: str) -> str:
    kept: list[str] = []
    segments = path.split("/")[1:]
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments and segments[-1] in (".", ".."):
        kept.append("")
    return "/" + "/".join(kept)
