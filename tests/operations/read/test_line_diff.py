"""The line diff, and the choice of the chunk that stands in an old one's place."""

import difflib
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshdex.operations.read import successors
from freshdex.operations.read.line_diff import LineMatcher, unified

LINES = st.lists(st.sampled_from([*"abcdefg", "", ""]), max_size=20)


def changed(old, new):
    lines = unified("\n".join(old), "\n".join(new)).split("\n")[2:]
    return [line for line in lines if line[0] in "+-"]


@given(LINES, LINES)
def test_the_edits_turn_the_old_lines_into_the_new(old, new):
    steps = LineMatcher(old, new).get_opcodes()
    pieces = (old[a:b] if tag == "equal" else new[c:d] for tag, a, b, c, d in steps)
    assert [line for piece in pieces for line in piece] == new
    assert [line for _, a, b, _, _ in steps for line in old[a:b]] == old


@pytest.mark.parametrize(
    ("old", "new"), [("abcdefghijk", "aXcdefghik"), ("", "ab"), ("a", ""), ("abc", "abc")]
)
def test_it_is_written_as_a_unified_diff(old, new):
    expected = difflib.unified_diff(old, new, "old", "new", lineterm="", n=2)
    assert unified("\n".join(old), "\n".join(new)) == "\n".join(expected)


@pytest.mark.parametrize("entries", [60, 20_000])
def test_two_edits_among_frequent_lines_are_two_lines(entries):
    old = [line for n in range(entries) for line in (f"## f{n}", "", "Returns:", "", "None", "")]
    new = old.copy()
    new[6], new[12] = "## g1", "## g2"
    new[-2] = "A list"
    assert changed(old, new) == ["-## f1", "+## g1", "-## f2", "+## g2", "-None", "+A list"]


def rows(prices):
    texts = [f"| Berth | Fee |\n|-|-|\n| {berth} | {fee} |" for berth, fee in prices.items()]
    return [
        SimpleNamespace(id=text, position=n, document=text, context="", payload={})
        for n, text in enumerate(texts)
    ]


@pytest.mark.parametrize(
    ("edit", "found"),
    [
        ({7: 999}, 7),
        ({n: 500 + n for n in range(20)}, 7),
        ({0: None, 1: None, 7: 999, 8: 998}, 7),
        ({7: None}, None),
        ({7: None, 12: 999}, None),
    ],
)
def test_a_row_is_told_from_others_by_its_numbers(edit, found):
    before = {n: 100 + n for n in range(20)}
    after = {berth: fee for berth, fee in (before | edit).items() if fee}
    then = rows(before)
    expected = found and rows({found: after[found]})[0].id
    now = successors.edit_of(then[7], then, rows(after))
    assert (now and now.id) == expected


@pytest.mark.parametrize(("now", "holds"), [("40", False), ("4.50", False), ("4 a day", True)])
def test_a_longer_number_does_not_succeed_a_shorter(now, holds):
    old, new = (
        SimpleNamespace(id="id", position=0, document=f"It costs {fee}", context="")
        for fee in ("4", now)
    )
    assert bool(successors.holder_of(old, [new])) == holds
