import pytest

from tests.evaluate.support import ChatStandIn
from tests.support.stocked import BACKUPS, SALARY
from tests.support.wiki import opened, page


@pytest.fixture
def chat(freshdex):
    """A stand-in for the chat model, which the installation's `[chat]` names."""
    with ChatStandIn() as stand_in:
        freshdex.env |= stand_in.settings
        yield stand_in


@pytest.fixture
def wiki(freshdex):
    """A page for all, and one for the group `board`."""
    with opened(freshdex) as dex:
        dex.sync("wiki", [page("backups", BACKUPS), page("pay", SALARY, ["board"])])
