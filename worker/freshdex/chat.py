"""A client for an OpenAI-compatible `/chat/completions` endpoint."""

import os
import re

import httpx

from freshdex.errors import FreshdexError, UsageError
from freshdex.retrying import TryAgain, retry_after, with_retries

ATTEMPTS = 4
TIMEOUT_SECONDS = 180
_WORTH_REPEATING = {408, 409, 429, 500, 502, 503, 504}


class ChatError(FreshdexError):
    """The endpoint gave no usable reply to this request."""


class ChatDownError(ChatError):
    """The endpoint would answer no other request either."""


class Chat:
    """Safe to share between threads. The key is sent to `url` alone and appears in no error."""

    def __init__(
        self,
        url: str,
        *,
        key_env: str | None = None,
        key_setting: str = "--chat-key-env",
        timeout: float = TIMEOUT_SECONDS,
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
        self._key = os.environ.get(key_env, "").strip() if key_env else ""
        if key_env and not re.fullmatch(r"[!-~]+", self._key):
            # Not echoed: people pass the key itself here by mistake.
            raise UsageError(f"{key_setting} must name an environment variable that holds the key.")
        path = address.path.rstrip("/").removesuffix("/chat/completions")
        self._url = address.copy_with(path=f"{path}/chat/completions")
        self._shown = str(self._url.copy_with(query=None))
        self._backoff = backoff
        self._patience = timeout
        self._steady = True
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._client = httpx.Client(headers=headers, timeout=timeout, trust_env=False)

    def complete(self, model: str, instructions: str, message: str) -> str:
        body = {
            "model": model,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": message},
            ],
        }
        steady = self._steady
        reply = self._post(body | {"temperature": 0} if steady else body)
        if steady and reply.status_code == 400 and "temperature" in reply.text:
            self._steady = False  # reasoning models take no temperature
            reply = self._post(body)
        if not reply.is_success:
            just_this_one = reply.status_code in (400, 413, 422)
            raise (ChatError if just_this_one else ChatDownError)(self._refusal(reply))
        try:
            content = reply.json()["choices"][0]["message"]["content"]
        except (ValueError, LookupError, TypeError):
            content = None
        if not isinstance(content, str) or not content.strip():
            raise ChatError(f"{self._shown} sent a reply that holds no chat message.")
        return self._without_key(content.rpartition("</think>")[2].strip())

    def close(self) -> None:
        self._client.close()

    def _post(self, body: object) -> httpx.Response:
        def post() -> httpx.Response:
            try:
                reply = self._client.post(self._url, json=body)
            except httpx.HTTPError as error:
                silent = ChatDownError(f"{self._shown} did not answer ({type(error).__name__}).")
                waited = isinstance(error, httpx.TimeoutException)
                raise (silent if waited else TryAgain(silent)) from None
            if reply.status_code in _WORTH_REPEATING:
                raise TryAgain(ChatDownError(self._refusal(reply)), retry_after(reply.headers))
            return reply

        return with_retries(post, tries=ATTEMPTS, first_wait=self._backoff, patience=self._patience)

    def _refusal(self, reply: httpx.Response) -> str:
        # A server that refuses a key may quote part of it, which no replacement would catch.
        if reply.status_code in (401, 403):
            return f"{self._shown} answered {reply.status_code}: it wants another key."
        said = " ".join(self._without_key(reply.text).split())[:200]
        return f"{self._shown} answered {reply.status_code}: {said}"

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text
