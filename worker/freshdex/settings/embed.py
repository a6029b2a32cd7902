"""Which model makes the vectors, and where it runs."""

from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, field_validator, model_validator

from freshdex.settings.section import Section


class EmbedSettings(Section):
    # A key typed in the wrong place must not come back in the error.
    model_config = ConfigDict(hide_input_in_errors=True)

    model: str = Field("sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    """A hub name or a folder; with `url`, the name that the server knows the model by."""
    precision: Literal["float32", "int8"] = "float32"
    """`int8` is faster on CPUs with integer dot products, and makes different vectors."""
    device: Literal["auto", "cpu"] = "auto"
    """`auto` embeds float32 passages on a CUDA GPU if there is one."""
    query_prompt: str | None = None
    """Put before each query. Unset: what the model declares, or its family is known to need."""
    passage_prompt: str | None = None
    """Put before each passage. Unset: what the model declares, or its family is known to need."""

    url: str | None = None
    """The base of an OpenAI-compatible API, such as `https://api.openai.com/v1`."""
    api_key_env: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """With `url`: the name, in capitals, of the environment variable that holds the key."""
    tokenizer: str | None = None
    """With `url`: a hub name or folder with the model's `tokenizer.json`. Unset: count bytes."""
    max_tokens: int = Field(512, ge=64)
    """With `url`: the longest text that the server's model reads, in tokens."""
    batch_size: int = Field(32, ge=1, le=2048)
    """With `url`: the most texts in one request."""
    timeout_seconds: float = Field(60, gt=0)
    """With `url`: how long to wait for the server's answer."""

    @field_validator("url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must be an http(s) address, such as https://api.openai.com/v1")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("must hold no password or query: name the key in `api_key_env`")
        return url.rstrip("/").removesuffix("/embeddings")

    @model_validator(mode="after")
    def _one_place_to_run(self) -> Self:
        if self.url and self.precision != "float32":
            raise ValueError("a server chooses its own precision: unset `precision` or `url`")
        for name in ("api_key_env", "tokenizer", "max_tokens"):
            if not self.url and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"`{name}` describes a server: set `url` too, or unset it")
        return self

    def identity(self) -> dict[str, Any]:
        """The fields that change vectors. `model_copy(update=...)` takes them back."""
        return self.model_dump(include={"model", "precision", "query_prompt", "passage_prompt"})
