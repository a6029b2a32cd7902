import pytest
from pydantic import ValidationError

from freshdex.embed.prompts import Prompts, choose_prompts
from freshdex.settings.embed import EmbedSettings
from tests.support.models import MINILM

URL = "http://127.0.0.1/v1"


def test_identity_holds_what_changes_vectors_and_nothing_else():
    plain = EmbedSettings(model=MINILM).identity()
    assert (
        EmbedSettings(model=MINILM, url=URL, batch_size=4, device="cpu", api_key_env="K").identity()
        == plain
    )
    for change in ({"model": "a/b"}, {"precision": "int8"}, {"passage_prompt": "p: "}):
        assert EmbedSettings(**{"model": MINILM} | change).identity() == plain | change


@pytest.mark.parametrize("typed", [URL, f"{URL}/", f"{URL}/embeddings"])
def test_an_address_is_taken_as_people_copy_it(typed):
    assert EmbedSettings(url=typed).url == URL


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"url": "localhost:11434"}, "http"),
        ({"url": "http://me:secret@127.0.0.1/v1"}, "api_key_env"),
        ({"url": f"{URL}?key=secret"}, "api_key_env"),
        ({"url": URL, "api_key_env": "sk-secret"}, "api_key_env"),
        ({"url": URL, "precision": "int8"}, "its own precision"),
        ({"dimensions": 128}, "describes a server"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_echoing_a_key(fields, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        EmbedSettings(**fields)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("model", "passage_prompt"),
    [
        ("intfloat/e5-small-v2", "passage: "),
        ("./models/Multilingual-E5-large/", "passage: "),
        ("intfloat/multilingual-e5-large-instruct", ""),
        ("e5-base/my-own-model", ""),
    ],
)
def test_families_are_known_by_the_last_part_of_the_name(model, passage_prompt):
    assert choose_prompts(EmbedSettings(model=model)).passage == passage_prompt


def test_settings_beat_declared_prompts_which_beat_the_family():
    settings = EmbedSettings(model="intfloat/e5-small-v2", query_prompt="")
    assert choose_prompts(settings) == ("", "passage: ")
    assert choose_prompts(settings, Prompts("ask: ", "tell: ")) == ("", "tell: ")


@pytest.mark.parametrize("precision", ["auto", "float32", "int8"])
def test_precision_never_changes_the_model(precision):
    asked = EmbedSettings(precision=precision)
    assert asked.model == EmbedSettings().model
    assert asked.following(EmbedSettings(model=MINILM, precision="int8")).model == MINILM


@pytest.mark.parametrize(
    ("asked", "precision"),
    [
        ({}, "int8"),
        ({"model": MINILM}, "int8"),
        ({"precision": "float32"}, "float32"),
        ({"model": "another/model"}, "auto"),
        ({"url": URL}, "auto"),
    ],
)
def test_a_collection_keeps_its_precision_for_as_long_as_its_model(asked, precision):
    built = EmbedSettings(model=MINILM, precision="int8")
    assert EmbedSettings(**asked).following(built).precision == precision
