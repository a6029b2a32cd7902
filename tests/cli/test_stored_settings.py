"""Stored settings change only when a run says so."""

import pytest
import sqlalchemy as sa

from freshdex.catalog.db import schema
from freshdex.catalog.publishing import generations
from freshdex.catalog.sources import sources
from freshdex.operations.ingest import installation, intake, proposals
from freshdex.settings.chunk import Strategy
from tests.support.services import Redis
from tests.support.site import article

SECRET = "The door code is 4711."
FILE = '[clean]\ndrop = [".staff"]\n[chunk]\nsize = 90\n[fetch]\ncontact = "ops@example.com"\n'
VARIABLES = {"CLEAN__DROP": '[".staff"]', "CHUNK__SIZE": 90, "FETCH__CONTACT": "ops@example.com"}
STATED, DEFAULTS = ((".staff",), 90, "ops@example.com"), ((), None, None)
SERVER = {"EMBED__URL": "http://127.0.0.1:1/v1", "EMBED__API_KEY_ENV": "KEY"}


def page(title):
    return article(title).replace("</h1>", f'</h1><p class="staff">{SECRET}</p>')


@pytest.fixture
def url(site):
    site.pages |= {"/a": page("Pier"), "/b": page("Ferry")}
    return site.url("/a")


def stored(freshdex):
    """For each source: `clean.drop`, `chunk.size` and `fetch.contact`."""
    with freshdex.runtime() as runtime, runtime.catalog.read() as tx:
        recipes = {each: generations.recipes_of(tx, each.id)[0] for each in sources.find(tx)}
    return [(own.clean.drop, own.chunk.size, each.fetch.contact) for each, own in recipes.items()]


def serving_embed(freshdex):
    with freshdex.runtime() as runtime:
        return runtime.serving().embed


def test_no_command_without_the_file_resets_them(freshdex, on_either_database, url, site):
    freshdex.configure(FILE)
    freshdex.ingest(url)
    with_file, freshdex.config = freshdex.config, []
    for command in (["ingest"], ["ingest", site.url("/b")], ["retry"], ["reindex"]):
        freshdex.json(*command)
        assert stored(freshdex) == [STATED], command
    assert SECRET not in freshdex.text()

    freshdex.config = with_file
    freshdex.configure(FILE.replace('drop = [".staff"]', ""))
    freshdex.ingest()
    assert stored(freshdex) == [((), *STATED[1:])]
    assert SECRET in freshdex.text()


@pytest.mark.parametrize("by", ["file", "variables"])
def test_a_new_source_starts_from_them(freshdex, on_either_database, url, by):
    if by == "file":
        freshdex.configure(FILE)
    freshdex.ingest(url, **(VARIABLES if by == "variables" else {}))
    freshdex.config = []
    (folder := freshdex.folder / "docs").mkdir()
    (folder / "b.html").write_text(page("Ferry"))
    freshdex.ingest(folder)
    assert stored(freshdex) == [STATED] * 2
    assert SECRET not in freshdex.text()


def declare(freshdex, **variables):
    """What the scheduler does when it starts."""
    with freshdex.runtime(**variables) as runtime:
        installation.prepare(runtime)
        intake.sync_file(runtime)


def test_a_variable_holds_until_another_value_or_null(freshdex, on_either_database):
    freshdex.configure('[[sources]]\nname = "a"\nurls = "https://a.example/"\n')
    declare(freshdex, **VARIABLES)
    declare(freshdex)
    declare(freshdex, **dict.fromkeys(VARIABLES, ""))
    assert stored(freshdex) == [STATED]
    declare(freshdex, CHUNK__SIZE=70)
    assert stored(freshdex) == [((".staff",), 70, "ops@example.com")]
    declare(freshdex, **dict.fromkeys(VARIABLES, "null"))
    assert stored(freshdex) == [DEFAULTS]


def test_an_override_that_is_taken_out_gives_way_to_the_global_key(freshdex):
    source = '[[sources]]\nname = "a"\nurls = "https://a.example/"\n'
    freshdex.configure(f'{source}chunk.size = 50\nclean.drop = ".x"\n')
    declare(freshdex, CHUNK__SIZE=90)
    assert stored(freshdex) == [((".x",), 50, None)]
    freshdex.configure(source)
    declare(freshdex)
    assert stored(freshdex) == [((), 90, None)]


