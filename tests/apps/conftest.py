import shutil

import pytest

from tests.apps.support import stock
from tests.support.product import Freshdex
from tests.support.site import Site


@pytest.fixture(scope="session")
def docs_site():
    with Site() as site:
        yield site


@pytest.fixture(scope="session")
def stocked(tmp_path_factory, light_model, docs_site):
    """Three versions of a manual, and HR's pages. Tests share it, so they only read it."""
    freshdex = Freshdex(tmp_path_factory.mktemp("stocked"), EMBED__MODEL=light_model)
    stock(freshdex, docs_site)
    return freshdex


@pytest.fixture
def own(stocked, freshdex):
    """A copy of it, to change."""
    shutil.copytree(stocked.env["DATA"], freshdex.env["DATA"])
    freshdex.config = stocked.config
    return freshdex
