"""What the model is shown of a chunk."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshdex.document import without_markup


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("## Set `work_mem`\n\n> Note\n> Mind it.", "Set work_mem\n\nNote\nMind it."),
        ("| Type | Size |\n|-|-|\n| `int` | 4 |", "Type Size\nint 4"),
        ("| Operator | Means |\n|-|-|\n| `\\|` | or |", "Operator Means\n\\| or"),
        ("```sh\nls | wc -l > count\n```", "sh\nls | wc -l > count"),
        (">>> a = 1 # one", ">>> a = 1 # one"),
        ("```", "```"),  # servers refuse an empty text
    ],
)
def test_only_markdowns_own_signs_are_left_out(markdown, shown):
    assert without_markup(markdown) == shown


@given(st.text("ab1 |`#>-\n\\"))
def test_no_letter_or_digit_is_lost(markdown):
    assert re.findall(r"\w", without_markup(markdown)) == re.findall(r"\w", markdown)
