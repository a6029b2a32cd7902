"""From an empty installation, through a bad deploy and back, in Chromium alone."""

import os
import re
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.product import eventually
from tests.support.services import Redis
from tests.support.site import article
from tests.web.public_site import HOST
from tests.web.support import FERRY, OVEN

pytestmark = pytest.mark.slow

NOTICE = "Something has gone sideways over here, so please come back in a little while."
TOPICS = {
    "ferry": FERRY,
    "bread": OVEN,
    "tides": "High water comes twice a day, about fifty minutes later than the day before.",
    "bees": "A colony needs twenty kilograms of honey to get through a northern winter.",
    "knots": "A bowline makes a loop that neither slips nor jams, however hard it is pulled.",
}


@pytest.fixture
def public(site, tmp_path, monkeypatch):
    """Every process that the test starts takes the loopback site for a public one."""
    port = site.origin.rpartition(":")[2]
    hook = f"from tests.web.public_site import stand_in\nstand_in({port})\n"
    (tmp_path / "sitecustomize.py").write_text(hook)
    folders = [tmp_path, Path(__file__).parents[2], os.environ.get("PYTHONPATH")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(str(each) for each in folders if each))


@pytest.fixture(params=["serve --watch", "celery"])
def sign_in_link(request, freshdex, public):
    freshdex.env |= {"APPROVE_IN_BROWSER": True, "FETCH__TIMEOUT_SECONDS": 120}
    with ExitStack() as running:
        if request.param == "celery":
            freshdex.env["REDIS_URL"] = running.enter_context(Redis()).url
            running.enter_context(freshdex.spawn("scheduler"))
            running.enter_context(freshdex.spawn("worker", "--concurrency", 1))
        watch = request.param.split()[1:]
        server = running.enter_context(freshdex.spawn("serve", "--port", 0, *watch))
        log = freshdex.folder / "serve.log"
        yield eventually(lambda: re.search(r"(http\S+/sign-in)\n", log.read_text()))[1]
    assert server.returncode == 0


def test_a_first_search_a_bad_deploy_and_the_way_back(site, sign_in_link, open_tab):
    good = {f"/docs/{name}": article(name.title(), text) for name, text in TOPICS.items()}
    site.pages = good | {"/docs/": article("Home", links=TOPICS)}
    tab = open_tab()

    def press(name, role="button"):
        with tab.expect_navigation():
            tab.get_by_role(role, name=name).first.click()

    def until_done():
        expect(tab.get_by_role("status")).to_have_text("Done")

    def found():
        tab.get_by_role("searchbox").fill("ferry tickets")
        with tab.expect_navigation():
            tab.keyboard.press("Enter")
        return tab.locator("main").inner_text()

    def check(name):
        tab.get_by_role("searchbox").fill(f"{HOST}/docs/{name}")
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("heading", level=1)).to_have_text(name.title())
        press("Check now")

    tab.goto(sign_in_link)
    press("Add a source", "link")
    tab.get_by_label("Address").fill(f"http://{HOST}/docs/")
    tab.get_by_label("Name").fill("guide")
    press("Preview")
    expect(tab.locator("#preview h2")).to_have_text("6 pages would be added")

    seen_progress = threading.Event()
    site.pages["/docs/knots"] = lambda _: seen_progress.wait(120) and good["/docs/knots"]
    press("Approve and index")
    expect(tab.locator(".progress")).to_contain_text("of 6 URLs done")
    seen_progress.set()
    until_done()
    assert FERRY in found()

    site.pages |= dict.fromkeys(good, article("Oops", NOTICE))
    for name in TOPICS:
        check(name)
        expect(tab.get_by_role("status")).to_have_text("1 held")
    assert FERRY in found()
    press("Overview", "link")
    press("Look through them", "link")
    expect(tab.get_by_role("heading", level=1)).to_have_text("5 held changes")
    sides = tab.get_by_role("article").filter(has_text="/docs/ferry").locator("section")
    expect(sides).to_contain_text([FERRY, NOTICE])

    press("Release all", "link")
    press("Release")
    until_done()
    assert FERRY not in found()

    press("Activity", "link")
    press("Release the held changes", "link")
    press("Roll back to before this", "link")
    expect(tab.locator("main")).to_contain_text("5 pages would")
    press("Roll back and pause")
    until_done()
    site.pages |= good
    press("Go to the source", "link")
    press("Resume")
    expect(tab.get_by_role("button", name="Pause")).to_be_visible()
    results = found()
    assert FERRY in results and NOTICE not in results

    press("Activity", "link")
    expect(tab.locator("#actions small")).to_have_text(["by the sign-in link"] * 9)
