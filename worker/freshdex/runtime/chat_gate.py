"""The gate before the chat model for `--rewrite` and `ask`, with each token's hourly limit."""

import threading
import time
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from freshdex import log
from freshdex.access import Access
from freshdex.background import in_background
from freshdex.catalog.admin import tokens
from freshdex.catalog.db.database import Catalog
from freshdex.errors import ThrottledError, UsageError
from freshdex.runtime.counters import Counters
from freshdex.settings.chat import ChatSettings

if TYPE_CHECKING:
    from freshdex.chat import Chat

HOUR_SECONDS = 3600
_BACKOFF_SECONDS = 0.1  # a user is waiting
_CATALOG_PATIENCE_SECONDS = 2


class ChatLimitError(ThrottledError):
    """A token has had its requests to the chat model for this hour."""


class ChatGate:
    """One process's use of the `[chat]` model. It is safe to share between threads."""

    def __init__(self, catalog: Catalog, settings: ChatSettings, counters: Counters) -> None:
        self._catalog = catalog
        self._settings = settings
        self._counters = counters
        self._lock = threading.Lock()
        self._client: Chat | None = None
        self._hour = 0
        self._used: Counter[str] = Counter()  # in that hour, by token, through this process

    def require_configured(self) -> None:
        if not self._settings.url:
            raise UsageError("No chat model is configured. Set `url` and `model` under `[chat]`.")

    def complete(
        self,
        access: Access,
        use: str,
        instructions: str,
        message: str,
        schema: Mapping[str, Any],
        seconds: float,
    ) -> str:
        """Return the model's reply within `seconds`. Past a token's limit, raise."""
        deadline, client = time.monotonic() + seconds, self._open()
        if access.is_token:
            self._charge(access.name, min(_CATALOG_PATIENCE_SECONDS, seconds / 4))
        self._counters.count("chat_requests", use=use)
        model, left = str(self._settings.model), deadline - time.monotonic()
        return client.complete(model, instructions, message, schema=schema, seconds=left)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _open(self) -> "Chat":
        from freshdex.chat import Chat, ChatDownError

        with self._lock:
            try:
                self._client = self._client or Chat.configured(
                    self._settings, backoff=_BACKOFF_SECONDS
                )
            except UsageError as error:  # such as a missing key, which is no fault of the caller's
                raise ChatDownError(str(error)) from None
            return self._client

    def _charge(self, token: str, patience: float) -> None:
        """Count a request. While the catalog takes no write, each process counts for itself."""
        whole_hours, seconds = divmod(time.time() + self._catalog.skew, HOUR_SECONDS)
        hour, limit = int(whole_hours), self._settings.requests_per_hour
        with self._lock:
            if hour != self._hour:
                self._hour, self._used = hour, Counter()
            self._used[token] += 1
            used = self._used[token]

        def over_all_servers() -> int:
            with self._catalog.write(durable=False) as tx:
                return tokens.count_chat_request(tx, token, hour)

        if used <= limit:
            try:
                used = in_background(over_all_servers).result(patience)
            except Exception as error:
                log.debug("a chat request is counted only here", detail=str(error))
        if used > limit:
            raise ChatLimitError(
                f"This token has had its {limit:,} requests to the chat model for this hour. "
                "Wait for the next, or have `chat.requests_per_hour` raised.",
                wait=HOUR_SECONDS - seconds,
            )
