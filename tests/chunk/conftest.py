import pytest

from freshdex.embed import load_model
from freshdex.settings.embed import EmbedSettings
from tests.support.models import MINILM


@pytest.fixture(scope="session")
def model():
    return load_model(EmbedSettings(model=MINILM))
