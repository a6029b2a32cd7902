import pytest

from freshdex.embed import load_model
from freshdex.settings.embed import EmbedSettings


@pytest.fixture(scope="session")
def model():
    return load_model(EmbedSettings())
