import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.site import Site

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    """A developer's own settings must never point a test at a real installation."""
    for name in list(os.environ):
        if name.startswith("FRESHDEX_") and not name.startswith("FRESHDEX_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture
def site():
    with Site() as site:
        yield site
