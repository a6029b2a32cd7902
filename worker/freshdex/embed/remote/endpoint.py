"""A client for OpenAI's `POST /embeddings`, and for the quirks of compatible servers."""

from collections.abc import Sequence
from contextlib import suppress

import httpx
from pydantic import BaseModel, ValidationError

from freshdex.errors import OutageError, PageError, ThrottledError
from freshdex.model_server import INPUT_REFUSED, KEY_REFUSED, ModelServer, NoAnswer, Retries
from freshdex.reasons import Reason
from freshdex.retrying import retry_after
from freshdex.settings.embed import EmbedSettings

TRIES = 4
FIRST_WAIT_SECONDS = 0.5
PATIENCE_SECONDS = 20  # the most that a worker waits, in all, between the tries of one request
_REMEDIES = {
    **dict.fromkeys(KEY_REFUSED, "Check the key that `embed.api_key_env` names."),
    404: "Check `embed.model`, and `embed.url`, which usually ends in /v1.",
}


class _Row(BaseModel):
    index: int | None = None
    embedding: list[float]


class _Answer(BaseModel):
    data: list[_Row]


class Refused(Exception):
    """The server answered with an error that this request's texts may have caused."""


class Endpoint:
    """A thread-safe client for the `/embeddings` route of one server."""

    def __init__(self, settings: EmbedSettings, key: str) -> None:
        base, _, query = str(settings.url).partition("?")
        self._url = f"{base}/embeddings"
        self._settings = settings
        url = f"{self._url}?{httpx.QueryParams(query)}".removesuffix("?")
        self._server = ModelServer(url, key, timeout=settings.timeout_seconds)

    def embed(
        self, texts: Sequence[str], *, as_query: bool = False, may_wait: bool = True
    ) -> list[list[float]]:
        """Return one vector for each text, in the order of the texts, with its numbers unchecked.

        Without `may_wait`, a rate limit is raised at once, so the caller can tell other workers.
        """
        response = self._post(self._body(texts, as_query), may_wait)
        try:
            rows = _Answer.model_validate_json(response.content).data
        except ValidationError:
            raise PageError(
                Reason.BAD_VECTOR, f"{self._url} did not answer with vectors."
            ) from None
        # Gemini leaves out an index of 0, and some servers all of them.
        numbered = any(row.index is not None for row in rows)
        placed = {(row.index or 0) if numbered else n: row.embedding for n, row in enumerate(rows)}
        if len(rows) != len(texts) or placed.keys() != set(range(len(texts))):
            raise PageError(Reason.BAD_VECTOR, f"{self._url} did not give one vector a text.")
        return [placed[n] for n in range(len(texts))]

    def is_ollama(self) -> bool:
        with suppress(httpx.RequestError):
            greeting = self._server.client.get(httpx.URL(self._url).copy_with(path="/")).text
            return ":" in self._settings.model or greeting.startswith("Ollama")
        return ":" in self._settings.model

    def close(self) -> None:
        self._server.close()

    def _body(self, texts: Sequence[str], as_query: bool) -> dict[str, object]:
        # No `encoding_format`: floats are every server's default, and Voyage refuses the word.
        model, size = self._settings.model, self._settings.dimensions
        extra: dict[str, object] = {"dimensions": size}
        if model.startswith("voyage"):
            kind = "query" if as_query else "document"
            extra = {"output_dimension": size, "input_type": kind, "truncation": False}
        return {"model": model, "input": texts} | {k: v for k, v in extra.items() if v is not None}

    def _post(self, body: dict[str, object], may_wait: bool) -> httpx.Response:
        def is_retryable(response: httpx.Response) -> bool:
            transient = response.is_server_error or response.status_code in (408, 409, 429)
            return transient and (may_wait or not _is_throttled(response))

        retries = Retries(is_retryable, TRIES, FIRST_WAIT_SECONDS, PATIENCE_SECONDS)
        try:
            response = self._server.post(body, retries)
        except NoAnswer as error:
            raise OutageError(
                Reason.MODEL_UNAVAILABLE,
                f"No answer from {self._url} ({error}). "
                "Check the server, `embed.url` and `embed.timeout_seconds`.",
            ) from None
        if response.is_success:
            return response
        detail = self._server.describe(response, max_chars=300)
        if response.status_code in (*INPUT_REFUSED, 500):  # llama.cpp: 500 for a long text
            raise Refused(detail)
        if _is_throttled(response):
            remedy = "Check the account, or set `embed.tokens_per_minute`."
            raise ThrottledError(f"{detail}. {remedy}", retry_after(response.headers))
        remedy = _REMEDIES.get(response.status_code, "Check the server and `embed.url`.")
        raise OutageError(Reason.MODEL_UNAVAILABLE, f"{detail}. {remedy}")


def _is_throttled(response: httpx.Response) -> bool:
    status = response.status_code
    return status == 429 or (status == 503 and bool(retry_after(response.headers)))
