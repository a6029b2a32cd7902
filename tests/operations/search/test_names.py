"""The notice `unknown_name`."""

from unittest import mock

import pytest

from freshdex.index.embedded import EmbeddedIndex
from freshdex.operations.search.names import names_in, unknown_names
from freshdex.results import Hit
from tests.support.wiki import opened, page

MANUAL = (
    "Raise `MAX_PAGE_SIZE` or max\\_wal\\_size, and try `--dry-run` or --force. A TaskGroup is"
    " verbose about RFC 3339. See pg_stat_activity, asyncio.gather and 设置batch_size参数."
)


def notices(question, *passages):
    hits = [Hit(str(n), 0, "", text, "", {}) for n, text in enumerate(passages)]
    return [each.message for each in unknown_names(question, [], lambda _, most: hits[:most])]


@pytest.mark.parametrize(
    "question",
    [
        "why doesn't my well-known iPhone join the WiFi on macOS, e.g. at 5GHz?",
        "export 10_000 PDFs to S3 as utf8 -- or mp3--whatever is _really_ FASTER",
        "open report.docx from example.com with node.js 20.11",
        "mail first_last@example.com about https://example.com/some_page?user_id=1",
        "what is in pg_stat_* and McDonald's Q3 plan?",
        "如何设置参数",
    ],
)
def test_ordinary_words_are_not_names(question):
    assert notices(question, "Nothing.") == []


@pytest.mark.parametrize(
    "name",
    [
        "max_page_size",
        "maxPageSize",
        "--max-page-size",
        "MAX_WAL_SIZE",
        "dry_run",
        "--force",
        "TaskGroups",
        "RFC3339",
        "asyncio.gather",
        "gather()",
        "batch_size",
        "--all",
    ],
)
def test_a_name_is_known_in_any_spelling(name):
    assert names_in(name)
    assert notices(f"what does {name} do?", MANUAL) == []


@pytest.mark.parametrize(
    "name",
    [
        "MAX_BANANA_SIZE",
        "max_wal",
        "wal_size",
        "--dry",
        "--verbose",
        "BananaError",
        "getBanana",
        "E1234",
        "ORA-00942",
        "X-Banana-Id",
        "__banana__",
        "año_fiscal",
    ],
)
def test_a_made_up_name_is_told(name):
    [message] = notices(f"what does {name} do?", MANUAL)
    assert f"the name `{name}`." in message


@pytest.mark.parametrize("typed", ["`banana`", "banana()", "asyncio.banana", "设置`banana`参数"])
def test_a_plain_word_is_a_name_where_it_is_written_as_code(typed):
    assert names_in(typed) == ["banana"]


def test_a_flag_of_common_words_is_looked_for_deeper_and_not_denied_without_proof():
    prose = ["A dry day is good for a run."]
    assert notices("--dry-run", *prose * 100, MANUAL) == []
    assert notices("--dry-run", *prose * 100) != []
    assert notices("--dry-run", *prose * 2000) == []


def test_search_names_the_nearest_that_the_caller_may_see(freshdex):
    def told(query, **options):
        hits = dex.search(query, **options)
        return [notice.message for notice in hits.notices if notice.kind == "unknown_name"]

    with opened(freshdex) as dex:
        secret = page("pay", "Set max_bonus_size in March.", ["hr"])
        dex.sync("wiki", [page("a", "Set max_page_size to limit a page."), secret])
        for mode in ("hybrid", "dense", "keyword"):
            assert "`max_bonus_size`" in told("MAX_BANANA_SIZE", mode=mode)[0]
        assert told("max_bonus_size") == told("limits", also="Set max_banana_size.") == []
        assert told("max_bonus_size", as_group=[], min_relevance=1) == [
            "None of the pages searched has the name `max_bonus_size`."
            " The nearest that they have: `max_page_size`."
        ]
        real = EmbeddedIndex.search
        with mock.patch.object(EmbeddedIndex, "search", autospec=True, side_effect=real) as asked:
            told("max_page_size")
            assert asked.call_count == 1
            assert len(told(" ".join(f"made_up_{letter}" for letter in "bcdefghij"))) == 5
            assert asked.call_count == 1 + 1 + 5
