"""What is confirmed in Chromium is what happens, with a watcher and with a fleet of workers.

The tests share one installation of each kind, in which each has a source of its own.
"""

import itertools
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from freshdex.web.rendering import link
from tests.support.product import Freshdex, eventually
from tests.support.services import Redis
from tests.support.site import Reply, Site, article
from tests.web.public_site import HOST, stand_in
from tests.web.support import FERRY, LATER_FERRY, OVEN, address_in_log

pytestmark = pytest.mark.slow

NOTICE = "Something has gone sideways over here, so please come back in a little while."
OTHER_NOTICE = "This domain is parked free of charge, and may soon be offered for sale."
BEES = "A colony needs twenty kilograms of honey to get through a northern winter."
TOPICS = {"ferry": FERRY, "bread": OVEN, "bees": BEES}

_numbers = itertools.count()


@pytest.fixture(scope="module", params=["sqlite and a watcher", "postgresql and celery"])
def running(request, tmp_path_factory, light_model):
    """An installation whose processes all take the loopback site for a public one."""
    folder = tmp_path_factory.mktemp("running")
    freshdex = Freshdex(folder, EMBED__MODEL=light_model, APPROVE_IN_BROWSER=True)
    freshdex.env["FETCH__TIMEOUT_SECONDS"] = 120
    with ExitStack() as stack:
        site = stack.enter_context(Site())
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        stand_in(port := int(site.origin.rpartition(":")[2]), patch.setattr)
        hook = f"from tests.web.public_site import stand_in\nstand_in({port})\n"
        (folder / "sitecustomize.py").write_text(hook)
        paths = [folder, Path(__file__).parents[2], os.environ.get("PYTHONPATH")]
        patch.setenv("PYTHONPATH", os.pathsep.join(str(each) for each in paths if each))
        if has_fleet := "celery" in request.param:
            freshdex.env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
            freshdex.env["REDIS_URL"] = stack.enter_context(Redis()).url
        freshdex.runtime().close()  # which makes the catalog
        admin = freshdex.json("tokens", "create", "admin", "--role", "admin")["token"]
        if has_fleet:
            stack.enter_context(freshdex.spawn("scheduler"))
            stack.enter_context(freshdex.spawn("worker", "--concurrency", 1))
        stack.enter_context(freshdex.spawn("serve", "--port", 0, *["--watch"][has_fleet:]))
        origin = address_in_log(freshdex).removesuffix("/docs").rstrip("/")
        yield SimpleNamespace(freshdex=freshdex, site=site, origin=origin, admin=admin)


class Operator:
    """Someone at a browser, with a source and a folder of the site to themselves."""

    def __init__(self, running, open_tab):
        self.freshdex, self.site, self.origin = running.freshdex, running.site, running.origin
        self.name = f"source-{next(_numbers)}"
        self._open_tab = open_tab
        self._sign_in(running.admin)

    def _sign_in(self, token):
        self.headers = {"Authorization": f"Bearer {token}"}
        server = SimpleNamespace(base_url=self.origin, sign_in=None)
        self.tab = self._open_tab(server, extra_http_headers=self.headers)
        self.main = self.tab.locator("main")

    def use_token(self, *flags):
        self._sign_in(self.freshdex.json("tokens", "create", self.name, *flags)["token"])

    def url(self, page=""):
        return f"http://{HOST}/{self.name}/{page}"

    def publish(self, pages):
        self.site.pages |= {f"/{self.name}/{name}": reply for name, reply in pages.items()}

    def write(self, topics):
        self.publish({name: article(name.title(), text) for name, text in topics.items()})

    def ingest(self, topics):
        self.write(topics)
        self.freshdex.ingest(*map(self.url, topics), "--source", self.name)

    def break_pages(self, notice=NOTICE):
        self.publish(dict.fromkeys(TOPICS, article("Oops", notice)))

    def hold(self, notice=NOTICE):
        self.break_pages(notice)
        self.freshdex.ingest(*map(self.url, TOPICS), status=1)

    def points(self):
        return [each for each in self.freshdex.points() if each["metadata"]["source"] == self.name]

    def text(self):
        return "\n".join(point["document"] for point in self.points())

    def open(self, path, **query):
        assert self.tab.goto(link(path, **query)).ok

    def button(self, name):
        return self.main.get_by_role("button", name=name)

    def press(self, name, role="button"):
        with self.tab.expect_navigation() as navigation:
            self.main.get_by_role(role, name=name).first.click()
        return navigation.value.status

    def press_twice(self, name):
        """Press a button while its form is being sent already, as the first click of two does."""
        address, fields = self.button(name).evaluate(
            "b => [b.getAttribute('formaction') ?? b.form.getAttribute('action'),"
            " Object.fromEntries(new FormData(b.form))]"
        )
        headers = self.headers | {"Origin": self.origin}
        options = {"data": fields, "headers": headers, "timeout": 120, "trust_env": False}
        with ThreadPoolExecutor() as pool:
            first = pool.submit(httpx.post, self.origin + address, **options)
            assert self.press(name) == 200
        assert self.origin + first.result().headers["Location"] == self.tab.url

    def sees_result(self, pattern):
        """Load the result until it is finished, sooner than it would load itself, and check it."""
        header = self.main.locator(".card > header")

        def finished():
            self.tab.reload()
            return not re.match("Under way|Waiting", header.inner_text())

        eventually(finished)
        said = " ".join(header.inner_text().split())
        assert re.fullmatch(pattern, said), said

    def preview(self, page="", **fields):
        self.open("/add", url=self.url(page))
        self.fill(Name=self.name, **fields)
        return self.press("Preview")

    def fill(self, **fields):
        for label, typed in fields.items():
            self.tab.get_by_label(label.replace("_", " ")).fill(typed)

    def ask_to_release_all(self):
        self.open("/source/held", name=self.name)
        self.press("Release all", "link")

    def recorded(self):
        self.open("/source", name=self.name)
        return self.tab.locator("a[href^='/activity/'] strong").all_inner_texts()


