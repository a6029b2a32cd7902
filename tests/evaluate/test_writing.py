"""`freshdex questions`, and `eval` on what it wrote."""

import json

import pytest

from freshdex.evaluate.question_writing import INSTRUCTIONS
from tests.evaluate.support import BICYCLES, FERRY, OVEN, SOURDOUGH
from tests.support.site import Reply, article

HARBOUR = f"""<html lang="en"><title>Harbour</title><main><h1>Harbour</h1>
<h2>1.2. When does the ferry leave?</h2><p>{FERRY} It is seldom late.</p>
<details><summary>May I bring a bicycle?</summary><p>{BICYCLES}</p></details>
<h2>How?</h2><p>Walk down the hill and turn left at the fish market.</p>
<h2>3. Why not?</h2><p>The southern pier was lost in the storm of last winter.</p>
<h2>How does it work?</h2><p>A chain on the sea bed pulls the boat from shore to shore.</p>
<h2>Wie?</h2><p>Gehen Sie den Berg hinunter und dann am Fischmarkt nach links.</p>
<h2>Food</h2><p>Our cook explains <a href="/bread#part-1">keeping the culture alive</a>, and
more <a href="/bread#part-2">here</a>. <a href="/bread#part-2">See also</a> the oven,
<a href="/bread#part-1">see also</a> the flour, and <a href="/bread#gone">a lost recipe</a>.</p>
</main></html>"""


@pytest.fixture
def ingested(freshdex, site):
    site.pages = {"/harbour": HARBOUR, "/bread": article("Bread", SOURDOUGH, OVEN)}
    freshdex.ingest(*map(site.url, site.pages))


def lines(result):
    return [json.loads(line) for line in result.out.splitlines()]


def test_without_a_model_it_takes_the_sites_own_words(freshdex, ingested, tmp_path):
    result = freshdex.run("questions")
    assert {(q["kind"], q["question"], q["evidence"][0]["quote"]) for q in lines(result)} == {
        ("faq", "When does the ferry leave?", FERRY),
        ("faq", "May I bring a bicycle?", BICYCLES),
        ("link", "keeping the culture alive", SOURDOUGH),
    }
    assert "2 from the site's own FAQ entries and 1 from the words of links" in result.err
    assert lines(freshdex.run("questions", "-n", 2)) == lines(result)[:2]

    (tmp_path / "q.jsonl").write_text(result.out)
    scored = freshdex.json("eval", tmp_path / "q.jsonl", "--strategy", "structured")
    assert (scored["stale"], scored["candidates"][0]["scores"]["recall"]) == ([], 1)


def test_a_model_writes_the_question_and_never_the_evidence(freshdex, ingested, chat):
    def write(message):
        return OVEN if OVEN in message else 'Sure:\n"What do I need?"'

    chat.roles[INSTRUCTIONS] = write
    flags = ("--chat-url", chat.url, "--chat-model", "writer")
    written = lines(freshdex.run("questions", *flags))
    assert {(q["question"], q["made_by"]) for q in written} == {
        ("What do I need?", "the model writer")
    }
    quotes = {question["evidence"][0]["quote"] for question in written}
    assert quotes & {FERRY, BICYCLES, SOURDOUGH, OVEN} == {FERRY, BICYCLES, SOURDOUGH}

    chat.faults = [Reply("no such model", 404)]
    failed = freshdex.run("questions", *flags)
    assert (failed.status, failed.out, "no such model" in failed.err) == (1, "", True)


def test_the_chat_table_is_used_only_on_request(freshdex, ingested, chat, monkeypatch):
    chat.roles[INSTRUCTIONS] = lambda message: "How?" if OVEN in message else "What do I need?"
    monkeypatch.setenv("CHAT_KEY", "the-key-of-the-table")
    freshdex.env |= chat.settings | {"CHAT__API_KEY_ENV": "CHAT_KEY"}
    assert {q["kind"] for q in lines(freshdex.run("questions"))} == {"faq", "link"}
    assert not chat.calls

    written = lines(freshdex.run("questions", "--chat"))
    assert {(q["question"], q["made_by"]) for q in written} == {
        ("What do I need?", "the model stand-in")
    }
    assert chat.calls[-1][0]["Authorization"] == "Bearer the-key-of-the-table"
    freshdex.run("questions", "-n", 1, "--chat-url", chat.url, "--chat-model", "another")
    assert "Authorization" not in chat.calls[-1][0]


@pytest.mark.slow
def test_eval_judges_with_the_chat_table_only_on_request(freshdex, ingested, chat, tmp_path):
    (file := tmp_path / "q.jsonl").write_text(freshdex.run("questions").out)
    command = "eval", file, "--strategy", "structured"
    assert freshdex.json(*command, **chat.settings)["candidates"][0]["model_judged"] is None
    assert not chat.calls
    [judged] = freshdex.json(*command, "--chat", **chat.settings)["candidates"]
    assert judged["model_judged"]["judged"] == 3


def test_a_site_that_asks_nothing_is_told_what_to_do(freshdex, site):
    site.pages["/bread"] = article("Bread", SOURDOUGH)
    freshdex.ingest(site.url("/bread"))
    result = freshdex.run("questions")
    assert (result.status, result.out, "--chat-url" in result.err) == (1, "", True)
