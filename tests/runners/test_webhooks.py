"""Webhooks, received by a server that checks them with the `standardwebhooks` library."""

import base64
import threading
from http.server import BaseHTTPRequestHandler

import pytest
import sqlalchemy as sa
from alembic import command
from standardwebhooks import Webhook, WebhookVerificationError

from freshdex.catalog.content.blobs import digest
from freshdex.catalog.db.database import sqlite_url
from freshdex.catalog.db.engines import open_engine
from freshdex.catalog.migrations import alembic_config
from freshdex.catalog.publishing import webhooks as stored
from freshdex.fetch import address_guard
from freshdex.runners import webhooks
from freshdex.settings import root as settings
from tests.support.loopback import Loopback
from tests.support.product import Freshdex, eventually
from tests.support.services import Redis
from tests.support.site import article
from tests.support.wiki import WIKI, opened, page
from tests.web.support import scrape, serving

SECRET = "whsec_" + base64.b64encode(b"thirty-two bytes, as is the rule").decode()
IN_PATH = "Xq7pathSecret9Zk"
ECHO = "the request line"  # as a status: what a server that speaks no HTTP may answer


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
        if receiver.status == ECHO:
            self.wfile.write(self.raw_requestline + b"\r\n")
            return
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


@pytest.mark.usefixtures("on_either_database")
def test_one_that_is_left_out_keeps_its_backlog_until_it_is_forgotten(freshdex, site, receiver):
    receiver.status = 500
    missed = add(freshdex, site, "ash")
    freshdex.configure("")
    missed += add(freshdex, site, "elm")
    left_out = standing(freshdex)
    assert (left_out["state"], left_out["waiting"]) == ("left_out", 2)
    assert f"webhooks forget {left_out['id']}" in freshdex.run("status").out

    receiver.status, receiver.requests = 200, []
    subscribe(freshdex, f"{receiver.origin}/hook")
    freshdex.ingest()
    assert (received(receiver), standing(freshdex)["state"]) == (missed, "ok")

    assert "still in the settings" in freshdex.run("webhooks", "forget", left_out["id"]).err
    freshdex.configure("")
    assert "no webhook 'nothing'" in freshdex.run("webhooks", "forget", "nothing").err
    freshdex.json("webhooks", "forget", left_out["id"])
    assert freshdex.json("webhooks", "list")["webhooks"] == []


@pytest.mark.usefixtures("on_either_database")
def test_a_410_stops_it_until_it_is_resumed(freshdex, site, receiver):
    receiver.status = 410
    missed = add(freshdex, site, "ash") + add(freshdex, site, "elm")
    assert len(receiver.requests) == 1
    stopped = standing(freshdex)
    assert (stopped["state"], stopped["waiting"], stopped["retry_at"]) == ("stopped", 2, None)
    remedy = f"freshdex webhooks resume {stopped['id']}"
    with serving(freshdex) as http:
        assert scrape(http)["webhooks_failing",] == 1
        assert remedy in http.get("/").text and remedy in freshdex.run("status").out

    receiver.status, receiver.requests = 200, []
    freshdex.json(*remedy.split()[1:])
    freshdex.ingest()
    assert received(receiver) == missed


def catalog_bytes(freshdex):
    return b"".join(file.read_bytes() for file in freshdex.env["DATA"].glob("*.*"))


@pytest.mark.parametrize("status", [500, ECHO])
def test_a_secret_in_the_path_is_shown_and_stored_nowhere(freshdex, site, receiver, status):
    subscribe(freshdex, f"{receiver.origin}/services/T01/{IN_PATH}")
    receiver.status, site.pages["/a"] = status, article("Ash")
    results = [freshdex.ingest(site.url("/a"), LOG_LEVEL="debug")]
    assert "webhook failed" in results[0].err
    results += [freshdex.run("status", *form) for form in ([], ["--json"])]
    shown = [each.out + each.err for each in results]
    with serving(freshdex) as http:
        shown += [http.get(path).raise_for_status().text for path in ("/", "/metrics")]
    assert IN_PATH not in "".join(shown)
    assert IN_PATH.encode() not in catalog_bytes(freshdex)