@pytest.fixture
def user(running, open_tab):
    return Operator(running, open_tab)


@pytest.fixture
def holding(user):
    user.ingest(TOPICS)
    user.hold()


@pytest.mark.usefixtures("holding")
def test_a_release_after_the_site_is_mended_gives_its_present_text(user):
    user.ask_to_release_all()
    user.write(TOPICS | {"ferry": LATER_FERRY})
    user.press("Release")
    user.sees_result("Done 1 indexed, 2 unchanged")
    assert LATER_FERRY in user.text() and NOTICE not in user.text()

    user.hold()
    user.write(TOPICS | {"ferry": LATER_FERRY})
    user.open("/source/held", name=user.name)
    user.press("Check again")
    user.sees_result("Done 3 unchanged")


@pytest.mark.usefixtures("holding")
def test_held_texts_that_change_before_the_release_are_refused(user):
    user.ask_to_release_all()
    user.hold(OTHER_NOTICE)
    assert user.press("Release") == 409
    expect(user.tab.get_by_role("alert")).to_contain_text("Nothing was done")
    expect(user.tab.locator(".beside")).to_contain_text([OTHER_NOTICE] * 3)

    user.press("Release all", "link")
    user.break_pages()  # at the site alone: no check has seen this
    user.press("Release")
    user.sees_result("3 held")
    assert all(text in user.text() for text in TOPICS.values())

    user.press("See what is held", "link")
    user.press("Release all", "link")
    user.press("Release")
    user.sees_result("Done 3 indexed")
    assert user.text().count(NOTICE) == 3


def test_what_is_typed_after_the_preview_applies_and_can_be_edited_and_removed(user):
    def indexed():
        found = [point["metadata"] for point in user.points()]
        return {each["url"].removeprefix(user.url()): each["labels"] for each in found}

    user.write(TOPICS | {"drafts/plan": NOTICE})
    user.publish({"": article("Home", links=[*TOPICS, "drafts/plan"])})
    assert user.preview(The_most_pages="many", Labels="a=b") == 400
    expect(user.tab.get_by_label("Labels")).to_have_value("a=b")
    user.fill(The_most_pages="")
    user.press("Preview")
    expect(user.tab.locator("#preview h2")).to_have_text("5 pages would be added")
    user.fill(Leave_out="*/drafts/*", Labels="team=web")
    user.press("Approve and index")
    user.sees_result("Done 4 indexed")
    assert indexed() == {key: {"team": "web"} for key in ["", *TOPICS]}

    user.press("Go to the source", "link")
    user.press("Edit", "link")
    user.fill(Leave_out="*/bees", Labels="team=docs")
    user.press("See what would change")
    user.fill(Leave_out="*/bees, */bread")
    assert user.press("Save") == 409
    expect(user.tab.locator("#remove li")).to_have_count(2)
    user.press("Save")
    user.sees_result("Done .*, 2 removed")
    assert indexed() == {key: {"team": "docs"} for key in ["", "ferry", "drafts/plan"]}

    user.press("Go to the source", "link")
    expect(user.tab.locator(".tile", has_text="Problems").locator("strong")).to_have_text("0")
    user.press("Remove…", "link")
    expect(user.tab.locator("#live li")).to_have_count(3)
    user.press_twice("Remove it")
    user.sees_result("Done 2 unchanged, 3 removed")
    assert indexed() == {}

    user.preview()
    user.press("Approve and index")
    user.sees_result("Done 5 indexed")


