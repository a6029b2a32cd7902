from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pysbd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshdex.chunk.sentences import split_sentences


def sentences(text, language="en"):
    return [text[start:end] for start, end in split_sentences(text, language)]


@pytest.fixture
def shown_to_pysbd(monkeypatch):
    shown, real = [], pysbd.Segmenter.processor

    def spy(segmenter, text):
        shown.append(text)
        return real(segmenter, text)

    monkeypatch.setattr(pysbd.Segmenter, "processor", spy)
    return shown


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", ["Dr. Smith left at 5 p.m. on Monday.", "He paid $3.50.", "Why?", "Nobody knows."]),
        ("en-US", ["Use a pool, e.g. ThreadPool.", "It is in version 3.11.", "See os.Path."]),
        ("en", ["Call `f(a. B)` first.", "Then stop (at once. Really) and wait."]),
        ("en", ["(This is an aside.)", "This is not."]),
        ("en", ["It was shown twice.[1][2]", "Others agree."]),
        ("en", ["1. Open the file.", "Read it."]),
        ("en", ["A line\nbreak ends nothing.", "A stop does."]),
        ("en", ["The ☉ is bright, Dr. Lee said.", "So is ♬ at 5 p.m. today!!"]),
        ("es", ["La Dra. Ruiz llegó tarde.", "¿Por qué?", "Nadie lo sabe."]),
        ("it", ["Il dott. Rossi abita in questa via.", "Torna domani."]),
        ("zh-CN", ["数据库很快。", "你觉得呢？", "很好！"]),
        ("en", ["数据库很快。", "页面没有标明语言。"]),
        ("pt_BR", ["O servidor parou.", "Ninguém viu."]),
        ("hi", ["यह पहला वाक्य है।", "यह दूसरा है।"]),
        (None, ["No language is given.", "English is assumed."]),
    ],
)
def test_boundaries(language, expected):
    assert sentences(" ".join(expected), language) == expected


def test_only_the_doubtful_stretch_reaches_pysbd(shown_to_pysbd):
    sentences("This is plain. So is this. Ask Dr. Lee about that. All is plain again. Good.")
    assert shown_to_pysbd == ["Ask Dr. Lee about that. "]


@pytest.mark.parametrize(
    ("text", "trigger"),
    [
        ("Dr. Lee saw it.[111, 222, 333, 444, 555, 666, 777, 888, 999] and left", "111"),
        ("Dr. Lee saw it.[" + "1" * 60 + " and left", "111"),
        ("a) one 1. two b) three 2. four " * 60, "a)"),
        ("Dr. Lee and " * 400, "Dr."),
    ],
)
def test_pysbd_never_sees_what_makes_it_crawl(text, trigger, shown_to_pysbd):
    assert " ".join(sentences(text)) == text.strip()
    assert not any(trigger in shown for shown in shown_to_pysbd)


def test_sentences_that_do_not_add_up_are_not_trusted(monkeypatch):
    monkeypatch.setattr(pysbd.processor.Processor, "process", lambda _: ["Ask Dr.", "else"])
    assert sentences("Ask Dr. Lee at 10. Go home.") == ["Ask Dr. Lee at 10.", "Go home."]


def test_a_long_block_is_read_in_windows_without_a_false_cut():
    assert sentences("数据库运行很快。" * 4000, "zh") == ["数据库运行很快。"] * 4000


def test_threads_do_not_disturb_each_other():
    pages = [[f"Dr. Lee saw room {number}.", "Mr. Ng did not."] for number in range(100)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sentences, map(" ".join, pages))) == pages


FRAGMENTS = [
    *"ȸ∯☄♨.!?\"'()[]`\n\xa0\x01\x1c 。",
    "&✂&",
    ". . .",
    "Dr. ",
    "1. ",
    "Word",
    "!!",
    ". A",
]


@given(
    st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=40).map("".join),
    st.sampled_from(["en", "es", "de", "ru", "zh", "pt", "", "not a tag"]),
)
def test_nothing_is_lost_or_repeated(text, language):
    spans = split_sentences(text, language)
    assert all(before.end <= after.start for before, after in pairwise(spans))
    assert "".join("".join(sentences(text, language)).split()) == "".join(text.split())
