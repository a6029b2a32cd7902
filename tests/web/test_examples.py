"""The page `/docs`. `python -m tests.web.examples` brings its answers up to date."""

import pytest

from tests.web.examples import EXAMPLES, answers, run_as_printed
from tests.web.support import FERRY, serving, texts, view

# They depend on the time, the model or the site's port.
VARYING = ("at", "id", "cursor", "score", "relevance", "version", "embedding_model", "step")


def steady(value, key=""):
    if isinstance(value, dict):
        return {key: steady(each, key) for key, each in value.items() if key != "notices"}
    if isinstance(value, list):
        return [steady(each) for each in value]
    return key if key in VARYING or key.endswith("_at") else value


def test_every_route_is_listed_and_has_an_example_that_answers_as_shown(freshdex):
    found = dict(answers(freshdex))
    with serving(freshdex) as http:
        paths, page = http.get("/openapi.json").json()["paths"], view(http, "/docs")
    routes = [each["operationId"] for path in paths.values() for each in path.values()]
    listed = page.xpath("//nav[@aria-label='Routes']/a/@href")
    assert routes == [*found] == [each.removeprefix("#") for each in listed]
    assert EXAMPLES["metrics"]["answer"] in found.pop("metrics").splitlines()
    assert steady(found) == steady({name: EXAMPLES[name]["answer"] for name in found})


def undescribed(node, place=""):
    if isinstance(node, list):
        for each in node:
            yield from undescribed(each, place)
    elif isinstance(node, dict):
        fields = {each["name"]: each for each in node.get("parameters", ())}
        fields |= node.get("properties", {})
        yield from (f"{place}.{name}" for name in fields if not fields[name].get("description"))
        for key, each in node.items():
            yield from undescribed(each, f"{place}/{key}")


def test_every_field_and_parameter_is_described(http):
    assert [*undescribed(http.get("/openapi.json").json())] == []
    assert all(texts(view(http, "/docs"), "//td"))


def test_the_examples_run_on_an_installation_of_ones_own(freshdex, site, http):
    def run(**variables):
        return dict(run_as_printed(http, **variables)).keys()

    assert run() == {"search", "changes", "sources", "metrics", "health"}
    site.fallback = f"<title>O'Brien & $HOME</title><p>{FERRY}"
    site.pages["/robots.txt"] = "User-agent: *\nAllow: /"
    freshdex.configure('[[sources]]\nname = "cms"\npush = true\nallow = "https://cms.example/"')
    freshdex.ingest(site.url("/o'brien café?a=1&b=[2]"))
    assert EXAMPLES.keys() - run() == {"ask", "finish_sync"}
    assert len(freshdex.urls()) == 1

    token = freshdex.json("tokens", "create", "reader")["token"]
    http.headers["Authorization"] = f"Bearer {token}"
    assert {"explain", "cite"} < run(TOKEN=token)
    assert "the role write" in texts(view(http, "/docs"), "//*[@id='put']//p[last()]")[-1]


@pytest.mark.slow
def test_a_route_is_found_in_the_list_and_one_click_copies_its_request(ferry, http, open_tab):
    (tab := open_tab(http)).goto("/docs")
    tab.get_by_role("navigation", name="Routes").get_by_text("Resolve a citation").click()
    tab.locator(":target .request").click()
    copied = tab.evaluate("getSelection().toString()").strip()
    assert copied.endswith('-H "Authorization: Bearer $TOKEN"')
    assert http.get(copied.split()[1]).json()["current"]