def test_another_file_takes_nothing_back(freshdex, url, site):
    freshdex.configure(f'{FILE}[[sources]]\nname = "a"\nurls = "{url}"\n')
    freshdex.ingest(site.url("/b"), "--source", "b")
    (other := freshdex.folder / "other.toml").write_text("max_backlog = 100")
    freshdex.config = ["--config", str(other)]
    freshdex.ingest()
    freshdex.json("reindex")
    assert stored(freshdex) == [STATED] * 2


def test_the_inspector_adds_with_them_but_without_secret_headers(freshdex, on_either_database):
    secret = '[fetch.headers_env]\nAuthorization = "TOKEN"\n'
    freshdex.configure(f'{FILE}{secret}[[sources]]\nname = "a"\nurls = "https://a.example/"\n')
    declare(freshdex)
    freshdex.config = []
    with freshdex.runtime(APPROVE_IN_BROWSER=True) as runtime:
        proposal = proposals.Proposal(url="https://b.example/", way="page")
        proposals.add(runtime, "", proposal.fingerprint, proposal)
        with runtime.catalog.read() as tx:
            assert [bool(each.fetch.headers_env) for each in sources.find(tx)] == [True, False]
    assert stored(freshdex) == [STATED] * 2


def test_a_strategy_from_reindex_stays_until_a_rollback(freshdex, url, site):
    def strategies():
        with freshdex.runtime() as runtime, runtime.catalog.read() as tx:
            return [generations.recipes_of(tx, key)[0].chunk.strategy for key in sources.names(tx)]

    freshdex.ingest(url)
    freshdex.json("reindex", "--strategy", "fixed")
    freshdex.ingest()
    assert strategies() == [Strategy.FIXED]
    freshdex.json("reindex", "--rollback")
    freshdex.ingest(site.url("/b"), "--source", "b")
    assert strategies() == [Strategy.STRUCTURED] * 2


def test_the_models_settings_and_the_collections_name_stay(freshdex, on_either_database, url):
    freshdex.configure('collection = "manuals"\nembed.max_tokens = 100\n')
    freshdex.ingest(url)
    with_file, freshdex.config = freshdex.config, []
    freshdex.ingest()
    assert freshdex.json("reindex")
    with freshdex.runtime() as runtime:
        assert (runtime.serving().alias, runtime.serving().embed.max_tokens) == ("manuals", 100)
    freshdex.config = with_file
    freshdex.configure('collection = "manuals"\n')
    freshdex.ingest()
    assert serving_embed(freshdex).max_tokens == 512


def test_a_servers_key_stays_with_its_address(freshdex):
    declare(freshdex)
    with freshdex.runtime() as runtime, runtime.catalog.write() as tx:
        built = runtime.serving()
        hosted = built.embed.model_copy(update={"url": SERVER["EMBED__URL"], "api_key_env": "KEY"})
        generations.update(tx, built, embed_settings=hosted.model_dump_json())
    for variables in ({}, {"EMBED__URL": SERVER["EMBED__URL"]}):
        declare(freshdex, **variables)
        with freshdex.runtime(**variables) as runtime:
            assert runtime.embed_settings(runtime.serving()) == hosted
    declare(freshdex, EMBED__URL="http://127.0.0.1:2/v1")
    assert serving_embed(freshdex).api_key_env is None


def test_settings_from_before_origins_were_kept(freshdex, on_either_database, url, site):
    freshdex.configure(FILE)
    freshdex.ingest(url)
    with freshdex.runtime() as runtime, runtime.catalog.write() as tx:  # as the migration leaves it
        tx.run(sa.update(schema.sources).values(origins=None))
        tx.run(sa.update(schema.installation).values(source_settings=None, model_origins=None))
    freshdex.config = []
    freshdex.ingest(site.url("/b"), "--source", "b")
    freshdex.ingest()
    assert stored(freshdex) == [STATED] * 2
    freshdex.configure("")
    freshdex.ingest()
    assert stored(freshdex) == [DEFAULTS] * 2


@pytest.mark.slow
def test_enqueue_without_the_file_keeps_them(freshdex, url):
    freshdex.configure(FILE)
    freshdex.ingest(url)
    freshdex.config = []
    with Redis() as redis:
        freshdex.json("enqueue", REDIS_URL=redis.url)
        freshdex.json("enqueue", url, REDIS_URL=redis.url)
    assert stored(freshdex) == [STATED]
