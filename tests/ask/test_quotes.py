"""What of a model's reply becomes the answer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshdex.operations.search.asking import checked_answer
from freshdex.operations.search.quotes import adds_facts, true_quote
from freshdex.results import Hit, Quote
from tests.evaluate.support import BICYCLES, FERRY, claims

PASSAGE = """## Limits

The **`max_size`** option is unsupported on Windows. Its default is 100 files, and it can’t be -1.
Keep the free space of the disk > 20%.

| Setting | Default |
|-|-|
| `port` | 8000 |

备份会保留三十天。之后删除。"""
HITS = [
    Hit(name, 1, f"https://a.test/{name}", text, "", {"url": f"https://a.test/{name}"})
    for name, text in {"ferry": FERRY, "bicycles": BICYCLES}.items()
]


@pytest.mark.parametrize(
    ("quote", "found"),
    [
        ("option is unsupported on Windows", "option is unsupported on Windows"),
        (
            "the max_size option is\nunsupported on windows",
            "The **`max_size`** option is unsupported on Windows.",
        ),
        ("default is 100 files and it can't be -1", "default is 100 files, and it can’t be -1."),
        ("port | 8000", "`port` | 8000"),
        ("备份会保留三十天", "备份会保留三十天"),
        ("之后删除。", "之后删除。"),
        # Too slight to show anything.
        *(
            (slight, None)
            for slight in ("", ".", "the", "Limits", "and it", "is 100 files", "8000")
        ),
        # Nearly the same letters, and another meaning.
        ("supported on Windows. Its default is 100 files", None),
        ("on Windows. Its default is 10", None),
        ("Its default is 1.00 files, and it", None),
        ("Its default is 100 files, and it can", None),
        ("default is 100 files, and it can't be 1", None),
        ("Keep the free space of the disk < 20%", None),
        ("Keep the free space of the disk 20%", None),
        ("The max_size option is ... on Windows", None),
    ],
)
def test_a_quote_is_true_only_with_its_passages_words(quote, found):
    assert true_quote(quote, PASSAGE) == found


@given(st.text("ab1-.,> \n`三", max_size=60), st.integers(0, 30), st.integers(0, 60))
def test_what_is_cited_is_always_in_the_passage(passage, start, end):
    assert (true_quote(passage[start:end].upper(), passage) or "") in passage


@pytest.mark.parametrize(
    ("statement", "adds"),
    [
        ("Der Port ist 8000, nicht 9000.", False),
        ("Set `max_size`; the port is 8,000.", False),
        ("The default is 10 files.", True),
        ("Set `max_files` instead.", True),
        ("Pass --force.", True),
        ("Sign in at https://elsewhere.test/login.", True),
        ("<img src=//elsewhere.test/windows>", True),
        ("![](//elsewhere.test/?q=windows)", True),
    ],
)
def test_a_statement_may_add_no_number_address_or_name(statement, adds):
    assert adds_facts(statement, PASSAGE, "Is the port 9000?") is adds


def test_a_false_citation_takes_its_statement_with_it():
    reply = claims(
        (2, "Dogs travel free of charge on the lower deck.", "Dogs are free."),
        (1, FERRY, "It leaves at seven. [2]"),
        (1, FERRY, "It leaves at seven."),
        ("1", FERRY, "Go to the north pier."),
        (2, BICYCLES, "Bicycles are free."),
    )
    answer = checked_answer(f"```json\n{reply}\n```", "When?", HITS)
    assert (
        answer.answer == "It leaves at seven. [1] Go to the north pier. [1] Bicycles are free. [2]"
    )
    assert answer.citations[0] == Quote("ferry", "https://a.test/ferry", FERRY)
    assert [notice.message[:6] for notice in answer.notices] == ["1 of t"]


@pytest.mark.parametrize(
    "reply",
    [
        claims((2, FERRY, "At seven.")),
        *(claims((number, BICYCLES, "Free.")) for number in (0, -1, 3, None, [2])),
        claims((1, "the", "At noon.")),
        claims((1, FERRY, "At 12.")),
        claims((1, FERRY, " ")),
        claims((1, None, "At seven.")),
        '{"claims": ["At seven."]}',
        '{"claims": [{"passage": 1, "quote": "The ferry',
        '{"a":' * 100_000,
        "At seven [1].",
    ],
    ids=lambda reply: reply[:50],
)
def test_with_no_true_citation_there_is_no_answer(reply):
    answer = checked_answer(reply, "When?", HITS)
    assert (answer.answered, answer.answer, answer.citations) == (False, "", [])
    assert [notice.kind for notice in answer.notices] == ["unsupported_claims"]
