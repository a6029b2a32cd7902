"""Webhooks, received by a server that checks them with the `standardwebhooks` library."""

import base64
import threading
from http.server import BaseHTTPRequestHandler

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from freshdex.fetch import guard
from freshdex.runners import webhooks
from tests.support.loopback import Loopback
from tests.support.product import eventually
from tests.support.services import Redis
from tests.support.site import article
from tests.web.support import scrape, serving

SECRET = "whsec_" + base64.b64encode(b"thirty-two bytes, as is the rule").decode()


class Receiver(Loopback):
    def __init__(self):
        self.requests = []
        self.status = 204
        self.answering = threading.Event()
        self.answering.set()
        super().__init__(_Handler)

    def messages(self, secret=SECRET):
        return [Webhook(secret).verify(body, headers) for headers, body in self.requests]

    def ids(self):
        return [headers["webhook-id"] for headers, _ in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.owner
        headers = {name.lower(): value for name, value in self.headers.items()}
        receiver.requests.append((headers, self.rfile.read(int(headers["content-length"]))))
        receiver.answering.wait()
        self.send_response(receiver.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(freshdex, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    with Receiver() as receiver:
        subscribe(freshdex, f"{receiver.origin}/hook")
        yield receiver
        receiver.answering.set()


def subscribe(freshdex, url, more=""):
    freshdex.configure(f'[[webhooks]]\nurl = "{url}"\nsecret_env = "HOOK_SECRET"\n{more}')


def add(freshdex, site, name, *flags):
    site.pages[f"/{name}"] = article(name.title())
    return freshdex.ingest(site.url(f"/{name}"), *flags).json["changes"]


def received(receiver):
    return [change for message in receiver.messages() for change in message["data"]["changes"]]


def standing(freshdex):
    [webhook] = freshdex.json("status")["webhooks"]
    return webhook


@pytest.mark.usefixtures("on_either_database")
def test_changes_arrive_signed_and_in_order(freshdex, site, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "CHANGES_PER_MESSAGE", 2)
    site.pages = {f"/{number}": article(f"Page {number}") for number in range(5)}
    freshdex.ingest(*map(site.url, site.pages))
    feed = freshdex.json("changes")
    assert received(receiver) == feed["changes"]
    assert receiver.messages()[-1]["data"]["cursor"] == feed["cursor"]
    assert len(set(receiver.ids())) == len(receiver.ids()) >= 3
    with pytest.raises(WebhookVerificationError):
        receiver.messages(base64.b64encode(b"another secret").decode())
    assert standing(freshdex)["waiting"] == 0


def test_a_new_webhook_hears_of_its_sources_from_then_on(freshdex, site, receiver):
    freshdex.configure("")
    add(freshdex, site, "before", "--source", "news")
    subscribe(freshdex, receiver.origin, 'sources = ["news"]')
    add(freshdex, site, "private", "--source", "hr")
    assert add(freshdex, site, "after", "--source", "news") == received(receiver) != []
    assert standing(freshdex)["waiting"] == 0
    freshdex.configure("")
    freshdex.ingest()
    assert freshdex.json("status")["webhooks"] == []


def test_a_corrected_address_gets_what_the_wrong_one_missed(freshdex, site, receiver):
    subscribe(freshdex, f"{receiver.origin}/typo")
    receiver.status = 404
    missed = add(freshdex, site, "ash")
    refused = len(received(receiver))
    subscribe(freshdex, receiver.origin)
    receiver.status = 200
    freshdex.ingest()
    assert received(receiver)[refused:] == missed != []


@pytest.mark.parametrize("status", [500, 302])
def test_a_failure_shows_and_its_message_is_repeated_as_it_was(freshdex, site, receiver, status):
    receiver.status = status
    first = add(freshdex, site, "ash")
    second = add(freshdex, site, "elm")
    failing = standing(freshdex)
    assert (failing["waiting"], failing["error"]) == (2, f"the receiver answered {status}")
    assert f"{receiver.origin}/hook is failing" in freshdex.run("status").out
    with serving(freshdex) as http:
        assert scrape(http)["webhooks_failing",] == 1

    receiver.status = 200
    freshdex.ingest()
    *repeated, last = receiver.messages()
    assert len(set(receiver.ids())) == 2
    assert all(message == repeated[0] for message in repeated)
    assert (repeated[0]["data"]["changes"], last["data"]["changes"]) == (first, second)
    assert (standing(freshdex)["failures"], standing(freshdex)["error"]) == (0, None)


def test_the_waits_between_tries_double_up_to_an_hour(freshdex, site, receiver):
    receiver.status = 503
    add(freshdex, site, "ash")
    with freshdex.runtime() as runtime:
        tries_by_minute = []
        for minute in range(0, 240, 4):
            runtime.catalog.skew = minute * 60
            webhooks.finish_sending(runtime)
            tries_by_minute.append(len(receiver.requests))
    first_hour, last_hour = tries_by_minute[14], tries_by_minute[-1] - tries_by_minute[-17]
    assert 8 <= first_hour <= 13
    assert last_hour in (1, 2)


def test_a_name_that_leads_to_a_private_address_is_not_called(
    freshdex, site, receiver, monkeypatch
):
    dial = guard.dial
    dialled = []

    def only_loopback(address, port, timeout):
        dialled.append(address)
        return dial("127.0.0.1", port, timeout)

    monkeypatch.setattr(guard, "resolve", lambda host: ["10.0.0.7"])
    monkeypatch.setattr(guard, "dial", only_loopback)
    url = receiver.origin.replace("127.0.0.1", "hooks.test")
    subscribe(freshdex, url)
    add(freshdex, site, "ash")
    assert "not a public address" in standing(freshdex)["error"]
    assert "10.0.0.7" not in dialled
    subscribe(freshdex, url, "allow_private = true")
    freshdex.ingest()
    assert len(received(receiver)) == 1


@pytest.mark.parametrize(
    ("secret", "said"), [("", "is not set"), ("hunter2!", "whsec_ and base64")]
)
def test_a_bad_secret_is_named_and_loses_nothing(
    freshdex, site, receiver, monkeypatch, secret, said
):
    monkeypatch.setenv("HOOK_SECRET", secret)
    changes = add(freshdex, site, "ash")
    assert said in standing(freshdex)["error"]
    monkeypatch.setenv("HOOK_SECRET", f"{SECRET}\n")
    freshdex.ingest()
    assert received(receiver) == changes


@pytest.mark.slow
def test_a_message_outlives_the_scheduler_that_was_sending_it(freshdex, site, receiver, postgres):
    site.pages["/ash"] = article("Ash")
    receiver.answering.clear()
    with Redis() as redis:
        freshdex.env |= {"REDIS_URL": redis.url, "DATABASE_URL": postgres.new_database()}
        freshdex.json("enqueue", site.url("/ash"))
        with freshdex.spawn("worker", "--concurrency", 1), freshdex.spawn("scheduler") as scheduler:
            eventually(receiver.ids)
            scheduler.kill()
        receiver.answering.set()
        with freshdex.spawn("scheduler"):
            eventually(lambda: standing(freshdex)["waiting"] == 0)
    first, second = receiver.ids()
    assert first == second
    assert received(receiver) == freshdex.json("changes")["changes"] * 2
