"""Under each role, every link opens and every button works, on an installation that is in use."""

import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace
from unittest import mock
from urllib.parse import urldefrag, urljoin

import lxml.html
import pytest

import freshdex as package
from freshdex.catalog.db.database import SQLITE_FILE
from freshdex.operations.ingest import proposals
from freshdex.operations.upkeep import restore
from tests.support.clock import work_off
from tests.support.product import Freshdex
from tests.support.site import Reply, Site, article, redirect
from tests.web import public_site
from tests.web.support import FERRY, OVEN, form_of, serving, texts, view

pytestmark = pytest.mark.slow

PUBLIC = f"http://{public_site.HOST}"
NOTICE = "Something has gone sideways over here, so please come back in a little while."
TYPED = {"q": "ferry", "to": "0s", "url": f"{PUBLIC}/new/"}  # into the fields that are empty
_OWN_LINKS = "//a[not(@rel = 'noopener noreferrer' or starts-with(@href, '#'))]/@href"
OF_ANY_ADMIN = {"check", "recheck", "retry", "pause", "resume", "forget", "release", "rollback"}
OF_SOURCES = {"preview", "add", "preview-edit", "edit", "remove"}


def use(freshdex, site):
    """Leave holds, a paused and a removed source, a folder, a sync, a clock and a reindex."""
    ticks = iter(range(1000, 10**6, 37))
    site.pages = {
        "/shop/": article("Shop", links=["ferry", "bread", "old", "bread/", "broken"]),
        "/shop/ferry": article("Ferry", FERRY),
        "/shop/bread": article("Bread", OVEN),
        "/shop/bread/": article("Bread", OVEN),
        "/shop/old": redirect("/shop/ferry"),
        "/shop/broken": Reply(status=403),
        "/clock": lambda _: article("Clock", f"{FERRY} {OVEN}", f"You are visitor {next(ticks)}."),
        "/paused/a": article("A", FERRY),
        "/paused/b": article("B", OVEN),
        "/retired": article("Retired"),
        "/new/": article("New"),
    }
    with freshdex.runtime() as runtime:
        proposal = proposals.Proposal(url=f"{PUBLIC}/shop/", name="shop")
        proposals.add(runtime, "", proposal.fingerprint, proposal)
        work_off(runtime)
    freshdex.ingest(f"{PUBLIC}/paused/a", f"{PUBLIC}/paused/b", "--source", "paused")
    freshdex.ingest(f"{PUBLIC}/retired", "--source", "retired")
    (folder := freshdex.folder / "book" / "docs").mkdir(parents=True)
    (folder / "index.md").write_text(f"# Ferry\n\n{FERRY}")
    (folder.parent / "mkdocs.yml").write_text("site_name: Book\nsite_url: https://book.example/")
    freshdex.ingest(folder.parent, "--source", "book")

    documents = [
        package.Document(url=f"https://wiki.example/{name}.md", content=text, groups=[name])
        for name, text in {"staff": FERRY, "board": OVEN}.items()
    ]
    freshdex.configure('[[sources]]\nname = "wiki"\npush = true\nallow = "https://wiki.example/"')
    freshdex.ingest("--source", "wiki")
    with mock.patch.dict(os.environ, freshdex.variables()), package.open() as dex:
        dex.sync("wiki", documents)
        dex.sync("wiki", [])
    site.pages |= dict.fromkeys(["/shop/ferry", "/shop/", "/shop/bread"], article("Oops", NOTICE))
    site.pages |= dict.fromkeys(["/paused/a", "/paused/b"], Reply(status=410))
    for name in ("shop", "paused"):
        freshdex.ingest("--source", name, status=1)
    freshdex.json("sources", "pause", "paused")
    freshdex.json("sources", "remove", "retired")
    freshdex.json("reindex", "--no-promote", "--strategy", "fixed")
    for _ in range(5):
        freshdex.ingest(f"{PUBLIC}/clock", "--source", "clock")


@pytest.fixture(scope="module")
def used(tmp_path_factory, light_model):
    folder = tmp_path_factory.mktemp("used")
    freshdex = Freshdex(folder, EMBED__MODEL=light_model, APPROVE_IN_BROWSER=True)
    with Site() as site, pytest.MonkeyPatch.context() as patch:
        public_site.stand_in(int(site.origin.rpartition(":")[2]), patch.setattr)
        # The crawler undoes an order by restoring the catalog. If the server had copied the order
        # to the index by then, it would rightly carry it out again.
        patch.setattr(restore, "_SYNC_SECONDS", 10**6)
        use(freshdex, site)
        with serving(freshdex) as http:
            yield SimpleNamespace(freshdex=freshdex, http=http)


