"""A client for OpenAI's `POST /embeddings`, as OpenAI, Ollama, vLLM, TEI and llama.cpp serve it."""

import os
import random
import time
from collections.abc import Sequence
from itertools import count

import httpx
from pydantic import BaseModel, ValidationError

from freshdex.errors import OutageError, PageError, UsageError
from freshdex.reasons import Reason
from freshdex.settings.embed import EmbedSettings

RETRIES = 3
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 20  # a longer wait is an outage, which holds no worker
_BLAMES_THE_INPUT = (400, 413, 422)


class _Row(BaseModel):
    index: int
    embedding: list[float]


class _Answer(BaseModel):
    data: list[_Row]


class Refused(Exception):
    """The server answered with an error that this request's texts may have caused."""


class Endpoint:
    """Threads may share it."""

    def __init__(self, settings: EmbedSettings, key: str) -> None:
        self._url = f"{settings.url}/embeddings"
        self._model = settings.model
        self._key = key
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=settings.timeout_seconds,
        )

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """One row a text, in the order of the texts. The numbers are not checked."""
        response = self._post({"model": self._model, "input": texts, "encoding_format": "float"})
        if response.status_code in (*_BLAMES_THE_INPUT, 500):  # llama.cpp: 500 for a long text
            raise Refused(self._describe(response))
        if not response.is_success:
            remedy = {
                401: "Check the key that `embed.api_key_env` names.",
                403: "Check the key that `embed.api_key_env` names.",
                404: "Check `embed.model`, and `embed.url`, which usually ends in /v1.",
                429: "Check the account's limits, or run fewer workers.",
            }.get(response.status_code, "Check the server and `embed.url`.")
            raise OutageError(Reason.MODEL_UNAVAILABLE, f"{self._describe(response)}. {remedy}")
        try:
            rows = _Answer.model_validate_json(response.content).data
        except ValidationError:
            raise PageError(
                Reason.BAD_VECTOR, f"{self._url} did not answer with vectors."
            ) from None
        rows.sort(key=lambda row: row.index)
        if [row.index for row in rows] != list(range(len(texts))):
            raise PageError(Reason.BAD_VECTOR, f"{self._url} did not give one vector a text.")
        return [row.embedding for row in rows]

    def close(self) -> None:
        self._client.close()

    def _post(self, body: dict[str, object]) -> httpx.Response:
        for attempt in count():
            wait = FIRST_WAIT_SECONDS * 2**attempt * random.uniform(0.75, 1)
            try:
                response = self._client.post(self._url, json=body)
            except httpx.RequestError as error:
                if attempt == RETRIES or isinstance(error, httpx.TimeoutException):
                    raise OutageError(
                        Reason.MODEL_UNAVAILABLE,
                        f"No answer from {self._url} ({type(error).__name__}). "
                        "Check the server, `embed.url` and `embed.timeout_seconds`.",
                    ) from None
            else:
                wait = max(wait, _retry_after(response))
                passing = response.is_server_error or response.status_code in (408, 409, 429)
                if not passing or attempt == RETRIES or wait > LONGEST_WAIT_SECONDS:
                    break
            time.sleep(wait)
        return response

    def _describe(self, response: httpx.Response) -> str:
        # Servers quote a wrong key back, whole or in part.
        if response.status_code in (401, 403):
            return f"{self._url} answered {response.status_code}"
        words = response.text.replace(self._key, "[key]") if self._key else response.text
        return f"{self._url} answered {response.status_code}: {' '.join(words[:300].split())}"


def read_key(variable: str | None) -> str:
    if variable is None:
        return ""
    key = os.environ.get(variable, "").strip()
    if not key:
        raise UsageError(f"Set {variable}: `embed.api_key_env` says that it holds the key.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds characters that no key has. Copy the key again.")
    return key


def _retry_after(response: httpx.Response) -> float:
    try:
        return float(response.headers.get("Retry-After", 0))
    except ValueError:
        return 0
