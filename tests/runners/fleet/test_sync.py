"""With Redis, a sync leaves the indexing to the workers, and waits for them."""

import pytest

import freshdex as package
from freshdex.runners import inline
from tests.library.conftest import WIKI
from tests.library.test_sync import found, outcome, pages
from tests.runners.fleet.support import ONE_PROCESS, pids
from tests.support.product import eventually

pytestmark = pytest.mark.slow


def test_a_sync_waits_for_workers_and_says_if_there_are_none(freshdex, redis, monkeypatch):
    freshdex.configure(WIKI)
    for name, value in freshdex.variables().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(inline, "WAIT_SECONDS", 0.3)
    with package.open(config=freshdex.config[1]) as dex:
        with pytest.raises(package.OutageError, match="Start `freshdex scheduler`"):
            dex.sync("wiki", pages("abc"))
        with freshdex.spawn("scheduler"), freshdex.spawn(*ONE_PROCESS):
            eventually(lambda: pids(freshdex, "scheduler") and pids(freshdex, "worker"))
            assert not dex.sync("wiki", pages("abc")).problems
            report = dex.sync("wiki", pages("abd"))
        assert outcome(report) == {"indexed": "d", "unchanged": "ab", "removed": "c"}
        assert found(dex) == "abd"