def test_a_rollback_names_all_that_it_changes_and_changes_nothing_else(user):
    first = {f"page-{n}": f"{FERRY} This is stop {n} of the line." for n in range(26)}
    user.ingest(TOPICS | first)
    then = datetime.now(UTC).isoformat()
    user.ingest({name: f"{text} Dogs ride free." for name, text in list(first.items())[:25]})
    user.hold()

    user.open("/source", name=user.name)
    user.fill(The_time_to_go_back_to="last week")
    assert user.press("See what would change") == 400
    expect(user.tab.get_by_label("The time to go back to")).to_have_value("last week")
    user.fill(The_time_to_go_back_to=f"{then[:10]} {then[11:-6]} UTC")
    user.press("See what would change")
    expect(user.tab.locator("#revert li")).to_have_count(25)
    expect(user.tab.locator("#drop_hold li")).to_have_count(3)

    user.ingest({"page-25": f"{first['page-25']} Cats too."})
    assert user.press("Roll back and pause") == 409
    assert "Cats too" in user.text() and user.text().count("Dogs") == 25
    expect(user.tab.locator("#revert li")).to_have_count(26)
    user.press_twice("Roll back and pause")
    user.sees_result("Done 26 indexed, 3 unchanged")
    assert not re.search(f"Cats|Dogs|{NOTICE}", user.text())


def test_a_double_click_is_one_action(user):
    user.write(TOPICS)
    user.publish({"": article("Home", links=TOPICS)})
    user.preview()
    user.press_twice("Approve and index")
    user.sees_result("Done 4 indexed")
    user.open("/page", url=user.url("bees"))
    user.press_twice("Check now")
    user.sees_result("Done 1 unchanged")
    user.open("/ask/forget", url=user.url("bees"))
    user.press_twice("Forget it")
    user.sees_result("Done 1 removed")
    user.open("/source", name=user.name)
    user.press_twice("Pause")
    assert [each.split()[0] for each in user.recorded()] == ["Pause", "Forget", "Check", "Add"]


def test_the_admin_of_one_source_is_told_that_a_check_failed_and_why(user):
    user.ingest({"ferry": FERRY})
    user.publish({"ferry": Reply(status=500)})
    user.use_token("--role", "admin", "--source", user.name)
    user.open("/page", url=user.url("ferry"))
    user.press("Check now")
    user.sees_result("1 failed")
    expect(user.main).to_contain_text("server_error The site answered 500.")


@pytest.mark.usefixtures("holding")
def test_no_button_or_link_must_fail_and_a_reader_sees_no_held_text(user):
    views = [
        ("/page", {"url": user.url("ferry")}),
        ("/page/history", {"url": user.url("ferry")}),
        ("/pages", {"source": user.name, "reason": "replaced"}),
        ("/source", {"name": user.name}),
        ("/source/held", {"name": user.name}),
    ]

    def checking_buttons():
        for path, query in views:
            user.open(path, **query)
            yield user.button(re.compile("Check|Retry")).count()

    assert list(checking_buttons()) == [1] * 5
    user.freshdex.json("sources", "pause", user.name)
    assert list(checking_buttons()) == [0] * 5
    expect(user.main.get_by_role("link", name="Release")).to_have_count(0)
    expect(user.main).to_contain_text(NOTICE)

    user.use_token("--role", "read", "--group", "*")
    user.open("/source", name=user.name)
    assert user.press("Look through them", "link") == 200
    for path, query in [*views, ("/v1/pages", {"url": user.url("ferry")})]:
        user.open(path, **query)
        assert "sideways" not in user.tab.content(), path


def test_a_preview_of_no_pages_gives_the_cause_and_cannot_be_approved(user):
    user.preview()
    expect(user.tab.locator("#preview")).to_contain_text("No page would be added")
    expect(user.tab.locator("#preview")).to_contain_text("The site answered 404.")
    expect(user.button("Approve")).to_have_count(0)


def test_forgetting_a_sitemap_says_what_follows(user):
    user.write(TOPICS)
    user.publish({"map.txt": "\n".join(map(user.url, TOPICS))})
    user.freshdex.ingest("--sitemap", user.url("map.txt"), "--source", user.name)
    user.open("/page", url=user.url("map.txt"))
    user.press("Forget", "link")
    expect(user.main).to_contain_text("pages that it lists from now on will not be found")
    user.press("Forget it")
    user.press("Go to the source", "link")
    expect(user.main.locator(".notice")).to_contain_text("was forgotten")
    expect(user.main.locator(".notice")).to_contain_text("freshdex ingest --sitemap")


def test_a_pause_during_a_first_ingest_leaves_pages_waiting_until_it_is_resumed(user):
    home, asked, paused = article("Home", links=TOPICS), threading.Event(), threading.Event()
    user.write(TOPICS)
    user.publish({"": home})
    user.preview()
    user.publish({"": lambda _: asked.set() or (paused.wait(120) and home)})
    user.press("Approve and index")
    result = user.tab.url
    assert asked.wait(120)
    user.open("/source", name=user.name)
    user.press("Pause")
    paused.set()
    user.tab.goto(result)
    user.sees_result("1 indexed, 3 waiting")

    user.press("Go to the source", "link")
    expect(user.tab.locator("#problems")).to_contain_text(f"freshdex sources resume {user.name}")
    expect(user.tab.locator(".tile", has_text="Problems").locator("strong")).to_have_text("0")
    user.press("Resume")
    user.tab.goto(result)
    user.sees_result("Done 4 indexed")
