"""Enrichment at ingest, with stand-ins for the chat model and the embedding model."""

import pytest

from freshdex.steps.process.enrichment import INSTRUCTIONS
from tests.evaluate.support import ChatStandIn
from tests.support.models import EmbeddingsStandIn
from tests.support.product import Freshdex
from tests.support.site import Reply, article

TIMEOUT = "Set a timeout to abort any statement that exceeds the limit."
BACKUPS = "Backups are kept for thirty days, and are then erased from every disk."
ASKED = "kill runaway queries"


@pytest.fixture
def chat():
    with ChatStandIn() as chat:
        chat.roles[INSTRUCTIONS] = lambda text: f"1. {ASKED}?" if TIMEOUT in text else "Storage"
        yield chat


@pytest.fixture
def embedder():
    with EmbeddingsStandIn() as server:
        yield server


@pytest.fixture
def freshdex(tmp_path, site, chat, embedder):
    site.pages["/a"] = article("Manual", TIMEOUT, BACKUPS)
    enrich = {"EMBED__ENRICH__URL": chat.url, "EMBED__ENRICH__MODEL": "writer"}
    return Freshdex(tmp_path, EMBED__MODEL="stand-in", EMBED__URL=embedder.url, **enrich)


def is_enriched(embedder):
    return any(text.endswith(f"{TIMEOUT}\n{ASKED}?") for text in embedder.billed())


def test_it_is_embedded_never_shown_and_an_edit_pays_for_itself(freshdex, site, chat, embedder):
    freshdex.ingest(site.url("/a"))
    [hit] = freshdex.json("search", ASKED, "-k", 1)["hits"]
    assert is_enriched(embedder)
    assert TIMEOUT in hit["text"]
    assert "runaway" not in str([hit, freshdex.points(), freshdex.json("cite", hit["id"])])

    site.pages["/a"] = article("Manual", TIMEOUT, BACKUPS.replace("thirty", "ninety"))
    assert freshdex.ingest().json["chunks"]["embedded"] == 1
    freshdex.json("reindex", "--model", "another")
    assert len(chat.calls) == 3
    assert freshdex.json("verify")["clean"]

    freshdex.json("forget", site.url("/a"), "--purge")
    assert b"runaway" not in b"".join(f.read_bytes() for f in freshdex.folder.glob("data/catalog*"))


def test_a_page_is_published_while_the_model_is_away_and_catches_up(freshdex, site, chat, embedder):
    chat.faults = [Reply("no such model", 404)] * 9
    first = freshdex.ingest(site.url("/a"))
    assert (first.pages, is_enriched(embedder)) == ({"indexed": 1}, False)
    assert TIMEOUT in freshdex.text()
    ids = freshdex.ids()
    assert (freshdex.ingest().pages, freshdex.ids()) == ({"unchanged": 1}, ids)

    chat.faults = []
    assert (freshdex.ingest().pages, is_enriched(embedder)) == ({"indexed": 1}, True)
    asked = len(chat.calls)
    assert (freshdex.ingest().pages, len(chat.calls)) == ({"unchanged": 1}, asked)


def test_it_reaches_stored_pages_and_stays_within_the_models_limit(freshdex, site, chat, embedder):
    freshdex.ingest(site.url("/a"), EMBED__ENRICH__URL="", EMBED__ENRICH__MODEL="")
    freshdex.json("ingest", "--dry-run")
    assert not chat.calls
    chat.roles[INSTRUCTIONS] = lambda _: "\n".join(f"{word} " * 900 for word in "abcdefgh")
    assert freshdex.ingest().pages == {"indexed": 1}
    assert 300 < max(map(len, embedder.billed())) <= 512


def test_the_chat_table_enriches_only_while_a_table_asks_for_it(freshdex, site, chat, embedder):
    del freshdex.env["EMBED__ENRICH__URL"], freshdex.env["EMBED__ENRICH__MODEL"]
    table = f'[chat]\nurl = "{chat.url}"\nmodel = "writer"\n'
    freshdex.configure(table)
    freshdex.ingest(site.url("/a"))
    assert not chat.calls

    freshdex.configure(f"{table}[embed.enrich]\n")
    freshdex.ingest()
    assert is_enriched(embedder)

    freshdex.configure(table)
    asked, site.pages["/a"] = len(chat.calls), article("Manual", "Nothing is as it was before.")
    assert (freshdex.ingest().pages, len(chat.calls)) == ({"indexed": 1}, asked)

    freshdex.configure("[embed.enrich]\n")
    assert "here or in `[chat]`" in freshdex.run("ingest").err