@pytest.mark.parametrize("start", ["hooks.test", "https://hooks.test:0x", "https://a:b@hooks.test"])
def test_a_mistyped_url_is_not_repeated(freshdex, start):
    subscribe(freshdex, f"{start}/{IN_PATH}")
    result = freshdex.run("status")
    assert result.status == 2 and "webhooks[1].url" in result.err and IN_PATH not in result.err


@pytest.mark.no_shortcuts
@pytest.mark.usefixtures("on_either_database")
def test_an_upgrade_takes_the_path_out_and_keeps_the_place(freshdex):
    freshdex.env["DATA"].mkdir()
    url = f"https://hooks.test/services/{IN_PATH}"
    engine = open_engine(freshdex.env.get("DATABASE_URL") or sqlite_url(freshdex.env["DATA"]), 60)
    with engine.begin() as connection:
        command.upgrade(alembic_config(connection), "0002")
        row = """:key, :url, '', '["a"]', 7, 9, 0, 0, 3, :error"""
        values = {"key": digest(url), "url": url, "error": f"a sent a broken reply: {url}"}
        connection.execute(sa.text(f"INSERT INTO webhooks VALUES ({row})"), values)
        connection.execute(sa.text("INSERT INTO installation VALUES ('an id')"))
    engine.dispose()
    with freshdex.runtime() as runtime, runtime.catalog.read() as tx:
        kept = stored.get(tx, settings.Webhook(url=url, secret_env="HOOK_SECRET"))
    assert (kept.url, kept.sources) == ("https://hooks.test/...", ["a"])
    assert (kept.delivered, kept.sending, kept.state) == (7, 9, "failing")
    assert IN_PATH not in repr(kept) and IN_PATH.encode() not in catalog_bytes(freshdex)


def test_an_unexpected_error_is_logged_and_loses_nothing(freshdex, site, receiver, monkeypatch):
    site.pages["/a"] = article("Ash")
    with monkeypatch.context() as patch:
        patch.setattr("freshdex.fetch.webhook.post", lambda *_: 1 / 0)
        result = freshdex.ingest(site.url("/a"))
    assert "webhook sender failed" in result.err and "ZeroDivisionError" in result.err
    assert "ZeroDivisionError" in standing(freshdex)["error"]
    freshdex.ingest()
    assert received(receiver) == result.json["changes"]


def test_two_installations_with_one_receiver_have_a_sender_each(freshdex, site, receiver, tmp_path):
    receiver.status = 500
    add(freshdex, site, "ash")
    other = Freshdex(tmp_path / "other")
    other.config = freshdex.config
    receiver.answering.clear()
    with freshdex.runtime() as busy, other.runtime() as idle:
        busy.catalog.skew = 3600
        senders = [*webhooks.start_sending(busy), *webhooks.start_sending(idle)]
        receiver.answering.set()
        for sender in senders:
            sender.join()
    assert len(set(senders)) == 2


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
    assert f"{receiver.origin}/... ({failing['id']}) is failing" in freshdex.run("status").out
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
    dial = address_guard.dial
    dialled = []

    def only_loopback(address, port, timeout):
        dialled.append(address)
        return dial("127.0.0.1", port, timeout)

    monkeypatch.setattr(address_guard, "resolve", lambda host: ["10.0.0.7"])
    monkeypatch.setattr(address_guard, "dial", only_loopback)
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


@pytest.mark.parametrize(
    ("setting", "told"),
    [("", ["a added", "a removed"]), ('groups = "hr"', ["a added", "b added"])],
)
def test_a_webhook_hears_only_of_its_groups_documents(freshdex, receiver, setting, told):
    subscribe(freshdex, f"{receiver.origin}/hook", f"{setting}\n{WIKI}")
    with opened(freshdex) as dex:
        for groups in ([], ["hr"]):
            dex.sync(
                "wiki",
                [
                    page("a", "Dawn.", groups),
                    page("b", "Noon.", ["hr"]),
                    page("c", "Dusk.", ["board"]),
                ],
            )
            freshdex.ingest()
    assert [f"{change['url'][-1]} {change['kind']}" for change in received(receiver)] == told
    assert standing(freshdex)["waiting"] == 0
