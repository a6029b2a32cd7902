"""Searching documents that have groups, labels of their own, or other versions."""

from dataclasses import replace
from unittest import mock

import pytest

import freshdex as package
from freshdex.access import OPERATOR
from freshdex.attributes import Attributes
from freshdex.catalog.pages import pages
from freshdex.index.embedded import EmbeddedIndex
from freshdex.lifecycle.groups import set_groups
from freshdex.operations.ingest import offers
from freshdex.operations.read import history
from freshdex.operations.search.search import search
from freshdex.search_options import SearchOptions
from freshdex.steps.index import group_payloads
from tests.support.accidents import prose
from tests.support.wiki import WIKI, names, opened, page

BACKUPS = "Backups are kept for thirty days."


@pytest.mark.parametrize("mode", ["hybrid", pytest.param("dense", marks=pytest.mark.slow)])
def test_hidden_documents_crowd_out_no_hit_even_while_their_points_lag(freshdex, mode):
    def require_one_request(expected):
        with mock.patch.object(EmbeddedIndex, "search", autospec=True, side_effect=real) as asked:
            hits = search(runtime, BACKUPS, SearchOptions(mode=mode, as_group=["eng"]))
        assert (names(hits), asked.call_count) == (expected, 1)

    real = EmbeddedIndex.search
    with opened(freshdex) as dex, freshdex.runtime() as runtime:
        hidden = [page(number, BACKUPS) for number in range(99)]
        dex.sync("wiki", [*hidden, page("ours", prose(0), ["board"])])
        with runtime.catalog.write() as tx:
            for each in pages.find(tx):
                set_groups(tx, each.id, ["eng" if each.url.endswith("ours") else "hr"])
        require_one_request(["ours"])
        group_payloads.refresh(runtime)
        require_one_request(["ours"])


@pytest.mark.slow
@pytest.mark.parametrize("smallest_share", [1, 64], ids=["shared sample", "own sample"])
def test_relevance_is_calibrated_on_what_the_groups_show(freshdex, monkeypatch, smallest_share):
    monkeypatch.setattr("freshdex.operations.search.calibration._SMALLEST_SHARE", smallest_share)

    def relevance(**options):
        with opened(freshdex) as dex:
            dex.search("backups")  # the operator's calibration is kept by now
            return dex.search("backups", url_prefix="https://wiki.test/a", **options)[0].relevance

    with opened(freshdex) as dex:
        dex.sync("wiki", [page("a", BACKUPS)])
        alone = relevance()
        dex.sync("wiki", [page("a", BACKUPS, ["eng"]), page("b", prose(0), ["hr"])])
    assert relevance(as_group="eng") == alone != relevance()


@pytest.mark.usefixtures("on_either_database")
def test_filters_see_and_list_the_labels_of_the_documents_that_are_visible(freshdex):
    freshdex.configure(WIKI + 'labels = { team = "all" }\n')
    with opened(freshdex) as dex:
        own = page("a", BACKUPS, labels={"space": "ops", "team": "mine"})
        hidden = page("b", BACKUPS, ["hr"], labels={"space": "zanzibar"})
        dex.sync("wiki", [own, hidden, page("c", BACKUPS)])
        assert names(dex.search("backups", label=["space=ops", "team=all"])) == ["a"]
        assert names(dex.search("backups", exclude_label="space=ops")) == ["b", "c"]
        assert names(dex.search("backups", prefer="space=zanzibar")) == ["b"]
        assert dex.sources()[0].document_labels == {"space": ["ops", "zanzibar"]}
        assert dex.sources(as_group=[])[0].document_labels == {"space": ["ops"]}
        with pytest.raises(package.UsageError, match="Did you mean 'space=zanzibar'"):
            dex.search("backups", label="space=zansibar")
        for label in ("space=zansibar", "space=zanzibar", "space=\0"):
            with pytest.raises(
                package.UsageError, match=r"(mean|are) '?space=ops('\?|, team=all\.)$"
            ):
                dex.search("backups", label=label, as_group=[])
        dex.delete(own.url)
        assert dex.sources()[0].document_labels == {"space": ["zanzibar"]}


@pytest.mark.slow
def test_a_documents_label_does_not_open_it_to_a_token(freshdex):
    with opened(freshdex) as dex:
        dex.sync("wiki", [page("a", BACKUPS, labels={"for": "all"})])
        [old] = dex.search("backups")
        dex.sync("wiki", [page("a", BACKUPS.replace("thirty", "ten"), labels={"for": "few"})])
    assert "no label" in freshdex.run("tokens", "create", "a", "--label", "for=few").err
    freshdex.configure(WIKI + 'labels = { for = "all" }\n')
    freshdex.ingest()
    with freshdex.runtime() as runtime:
        reader = runtime.limited_to(replace(OPERATOR, labels={"for": ["all"]}))
        assert names(search(reader, "backups", SearchOptions())) == ["a"]
        with pytest.raises(package.NotFound):
            history.cite(reader, old.id)


def test_the_current_version_leads_its_copies_however_many_there_are(freshdex, monkeypatch):
    def as_generator_states(offer):
        is_other = offer.labels["version"] != "now"
        return Attributes(offer.title, labels=offer.labels, other_version=is_other)

    def versions(**options):
        return [hit.metadata["labels"]["version"] for hit in dex.search("backups", **options)]

    monkeypatch.setattr(offers, "_attributes", as_generator_states)
    monkeypatch.setattr("freshdex.operations.search.candidates._DEEPEST", 20)
    copies = [page(n, BACKUPS, title="Backups", labels={"version": str(n)}) for n in range(45)]
    with opened(freshdex) as dex:
        # Its title lacks the word, so by itself it ranks last.
        dex.sync("wiki", [*copies, page("now", BACKUPS, title="Care", labels={"version": "now"})])
        for mode in ("hybrid", "dense", "keyword"):
            assert versions(mode=mode).index("now") == 0
            assert versions(mode=mode, collapse=True) == ["now"]
        scores = [hit.score for hit in dex.search("backups", k=50)]
        assert (len(scores), scores) == (46, sorted(scores, reverse=True))
        assert versions(label={"version": ["7", "now"]}) == ["now", "7"]
        assert versions(label={"version": ["7", "now"]}, prefer="version=7") == ["7"]
        assert "now" not in versions(exclude_label="version=now")
