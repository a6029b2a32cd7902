"""The settings of a source's git repository, and the parts of its address."""

import os
import re
from pathlib import Path
from typing import Annotated, NamedTuple, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from freshdex_producers.urls import normalize

PROTOCOLS = ("https", "http", "ssh", "git", "file")

_SCP_LIKE = re.compile(r"(?:[\w.-]+@)?(\w[\w.-]+):(?!//|:)(.+)")  # git@host:team/docs.git
# The "Clone" buttons of Bitbucket and Azure DevOps put an account's name in the address.
_ACCOUNT = re.compile(
    r"(?<=^https://)(?:[\w.-]+@(?=bitbucket\.org/)|([\w-]+)@(?=dev\.azure\.com/\1/))"
)


class Address(NamedTuple):
    """The parts of a remote repository's address."""

    scheme: str
    host: str
    port: str  # empty unless it is written
    path: str  # with no slash at either end

    @classmethod
    def of(cls, url: str) -> Self | None:
        """Take an address apart. None if it is a path on this disk."""
        if scp := _SCP_LIKE.fullmatch(url):
            return cls("ssh", scp[1].lower(), "", scp[2].strip("/"))
        if "://" not in url or (parts := urlsplit(url)).scheme == "file":
            return None
        port = re.split(r"[@\]]", parts.netloc)[-1].partition(":")[2]
        return cls(parts.scheme, parts.hostname or "", port, parts.path.strip("/"))

    @property
    def is_http(self) -> bool:
        return self.scheme.startswith("http")

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def web_origin(self) -> str:
        """The origin of its web pages, if its server has any."""
        if self.is_http:
            return f"{self.scheme}://{self.authority}"
        return f"https://{self._replace(port='').authority}"


def absolute_path(folder: str, path: str) -> str:
    """Make `path` absolute from `folder`. Symlinks stay, since a deploy may repoint them."""
    return os.path.abspath(Path(folder, os.path.expanduser(path)))  # noqa: PTH100, PTH111


def _address(url: str) -> str:
    url = _ACCOUNT.sub("", url.strip())
    scheme = url.partition("://")[0] if "://" in url else None
    if not (url and url.isprintable()) or url.startswith("-") or "::" in url.partition("/")[0]:
        raise ValueError("write it as for `git clone`: an https:// or ssh address, or a path")
    if scheme is None:
        return url if _SCP_LIKE.fullmatch(url) else url.rstrip("/") or "/"
    if scheme not in PROTOCOLS:
        raise ValueError(f"a repository's address starts with one of {', '.join(PROTOCOLS)}")
    parts = urlsplit(url)
    if parts.password or parts.query or (parts.username and scheme.startswith("http")):
        raise ValueError(
            "settings are stored, so take the credentials out of the address, and name the "
            "variable that holds them in `token_env`"
        )
    return unquote(parts.path) if scheme == "file" else url.rstrip("/")


def _ref(ref: str) -> str:
    if not re.fullmatch(r"[^\s:*?\[\\^~+-][^\s:*?\[\\^~]*", ref) or not ref.isprintable():
        raise ValueError("a ref is the name of one branch or tag, or a commit's whole hash")
    return ref


def _inner_path(path: str) -> str:
    parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
    if ".." in parts or not path.isprintable():
        raise ValueError("write a path from the top of the repository, such as docs/guide")
    return "/".join(parts)


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("give the name of an environment variable, in capitals, not its value")
    return name


Variable = Annotated[str, AfterValidator(_variable)]


class Repository(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    url: Annotated[str, AfterValidator(_address)]
    ref: Annotated[str, AfterValidator(_ref)] = "HEAD"
    path: Annotated[str, AfterValidator(_inner_path)] = ""
    token_env: Variable | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, written: object) -> object:
        return {"url": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _has_a_host(self) -> "Repository":
        if address := Address.of(self.url):
            normalize(address.web_origin)
        return self

    @property
    def is_local(self) -> bool:
        return Address.of(self.url) is None

    @property
    def name(self) -> str:
        return re.split("[/:]", self.url.removesuffix(".git").rstrip("/"))[-1]

    def rooted_at(self, folder: str) -> "Repository":
        absolute = {"url": absolute_path(folder, self.url)} if self.is_local else {}
        return self.model_copy(update=absolute)
