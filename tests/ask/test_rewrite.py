"""`search --rewrite`, with a stand-in for the chat model."""

import threading

import pytest

import freshdex as package
from freshdex.operations.search.rewriting import INSTRUCTIONS, wordings_in
from freshdex.operations.search.search import search
from freshdex.runtime.breaker import Breaker
from freshdex.runtime.memo import Memo
from freshdex.search_options import SearchOptions
from tests.support.site import Reply
from tests.support.stocked import BACKUPS
from tests.web.support import serving

REWRITE = SearchOptions(rewrite=True, mode="keyword")
ASKED = "snapshot lifetime"


def kinds(hits):
    return {notice.kind for notice in hits.notices}


def test_the_models_words_find_what_the_askers_do_not(freshdex, wiki, chat):
    assert freshdex.json("search", ASKED, "--mode", "keyword")["hits"] == []
    assert not chat.calls
    found = freshdex.json("search", ASKED, "--mode", "keyword", "--rewrite")
    assert BACKUPS in found["hits"][0]["text"]
    assert found["rewrites"] == ["It is kept.", "It is deleted."]
    assert chat.messages(INSTRUCTIONS) == [f"Question: {ASKED}"]


def test_with_no_model_it_says_what_to_set(freshdex, wiki):
    for command in (("search", "--rewrite"), ("ask",)):
        refused = freshdex.run(*command, ASKED)
        assert (refused.status, "`[chat]`" in refused.err) == (2, True)


def test_a_rewrite_is_paid_for_once_and_a_failure_is_not_kept(freshdex, wiki, chat):
    chat.faults = [Reply("{}")]
    with freshdex.runtime() as runtime:
        first, second, third = (search(runtime, q, REWRITE) for q in (ASKED, ASKED, f" {ASKED}\n"))
    assert ("not_rewritten" in kinds(first), first.rewrites) == (True, [])
    assert second.rewrites == third.rewrites != []
    assert len(chat.calls) == 2


def test_a_model_that_hangs_costs_one_search_its_timeout(freshdex, wiki, chat):
    released, answer = threading.Event(), chat.roles[INSTRUCTIONS]
    chat.roles[INSTRUCTIONS] = lambda message: released.wait(60) and answer(message)
    with freshdex.runtime(CHAT__REWRITE_SECONDS=0.5) as runtime:
        for number in range(4):
            hits = search(runtime, f"backups {number}", REWRITE)
            assert (BACKUPS in hits[0].text, "not_rewritten" in kinds(hits)) == (True, True)
        assert len(chat.calls) <= 1
        released.set()


def test_the_model_is_tried_again_after_a_rest(freshdex, wiki, chat):
    chat.faults = [Reply("no such model", 404)]
    with freshdex.runtime() as runtime:
        assert "404" in search(runtime, ASKED, REWRITE).notices[-1].message
        assert (search(runtime, ASKED, REWRITE).rewrites, len(chat.calls)) == ([], 1)
        runtime.rewriter.rest_seconds = 0
        assert search(runtime, ASKED, REWRITE).rewrites


def test_a_token_is_not_told_where_the_model_is(freshdex, wiki, chat):
    chat.faults = [Reply("no such model", 404)] * 2
    with serving(freshdex) as http, package.connect(str(http.base_url)) as dex:
        notice = dex.search("backups", rewrite=True).notices[-1]
        with pytest.raises(package.OutageError, match="log says why") as away:
            dex.ask("backups")
    assert notice.kind == "not_rewritten"
    assert chat.origin not in f"{notice.message} {away.value}"


def test_one_caller_at_a_time_tries_a_service_that_failed():
    breaker = Breaker(rest_seconds=0)
    breaker.failed()
    assert [breaker.admits(600), breaker.admits(600)] == [True, False]
    breaker.cancelled()
    assert [breaker.admits(600), breaker.admits(600)] == [True, False]
    breaker.succeeded()
    assert [breaker.admits(600), breaker.admits(600)] == [True, True]


def test_the_cache_drops_what_was_used_longest_ago():
    memo = Memo(2)
    for key in "abac":
        memo.get(key) or memo.put(key, key)
    assert [memo.get(key) for key in "abc"] == ["a", None, "c"]


@pytest.mark.parametrize(
    ("reply", "wordings"),
    [
        ('Sure!\n```json\n{"sentences": ["One.", 2, "Two.", "Three."]}\n```', ["One.", "Two."]),
        ("Here they are:\n1. One.\n\n- Two.", ["One.", "Two."]),
        ('{\n"sentences": [\n"One.",\n"Two', ["One.", "Two"]),
        ('{"sentences": ["WHY?", "", "...", "One.", "One."]}', ["One."]),
        ('{"sentences": ["a\\u001b[2J\\ud800"]}', ["a\ufffd[2J\ufffd"]),
        ('{"error": "refused"}', []),
    ],
)
def test_wordings_are_read_from_what_models_really_send(reply, wordings):
    assert wordings_in(reply, "why?") == wordings
