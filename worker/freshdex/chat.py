"""A client for an OpenAI-compatible `/chat/completions` endpoint. Every use of chat has it."""

import json
import os
import re
import time
from collections.abc import Mapping
from typing import Any, Self

import httpx

from freshdex import model_server
from freshdex.errors import FreshdexError, UsageError
from freshdex.settings.chat import ChatSettings

ATTEMPTS = 4
_SHORTEST_SECRET = 12  # a local server's key may be a plain word, such as "none"


class ChatError(FreshdexError):
    """The endpoint gave no usable reply to this request."""


class ChatDownError(ChatError):
    """The endpoint is down or misconfigured, so other requests would fail too."""


class Chat:
    """A thread-safe chat client. The key is sent only to `url` and appears in no error."""

    def __init__(
        self,
        url: str,
        *,
        key_env: str | None = None,
        key_setting: str = "--chat-key-env",
        timeout: float = ChatSettings().timeout_seconds,
        backoff: float = 1,
    ) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo:
            raise UsageError(
                "--chat-url must look like http://localhost:11434/v1, with no password in it."
            )
        key = os.environ.get(key_env, "").strip() if key_env else ""
        if key_env and not re.fullmatch(r"[!-~]+", key):
            # Not echoed: people pass the key itself here by mistake.
            raise UsageError(f"{key_setting} must name an environment variable that holds the key.")
        url = model_server.route_url(address, "/chat/completions")
        self._server = model_server.ModelServer(url, key, timeout=timeout)
        self._has_secret = len(key) >= _SHORTEST_SECRET
        self._timeout = timeout
        self._retries = model_server.Retries(_is_retryable, ATTEMPTS, backoff, patience=timeout)
        self._unsupported: frozenset[str] = frozenset()  # parameters that the server refuses

    @classmethod
    def configured(cls, settings: ChatSettings, *, backoff: float = 1) -> Self:
        """Return a client for the `[chat]` table."""
        return cls(
            str(settings.url),
            key_env=settings.api_key_env,
            key_setting="`chat.api_key_env`",
            timeout=settings.timeout_seconds,
            backoff=backoff,
        )

    def complete(
        self,
        model: str,
        instructions: str,
        message: str,
        *,
        schema: Mapping[str, Any] | None = None,
        seconds: float | None = None,
    ) -> str:
        """Return the model's reply within `seconds`, or else the timeout, retries included.

        A server that can do so holds the reply to the JSON `schema`. Others ignore it.
        """
        body: dict[str, Any] = {
            "model": model,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": message},
            ],
            "temperature": 0,
        }
        if schema:
            named = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        reply = self._post(body, self._timeout if seconds is None else seconds)
        if not reply.is_success:
            detail = self._server.describe(reply, max_chars=200)
            if reply.status_code in model_server.KEY_REFUSED:
                detail += ": it wants another key."
            raise (ChatError if reply.status_code in model_server.INPUT_REFUSED else ChatDownError)(
                detail
            )
        try:
            content = reply.json()["choices"][0]["message"]["content"]
        except (ValueError, LookupError, TypeError, RecursionError):
            content = None
        text = content.rpartition("</think>")[2].strip() if isinstance(content, str) else ""
        if not text:
            raise ChatError(f"{self._server.address} sent a reply that holds no chat message.")
        return self._server.redact(text) if self._has_secret else text

    def close(self) -> None:
        self._server.close()

    def _post(self, body: Mapping[str, Any], seconds: float) -> httpx.Response:
        """Post a request, and again without each optional parameter that the server refuses."""
        deadline, left_out = time.monotonic() + seconds, self._unsupported
        while True:
            sent = {name: value for name, value in body.items() if name not in left_out}
            try:
                reply = self._server.post_by(deadline, sent, self._retries)
            except model_server.NoAnswer as error:
                raise ChatDownError(f"{self._server.address} did not answer ({error}).") from None
            if reply.is_success:
                self._unsupported |= left_out
            if not (refused := _refused_parameter(reply, sent)):
                return reply
            left_out |= {refused}


def json_object(reply: str) -> Any:
    """Return the first JSON object in a reply, ignoring fences and remarks around it, or None."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(reply, reply.index("{"))[0]
    except (ValueError, RecursionError):
        return None


def object_schema(**properties: Mapping[str, Any]) -> dict[str, Any]:
    """Return the JSON schema of an object with exactly these properties, in this order."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _refused_parameter(reply: httpx.Response, sent: Mapping[str, Any]) -> str | None:
    if reply.status_code not in (400, 422):
        return None
    if "temperature" in sent and "temperature" in reply.text:  # reasoning models take none
        return "temperature"
    return "response_format" if "response_format" in sent else None  # each words this its own way


def _is_retryable(reply: httpx.Response) -> bool:
    return reply.status_code in (408, 409, 429, 500, 502, 503, 504)
