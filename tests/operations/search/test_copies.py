"""Which passages `collapse` takes for copies."""

import pytest

from freshdex.operations.search.copies import collapsed
from freshdex.results import Hit

KEPT = "Backups are kept for {} days, and then they are deleted."
ROW = "| Code | Meaning |\n| --- | --- |\n| {} | The request failed, so send it again. |"


def hit(path, text, context="Backups", version=None, **metadata):
    metadata |= {"labels": {"version": version}} if version else {}
    return Hit(f"{path} {text}", 1, f"https://a.test/{path}", text, context, metadata)


def count(*hits, question="backups"):
    return len(collapsed(hits, question, ()))


@pytest.mark.parametrize(
    ("one", "other", "merged"),
    [
        ("v1/backup", "v2/backup", True),
        ("en/3.11/backup", "en/stable/backup", True),
        ("docs/backup", "docs/1.x/backup", True),
        ("docs/15/backup", "docs/16/backup", True),
        ("manual-v1/backup.md", "manual-v2/backup.md", True),
        ("v1/backup", "v1/backup", False),
        ("v1/backup", "v2/restore", False),
        ("v1/linux/backup", "v2/windows/backup", False),
        ("plans/free/backup", "plans/paid/backup", False),
        ("customers/15/backup", "customers/16/backup", False),
        ("releases/1.2", "releases/1.3", False),
    ],
)
def test_near_copies_merge_only_between_versions_of_a_page(one, other, merged):
    assert count(hit(one, KEPT.format(30)), hit(other, KEPT.format(60))) == 2 - merged


def test_the_current_or_preferred_version_leads_and_tells_how_the_others_differ():
    hits = [
        hit("old/backup", KEPT.format("thirty"), "Acme 1.0", "1.0", other_version=True),
        hit("backup", KEPT.format("sixty"), "Acme 2.0", "2.0"),
        hit("faq", KEPT.format("sixty")),
    ]
    old, now, faq = (each.url for each in hits)
    [shown] = collapsed(hits, "backups", ())
    assert (shown.url, shown.also_at) == (now, [faq, old])
    assert shown.differences == {old: '"thirty" for "sixty"'}
    [shown] = collapsed(hits, "backups", ["version=1.0"])
    assert (shown.url, shown.differences[now]) == (old, '"sixty" for "thirty"')


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (ROW.format(502), ROW.format(503)),
        (KEPT.format("keep_days"), KEPT.format("purge_days")),
        (KEPT.format("ten"), KEPT.format("a great many")),
        ("Default: on", "Default: off"),
    ],
)
def test_other_rows_names_and_statements_stay_apart(one, other):
    assert count(hit("v1/a", one), hit("v2/a", other)) == 2


def test_a_difference_that_is_the_point_stays():
    old, new = hit("v1/a", KEPT.format(30)), hit("v2/a", KEPT.format(60))
    assert count(old, new, question="which version keeps them 60 days?") == 2
    assert count(old, hit("v2/a", new.text, context="Logs")) == 2
    assert count(old, new, hit("v1/a", new.text), hit("v2/a", old.text)) == 2
