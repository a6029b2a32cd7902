"""What the tables that name a server have in common."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field


def _plain_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an http(s) address, such as https://api.openai.com/v1")
    plain_query = re.fullmatch(r"(api-version=[\w.-]+)?", parts.query)
    if "@" in parts.netloc or parts.fragment or not plain_query:
        raise ValueError("may hold no password, and no query but api-version: see `api_key_env`")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/embeddings")).geturl()


Address = Annotated[str, AfterValidator(_plain_address)]
VariableName = Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")]