class Crawler:
    """Follows links and presses buttons. It undoes each action, so that none hides a button."""

    def __init__(self, http, catalog):
        self.http, self.catalog, self.saved = http, catalog, sqlite3.connect(":memory:")
        self.seen, self.pressed = set(), set()
        catalog.backup(self.saved)

    def send(self, method, address, origin, **options):
        headers = {"Accept": "text/html", "Origin": str(self.http.base_url).rstrip("/")}
        answer = self.http.request(
            method, address, headers=headers, follow_redirects=True, **options
        )
        assert answer.status_code == 200, f"{method} {address} from {origin}: {answer.text[-900:]}"
        return answer

    def crawl(self):
        waiting = [self.send("GET", "/", None)]
        for answer in waiting:
            waiting += self.follow_links(answer)
            waiting += self.press_buttons(answer)

    def follow_links(self, answer):
        for target in parsed(answer).xpath(_OWN_LINKS):
            address = urldefrag(urljoin(str(answer.url), target)).url
            if self.is_new(address):
                yield self.send("GET", address, answer.url)

    def press_buttons(self, answer):
        if answer.url.path == "/docs":  # its forms call the API, whose refusals are answers too
            return
        for button in parsed(answer).xpath("//form//button"):
            method, address, fields = form_of(button)
            filled = {name: value or TYPED.get(name, "") for name, value in fields}
            if address == "/act/preview-edit":
                filled["exclude"] = "*/bread"
            if not self.is_new(address, *(each for each in filled.items() if each[0] != "once")):
                continue
            if method == "GET":
                yield self.send(method, address or answer.url.path, answer.url, params=filled)
                continue
            self.pressed.add(address.removeprefix("/act/"))
            result = self.send(method, address, answer.url, data=filled)
            if not result.history:  # a preview, which has changed nothing
                yield result
                continue
            for target in parsed(result).xpath("//main//a[@class = 'button']/@href"):
                self.send("GET", target, result.url)
            self.saved.backup(self.catalog)

    def is_new(self, *key):
        known = key in self.seen
        self.seen.add(key)
        return not known


def parsed(answer):
    is_page = "html" in answer.headers["Content-Type"]
    return lxml.html.fromstring(answer.text if is_page else "<p></p>")


def sign_in(used, name, flags):
    token = used.freshdex.json("tokens", "create", name, *flags.split())["token"]
    used.http.auth = ("", token)
    return used.http


@pytest.mark.parametrize(
    ("flags", "buttons"),
    [
        ("--role admin", OF_ANY_ADMIN | OF_SOURCES),
        ("--role admin --source shop --source paused", OF_ANY_ADMIN),
        ("--role admin --group staff", OF_ANY_ADMIN),
        ("--role write --group *", set()),
        ("--role read", set()),
        ("--role read --source wiki --group staff", set()),
    ],
)
def test_no_link_or_button_leads_to_an_error(used, flags, buttons):
    http = sign_in(used, flags.replace("-", ""), flags)
    with closing(sqlite3.connect(used.freshdex.env["DATA"] / SQLITE_FILE)) as catalog:
        crawler = Crawler(http, catalog)
        with closing(crawler.saved):
            crawler.crawl()
    assert crawler.pressed == buttons
    assert len(crawler.seen) > 30


def test_the_overview_shows_what_is_going_on(used):
    overview = view(sign_in(used, "operator", "--role admin"), "/")

    def shown(place):
        return " ".join(texts(overview, f"//*[@id='{place}']"))

    assert "visitor" in shown("volatile")
    assert "A reindex waits to be promoted" in shown("reindex")
    assert "A mkdocs site (mkdocs.yml) of 1 page, published at https://book." in shown("sources")
    assert "Restricted to groups2" in shown("restricted")
    assert "held in wiki: the folder, repository or sync has no" in overview.text_content()
    assert "duplicate harmless" in shown("problems") and "moved harmless" in shown("problems")
    problems = used.freshdex.json("status")["problems"]
    assert problems.keys() == {"access_denied", "replaced", "gone", "not_found"}
