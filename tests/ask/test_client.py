"""The chat client, against loopback stand-ins for a model's server and a proxy."""

import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler

import pytest

from freshdex.chat import Chat, ChatDownError, ChatError
from freshdex.errors import UsageError
from freshdex.settings.chat import ChatSettings, inherited_by_enrichment
from tests.evaluate.support import ChatStandIn
from tests.support.loopback import Loopback
from tests.support.site import Reply

KEY = "sk-not-a-real-key"


def greet(url, **options):
    with closing(Chat(url, backoff=0, **options)) as client:
        return client.complete("model", "Greet.", "Hello")


@pytest.fixture
def proxy(monkeypatch):
    """A stand-in that answers itself whatever it is asked to pass on."""
    with ChatStandIn() as stand_in:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.setenv(name, stand_in.origin)
        yield stand_in


def test_a_proxy_is_used_but_not_for_this_machine(chat, proxy):
    assert greet("http://chat.test/v1") == greet(chat.url) == "OK"
    assert [headers["Host"] for headers, _ in proxy.calls] == ["chat.test"]
    assert len(chat.calls) == 1


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("https_proxy", f"ftp://me:{KEY}@127.0.0.1:1")
    with pytest.raises(UsageError, match="HTTPS_PROXY") as refusal:
        Chat("https://chat.test/v1")
    assert KEY not in str(refusal.value)


def test_only_azure_gets_the_key_in_its_own_header(chat, monkeypatch):
    monkeypatch.setenv("CHAT_KEY", KEY)
    for url in (chat.url, f"{chat.url}/?api-version=2024-10-21"):
        settings = ChatSettings(url=url, model="deployed", api_key_env="CHAT_KEY")
        with closing(Chat.configured(settings)) as client:
            assert client.complete("deployed", "Greet.", "Hello") == "OK"
    assert [headers.get("api-key") for headers, _ in chat.calls] == [None, KEY]


def test_a_schema_is_given_up_only_if_the_server_does_better_without(chat):
    with closing(Chat(chat.url)) as client:
        chat.faults = [Reply("context too long", 400)] * 2
        with pytest.raises(ChatError, match="too long"):
            client.complete("model", "Greet.", "Hello", schema={"type": "object"})
        chat.faults = [Reply("This type is unavailable", 400)]
        for _ in range(2):
            assert client.complete("model", "Greet.", "Hello", schema={"type": "object"}) == "OK"
    assert ["response_format" in body for _, body in chat.calls] == [1, 0, 1, 0, 0]


class Drip(BaseHTTPRequestHandler):
    """Sends the start of a reply, and then a byte at a time, for ever."""

    def do_POST(self):
        owner = self.server.owner
        try:
            self.wfile.write(owner.start)
            while not owner.over.wait(0.01):
                self.wfile.write(b"a")
        except OSError:
            owner.hung_up.set()


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 200 OK\r\nX-Slow: "])
def test_the_timeout_ends_a_reply_that_never_does(start):
    with Loopback(Drip) as server:
        server.start, server.over, server.hung_up = start, threading.Event(), threading.Event()
        try:
            with pytest.raises(ChatDownError, match="did not answer"):
                greet(server.origin, timeout=0.2)
            assert server.hung_up.wait(60)
        finally:
            server.over.set()


def test_no_retry_waits_past_the_timeout(chat):
    chat.faults = [Reply("", 429, {"Retry-After": "3600"})]
    with pytest.raises(ChatDownError, match="429"):
        greet(chat.url)
    assert len(chat.calls) == 1


def test_enrichment_on_another_server_does_not_get_the_key():
    table = {"url": "https://a.test/v1", "model": "large", "api_key_env": "KEY"}

    def inherited(**own):
        return inherited_by_enrichment({"chat": table, "embed": {"enrich": own}})

    assert inherited() == table
    assert inherited(model="small") == {"url": "https://a.test/v1", "api_key_env": "KEY"}
    assert inherited(url="https://b.test/v1") == {}
