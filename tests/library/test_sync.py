"""`dex.sync`, in process and through `freshdex serve`."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest

import freshdex as package
from freshdex import Document, Forbidden, NotFound, OutageError, UsageError
from freshdex.library import syncing
from freshdex.operations.ingest import document_sync, documents
from freshdex.reasons import Reason
from freshdex.runtime import Runtime
from tests.support.files import note

slow = pytest.mark.slow


def url(name):
    return f"https://wiki.test/{name}"


def page(name, text=None, **stated):
    return Document(url(name), note(name, 1) if text is None else text, "text/markdown", **stated)


def pages(names, **stated):
    return [page(name, **stated) for name in names]


def outcome(report):
    """The names in each list of a report that is not empty."""
    lists = {key: value for key, value in vars(report).items() if key != "problems"}
    assert report.problems.keys() == {*report.held, *report.failed}
    return {
        key: "".join(sorted(each.rpartition("/")[2] for each in urls))
        for key, urls in lists.items()
        if urls
    }


def found(dex, **options):
    hits = dex.search("part", k=50, mode="keyword", **options)
    return "".join(sorted({hit.url.rpartition("/")[2] for hit in hits}))


@pytest.fixture
def sent(monkeypatch):
    """The names of the documents whose content reaches the catalog's side."""
    names, offer = [], document_sync.offer

    def watched(runtime, source, started_at, offers):
        names.extend(each.url.rpartition("/")[2] for each in offers if each.content is not None)
        return offer(runtime, source, started_at, offers)

    monkeypatch.setattr(document_sync, "offer", watched)
    return names


def away(reason):
    def raise_outage(*_):
        raise OutageError(reason, "It is away.")

    return raise_outage


def test_only_what_changed_is_sent_and_what_is_missing_goes(on_either_database, either, sent):
    assert outcome(either.sync("wiki", pages("abcd"))) == {"indexed": "abcd"}
    sent.clear()
    report = either.sync("wiki", iter([page("a"), page("b", note("b", 2)), *pages("de")]))
    assert outcome(report) == {"indexed": "be", "unchanged": "ad", "removed": "c"}
    assert (sent, found(either)) == (["b", "e"], "abde")
    assert [each.url for each in either.documents("wiki")] == [*map(url, "abde")]
    assert outcome(either.sync("wiki", pages("acde"))) == {
        "indexed": "c",
        "unchanged": "ade",
        "removed": "b",
    }


def test_a_known_version_or_hash_spares_the_content(either, sent):
    def never():
        pytest.fail("the content was fetched")

    either.sync("wiki", pages("ab", version=1))
    sent.clear()
    for _ in range(2):
        report = either.sync("wiki", [page("a", partial(never), version="1"), page("b", version=2)])
        assert outcome(report) == {"unchanged": "ab"}
    assert sent == []
    assert [(each.version, each.state) for each in either.documents("wiki")] == [
        ("1", "indexed"),
        ("2", "indexed"),
    ]


def test_a_version_is_not_trusted_after_a_failure_or_for_new_groups(local):
    def html(name, content, **stated):
        return Document(url(name), content, "text/html", version=1, **stated)

    local.sync("wiki", [html("a", partial(str, "<p></p>")), html("b", "Part, secret", groups="hr")])
    report = local.sync("wiki", [html("a", partial(str, "Part")), html("b", "Part", groups=[])])
    assert outcome(report) == {"indexed": "ab", "regrouped": "b"}
    assert "secret" not in local.read(url("b"), as_group="staff").text


@slow
def test_a_sync_brings_back_a_lost_collection(local, freshdex, sent):
    local.sync("wiki", pages("ab"))
    local.close()
    shutil.rmtree(freshdex.folder / "data" / "index")
    with package.open(config=freshdex.config[1]) as dex:
        assert not dex.sync("wiki", pages("ab")).failed
        assert (found(dex), sent) == ("ab", ["a", "b"])


