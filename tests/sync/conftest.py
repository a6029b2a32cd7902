from pathlib import Path

import pytest

from tests.support.site import Site, article

CASES = Path(__file__).parents[1] / "clean" / "pages"


@pytest.fixture
def publish(site):
    """Put a distinct small page at each path, and return their URLs."""

    def publish(*paths):
        site.pages |= {path: article(f"About {path}") for path in paths}
        return [site.url(path) for path in paths]

    return publish


@pytest.fixture
def other_site():
    with Site() as site:
        yield site


@pytest.fixture
def case():
    return lambda name: (CASES / f"{name}.html").read_bytes()