def test_fetched_content_with_no_version_is_hashed(local, sent):
    given = [page("a", lambda: note("a")), page("b", lambda: 1 / 0), page("c", lambda: None)]
    assert outcome(local.sync("wiki", given)) == {"indexed": "a", "failed": "bc"}
    assert outcome(local.sync("wiki", given)) == {"unchanged": "a", "failed": "bc"}
    assert sent == ["a"]


def test_a_lambda_in_a_loop_fetches_its_own_document(local):
    local.sync("wiki", (page(name, lambda: note(name), version=1) for name in "ab"))  # noqa: B023
    assert [local.read(url(name)).title for name in "ab"] == ["About a", "About b"]


@slow
def test_unread_content_is_reported(local):
    document = page("a", "Part 1\n======\n\nText.\n\n.. include:: other.rst\n")
    for state in ("indexed", "unchanged"):
        report = local.sync("wiki", [replace(document, content_type="text/x-rst")])
        assert outcome(report) == {state: "a", "incomplete": "a"}


def test_title_labels_and_groups_change_under_the_same_version(on_either_database, either, sent):
    either.sync("wiki", pages("ab", version=1))
    sent.clear()
    retitled = page("a", version=1, title="Leave", labels={"space": "hr", "year": 2026})
    report = either.sync("wiki", [retitled, page("b", version=1, groups="hr")])
    assert outcome(report) == {"indexed": "a", "unchanged": "b", "regrouped": "b"}
    assert (sent, either.read(url("a")).title) == ([], "Leave")
    assert found(either, label={"space": "hr", "year": 2026}) == "a"
    assert (found(either, as_group="staff"), found(either, as_group="hr")) == ("a", "ab")
    assert [each.url for each in either.documents("wiki", as_group="staff")] == [url("a")]


def test_omitted_groups_stay_and_an_empty_list_lifts_them(either):
    either.sync("wiki", pages("ab", groups=["hr"]))
    either.sync("wiki", [page("a", note("a", 2)), page("b", groups=[])])
    assert found(either, as_group="staff") == "b"
    either.put(url("a"), note("a"), "text/markdown")
    assert found(either, as_group="staff") == "b"
    either.put(url("a"), note("a"), "text/markdown", groups=[], labels={"k": "v=1"}, wait=True)
    assert found(either, as_group="staff", label="k=v=1") == "a"
    with pytest.raises(UsageError, match="not a group's name"):
        either.put(url("a"), note("a"), groups=[""])
    assert found(either, as_group="staff") == "b"


@slow
def test_a_document_that_fails_keeps_its_text_and_is_still_narrowed(either, freshdex):
    def broken():
        raise ConnectionError("https://wiki.test/api?access_token=hunter2hunter2 is down")

    either.sync("wiki", pages("abcdef"))
    bad = [
        page("a", ""),
        page("b", partial(broken), version=2),
        replace(page("c", b"\x89PNG"), content_type="image/png"),
        page("d", b"x" * 20_000_001),
        replace(page("e", "<p></p>"), content_type="text/html"),
        page("f", labels={"a=b": "c"}),
    ]
    for _ in range(2):
        report = either.sync("wiki", [replace(each, groups=["hr"]) for each in bad])
        assert outcome(report).keys() <= {"failed", "regrouped"}
        causes = ["empty", "is down", "image/png", "max_bytes", "no main text", "label's key"]
        for name, cause in zip("abcdef", causes, strict=True):
            assert cause in report.problems[url(name)]
    assert "hunter2" not in str(report.problems)
    assert (found(either, as_group="staff"), found(either, as_group="hr")) == ("", "abcdef")
    either.sync("wiki", [replace(each, groups=[]) for each in bad])
    assert found(either, as_group="staff") == ""  # the old text was not what they were given
    assert outcome(either.sync("wiki", pages("abcdef", groups=[])))["unchanged"] == "abcdef"
    assert found(either, as_group="staff") == "abcdef"


def test_bad_addresses_and_names_fail_alone(local):
    local.sync("wiki", pages("ab"))
    outside = Document("https://other.test/x", "Text")
    report = local.sync(
        "wiki", [Document("y", "Text"), outside, page("a", groups=[""]), page("b", groups="*")]
    )
    assert outcome(report) == {"failed": "abxy"}
    assert "outside the source 'wiki'" in report.problems[outside.url]
    assert found(local, as_group="staff") == ""


def test_an_iterable_that_raises_removes_nothing(either):
    def stream():
        yield page("a", groups="hr")
        yield page("d")
        raise TimeoutError("The wiki is slow.")

    either.sync("wiki", pages("abc"))
    with pytest.raises(TimeoutError, match="slow"):
        either.sync("wiki", stream())
    assert (found(either), found(either, as_group="staff")) == ("abcd", "bcd")


@pytest.mark.parametrize("names", ["a", pytest.param("abc", marks=slow)])
def test_an_empty_sync_is_held_until_it_is_released(local, freshdex, names):
    local.sync("wiki", pages(names))
    for _ in range(2):
        report = local.sync("wiki", [])
        assert (outcome(report), found(local)) == ({"held": names}, names)
    assert "sources release" in report.problems[url("a")]
    assert {each.state for each in local.documents("wiki")} == {"held"}
    freshdex.json("sources", "release", "wiki")
    assert (outcome(local.sync("wiki", [])), found(local)) == ({}, "")


@slow
def test_too_many_losses_are_held_whatever_the_batches(local, freshdex, monkeypatch):
    monkeypatch.setattr(syncing, "MAX_OFFERS", 2)
    monkeypatch.setattr(syncing, "MAX_AWAITED", 2)
    local.sync("wiki", pages("abcdefghij"))
    assert outcome(local.sync("wiki", pages("abcd"))) == {"unchanged": "abcd", "held": "efghij"}
    report = local.sync("wiki", pages("abcdefghi"))
    assert outcome(report) == {"unchanged": "abcdefghi", "removed": "j"}
    report = local.sync("wiki", [page(name, "Database error") for name in "abcdefghi"])
    assert (outcome(report), found(local)) == ({"held": "abcdefghi"}, "abcdefghi")


def test_it_reads_the_iterable_a_batch_at_a_time(local, sent, monkeypatch):
    monkeypatch.setattr(syncing, "MAX_OFFERS", 2)

    def stream():
        for position, name in enumerate("abcdef"):
            assert position - len(sent) <= 2
            yield page(name)

    assert outcome(local.sync("wiki", stream())) == {"indexed": "abcdef"}


def test_of_two_documents_with_one_url_the_first_is_taken(local):
    twice = [page("a"), page("b"), page("a"), page("b#top", "Other", groups="hr"), page("c")]
    twice.append(page("c?utm_source=x", "Other"))
    assert outcome(local.sync("wiki", twice)) == {"indexed": "a", "failed": "bc"}
    report = local.sync("wiki", twice)
    assert outcome(report) == {"unchanged": "a", "failed": "bc"}
    assert "Two different documents" in report.problems[url("b")]
    assert (found(local), found(local, as_group="staff")) == ("abc", "ac")


def test_a_sync_undoes_nothing_that_was_stated_after_it_began(on_either_database, local):
    def stale():
        local.sync("wiki", [page("a", groups="hr"), page("b", note("b", 2)), *pages("def")])
        local.delete(url("d"))
        local.put(url("g"), note("g"), source="wiki")
        yield from pages("abcde", groups=[])

    local.sync("wiki", pages("abcde"))
    report = local.sync("wiki", stale())
    assert outcome(report) == {"unchanged": "e", "failed": "abcd"}
    assert (found(local), found(local, as_group="staff")) == ("abefg", "befg")
    assert "Part 1" in local.read(url("b")).text


@slow
def test_racing_syncs_and_sources_lose_nothing(on_either_database, local, freshdex):
    def sync(source, names):
        return local.sync(source, pages(names, groups=source))

    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(sync, ["wiki", "hr"] * 2, ["abcd", "dcef", "dcba", "fecd"]))
    assert not any(report.removed or report.held for report in reports)
    own = {name: found(local, source=name) for name in ("wiki", "hr")}
    assert sorted(own["wiki"] + own["hr"]) == list("abcdef")
    assert {name: found(local, as_group=name) for name in own} == own
    assert freshdex.json("verify")["clean"]


def test_a_forgotten_document_stays_so(local, freshdex, sent):
    local.sync("wiki", pages("ab"))
    freshdex.json("forget", url("a"))
    sent.clear()
    report = local.sync("wiki", pages("ab"))
    assert (outcome(report), sent, found(local)) == ({"unchanged": "b", "failed": "a"}, [], "b")
    assert "forgotten" in report.problems[url("a")]


@slow
def test_a_paused_source_takes_only_groups(either, freshdex):
    either.sync("wiki", pages("abcd"))
    freshdex.json("sources", "pause", "wiki")
    with pytest.raises(Forbidden, match="'wiki' is paused"):
        either.sync("wiki", [page("a", "New", groups="hr"), page("b", groups="hr"), page("e")])
    with pytest.raises(Forbidden, match="'wiki' is paused"):
        either.put(url("c"), "New", groups="hr")
    assert (found(either), found(either, as_group="staff")) == ("abcd", "d")


@pytest.mark.parametrize(
    ("service", "reason"),
    [("model", Reason.MODEL_UNAVAILABLE), ("index", Reason.INDEX_UNAVAILABLE)],
)
def test_an_outage_delays_no_narrowing(either, sent, monkeypatch, service, reason):
    monkeypatch.setattr("freshdex.lifecycle.faults.OUTAGE_PAUSE_SECONDS", 0)
    monkeypatch.setattr(syncing, "MAX_OFFERS", 1)
    either.sync("wiki", pages("ab"))
    later = [page("a", note("a", 2), groups="hr"), page("b", groups="hr")]
    with monkeypatch.context() as patch:
        patch.setattr(Runtime, service, away(reason))
        with pytest.raises(OutageError, match="stored but not indexed: It is away"):
            either.sync("wiki", later)
        for name in "ab":
            with pytest.raises(NotFound):
                either.read(url(name), as_group="staff")
    sent.clear()
    assert (outcome(either.sync("wiki", later)), sent) == ({"indexed": "a", "unchanged": "b"}, [])


@slow
def test_new_settings_reach_unchanged_documents(local, freshdex, sent):
    local.sync("wiki", pages("a"))
    freshdex.configure((freshdex.folder / "freshdex.toml").read_text() + "[chunk]\nsize = 64")
    with freshdex.runtime() as runtime:
        documents.open_for_pushes(runtime)
    assert (outcome(local.sync("wiki", pages("a"))), sent) == ({"indexed": "a"}, ["a"])


def test_mistakes_in_the_call_are_named(local):
    with pytest.raises(UsageError, match="No source is named 'wki'"):
        local.sync("wki", [])
    for given, fault in [(page("a"), "not Document"), ([{"url": url("a")}], "not dict")]:
        with pytest.raises(UsageError, match=fault):
            local.sync("wiki", given)
    for stated in ({"groups": [1]}, {"labels": {"a": ["b"]}}, {"title": 5}):
        with pytest.raises(UsageError, match=f"`{next(iter(stated))}`"):
            page("a", **stated)


@slow
def test_text_that_no_database_takes_is_stored_as_text(on_either_database, either):
    odd = "a\0b\ud800{0}"
    document = page("a", "# Part\n\nText \ud800", title=odd, labels={odd: odd}, version=odd)
    assert outcome(either.sync("wiki", [document])) == {"indexed": "a"}
    assert outcome(either.sync("wiki", [document])) == {"unchanged": "a"}
