"""True, careful and durable, under any order of edits, bad hours, crashes and late writers.

The steps, the catalog, the model and the site are real; the index is qdrant-client's local mode,
since a frozen writer would hold the embedded engine's lock. A worker is a thread that is stopped
just before a chosen write, to die there or to wake much later. Only one runs at a time.
"""

import tempfile
import threading
from collections import defaultdict
from queue import SimpleQueue
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sa
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from qdrant_client import QdrantClient

from freshdex.catalog.db import schema
from freshdex.catalog.pages import pages, runs
from freshdex.catalog.states import Role, Step
from freshdex.errors import FreshdexError
from freshdex.index.connection import Connection
from freshdex.index.server import ServerIndex
from freshdex.operations.ingest import installation, intake
from freshdex.operations.read import history
from freshdex.operations.search.search import search
from freshdex.operations.upkeep import forgetting, reconcile, reindex, verify
from freshdex.runners import due_work, housekeeping
from freshdex.runtime import collection_of
from freshdex.search_options import SearchMode, SearchOptions
from freshdex.settings.chunk import ChunkSettings
from freshdex.settings.root import IndexSettings
from freshdex.steps import run_step
from tests.support import upkeep
from tests.support.accidents import befall
from tests.support.product import Freshdex
from tests.support.site import Reply, Site, article

pytestmark = pytest.mark.filterwarnings("ignore:(?i).*(local Qdrant|local mode)")

PATHS = ["/", "/one", "/two"]
SOME_PATHS = st.sets(st.sampled_from(PATHS), min_size=1)
BAD_HOURS = [
    "302 to the home page",
    "one notice",
    "a block page with noindex",
    "nothing but the heading",
    "404",
]
EDITIONS = {"A": [1, 2], "B": [1, 3, 4], "C": [5]}
FAULTS = [Reply(status=500), Reply(""), Reply("Denied", status=403)]
HOUR = 3600


def sentences(edition):
    return [f"Gauge {n} is read at dawn, at noon and at dusk. " * 4 for n in EDITIONS[edition]]


def edition_of(documents):
    """Which edition these chunks make up, if they are all of one and hold nothing else."""
    found = {n for n in range(10) if any(f"Gauge {n} " in text for text in documents)}
    return next((name for name, numbers in EDITIONS.items() if found == set(numbers)), None)


class Killed(BaseException):
    pass


class Worker(threading.Thread):
    """Runs one step, and stops before its write number `stop_at`."""

    def __init__(self, work, stop_at):
        super().__init__(daemon=True)
        self._work, self._writes_left, self._dead = work, stop_at, False
        self._orders, self._news = SimpleQueue(), SimpleQueue()
        self.start()
        self.frozen = self._wait()

    def run(self):
        try:
            self._work()
        except Killed:
            pass
        except BaseException as error:
            self._news.put(error)
        self._news.put("ended")

    def before_write(self):
        self._writes_left -= 1
        if self._writes_left == 0:
            self._news.put("frozen")
            self._writes_left = self._orders.get()
            self._dead = self._writes_left is None
        if self._dead:
            self._writes_left = -1
            raise Killed

    def go_on(self, stop_at):
        """With None, it dies where it stands."""
        self._orders.put(stop_at)
        self.frozen = self._wait()

    def _wait(self):
        news = self._news.get(timeout=120)
        if isinstance(news, BaseException):
            raise news
        return news == "frozen"


def interruptible(write):
    def call(*arguments, **options):
        if isinstance(worker := threading.current_thread(), Worker):
            worker.before_write()
        return write(*arguments, **options)

    return call


class Promises(RuleBasedStateMachine):
    def __init__(self, env):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.site = Site().__enter__()
        self.runtime = runtime = Freshdex(self.folder.name, **env).runtime()
        self.index = ServerIndex(Connection(QdrantClient(":memory:"), "memory"), IndexSettings())
        runtime.index = lambda generation: self.index
        runtime.settings.data.mkdir(exist_ok=True)  # where that would be, were it embedded
        runtime.heartbeat._start = lambda: None  # nobody renews a lease
        runtime.catalog.write = interruptible(runtime.catalog.write)
        self.index.upsert = interruptible(self.index.upsert)
        self.index.retire = interruptible(self.index.retire)

        self.frozen = []
        self.served = defaultdict(set)  # every good edition that a page has had
        self.current = {}  # an edition, "gone" or "broken"
        self.forgotten = set()
        self.may_go = set()  # there has been evidence for a removal since all was last settled
        self.live = set()
        self.cited = {}
        self.good = None  # the site's real pages, during a bad hour

    def teardown(self):
        for worker in self.frozen:
            worker.go_on(None)
        self.runtime.close()
        self.site.__exit__()
        self.folder.cleanup()

    @initialize(accident=st.none() | st.sampled_from(BAD_HOURS), seen_by=SOME_PATHS)
    def start(self, accident, seen_by):
        installation.prepare(self.runtime)
        reconcile.reconcile(self.runtime)
        for path in PATHS:
            self.edit(path, "A", Step.REST)
        self.settle()
        if accident:
            self.have_a_bad_hour(accident, seen_by)

    @precondition(lambda self: self.good is None)
    @rule(accident=st.sampled_from(BAD_HOURS), seen_by=SOME_PATHS)
    def have_a_bad_hour(self, accident, seen_by):
        self.settle()
        sound = [path for path in PATHS if self.current[path] in EDITIONS and path in self.live]
        if len(sound) > 1:  # a page that is alone on its site has no control page
            self.good = befall(self.site, accident, sound)
            for path in sorted(seen_by):
                self._request(path)

    @precondition(lambda self: self.good is not None)
    @rule(path=st.sampled_from(PATHS), until=st.sampled_from([Step.PROCESS, Step.REST]))
    def check_one_page(self, path, until):
        self._request(path)
        self._work_until(until)

    @precondition(lambda self: self.good is not None)
    @rule()
    def recover(self):
        self.site.pages, self.good = self.good, None

    @precondition(lambda self: self.good is None)
    @rule(
        path=st.sampled_from(PATHS),
        edition=st.sampled_from(list(EDITIONS)),
        until=st.sampled_from(due_work.STEPS),
    )
    def edit(self, path, edition, until):
        self.site.pages[path] = article(path, *sentences(edition))
        self.served[path].add(edition)
        self.current[path] = edition
        self.forgotten.discard(path)
        self._request(path)
        self._work_until(until)

    @precondition(lambda self: self.good is None)
    @rule(path=st.sampled_from(PATHS), fault=st.sampled_from(FAULTS))
    def break_page(self, path, fault):
        self.site.pages[path], self.current[path] = fault, "broken"
        self._request(path)

    @precondition(lambda self: self.good is None)
    @rule(path=st.sampled_from(PATHS), until=st.sampled_from([Step.FETCH, Step.INDEX]))
    def delete_page(self, path, until):
        self.site.pages[path], self.current[path] = Reply(status=410), "gone"
        self.may_go.add(path)
        self._request(path)
        self._work_until(until)

    @precondition(lambda self: self.good is None)
    @rule(path=st.sampled_from(PATHS))
    def forget(self, path):
        forgetting.forget(self.runtime, self._new_run(), [self.site.url(path)])
        self.forgotten.add(path)
        self.may_go.add(path)

    @rule(stop_at=st.integers(1, 7), dies=st.booleans(), outlasts_lease=st.booleans())
    def interrupt_a_worker(self, stop_at, dies, outlasts_lease):
        due = [step for step in reversed(due_work.STEPS) if self._due(step)]
        if due and (worker := Worker(lambda: self._run(due[0]), stop_at)).frozen:
            worker.go_on(None) if dies else self.frozen.append(worker)
            self.runtime.catalog.skew += 100 * outlasts_lease

    @precondition(lambda self: self.frozen)
    @rule(writes=st.sampled_from([1, 2, 100]), dies=st.booleans())
    def wake_a_worker(self, writes, dies):
        worker = self.frozen.pop(0)
        worker.go_on(writes)
        if worker.frozen:
            worker.go_on(None) if dies else self.frozen.append(worker)

    @rule()
    def work(self):
        self.runtime.catalog.skew += 100
        self._work_until(Step.REST)

    @rule(size=st.sampled_from([60, 160]), finished=st.booleans(), rolled_back=st.booleans())
    def rebuild(self, size, finished, rolled_back):
        runtime = self.runtime
        runtime.settings = runtime.settings.model_copy(update={"chunk": ChunkSettings(size=size)})
        reindex.build(runtime, self._new_run(), self._drain if finished else lambda: None)
        try:
            reindex.promote(runtime, Role.BUILDING)
            if rolled_back:
                reindex.promote(runtime, Role.STANDBY)
        except FreshdexError as refusal:
            assert "lacks pages" in str(refusal)

    @rule()
    def settle(self):
        """Once work has drained, the collection is the site, with no help from a new request."""
        self._drain()
        # These wait for their next check: three workers died on them, or the review held them.
        for path in self._paths((schema.pages.c.reason == "worker_lost") | schema.pages.c.held):
            self._request(path)
        self._drain()
        if self.good is None and (held := self._paths(schema.pages.c.held)):
            # A and C may be cuts, which count as removals do on so small a site.
            assert {self.current[path] for path in held} <= {"gone", "A", "C"}
            upkeep.release(self.runtime, urlsplit(self.site.origin).netloc)
            self._drain()

        stored = self._stored()
        for path, state in self.current.items():
            editions = [edition_of(documents) for documents in stored[path].values()]
            if state == "gone" or path in self.forgotten:
                assert editions == []
            elif state == "broken":
                assert len(editions) <= 1
                assert set(editions) <= self.served[path]
            else:
                assert editions == [state]
        for generation in self.runtime.generations().values():
            assert not verify.verify(self.runtime, generation).faults
        for point_id, text in self.cited.items():
            assert history.cite(self.runtime, point_id).text == text
        self.live = {path for path in PATHS if stored[path]}
        self.may_go = set(PATHS) - self.live

    @invariant()
    def a_live_page_is_never_absent(self):
        stored = self._stored()
        for path in self.live - self.may_go:
            assert {edition_of(each) for each in stored[path].values()} & self.served[path]

    @invariant()
    def search_shows_one_whole_revision(self):
        hits = search(self.runtime, "gauge", SearchOptions(k=100, mode=SearchMode.KEYWORD))
        for path in PATHS:
            own = [hit for hit in hits if hit.url == self.site.url(path)]
            if own or path in self.live - self.may_go:
                assert len({hit.metadata["revision"] for hit in own}) == 1
                assert edition_of([hit.text for hit in own]) in self.served[path]

    def _stored(self):
        """What a reader with no filter sees: each page's documents, by revision."""
        serving = self.runtime.serving()
        assert self.index.alias_target(serving.alias) == serving.collection
        stored = defaultdict(lambda: defaultdict(list))
        for point in self.index.scroll(collection_of(serving)):
            assert self.cited.setdefault(point.id, point.document) == point.document
            path = point.metadata["url"].removeprefix(self.site.origin)
            stored[path][point.metadata["revision"]].append(point.document)
        return stored

    def _paths(self, where):
        with self.runtime.catalog.read() as tx:
            return [page.url.removeprefix(self.site.origin) for page in pages.find(tx, where)]

    def _new_run(self):
        with self.runtime.catalog.write() as tx:
            return runs.start(tx)

    def _request(self, path):
        if path not in self.forgotten:
            intake.submit(self.runtime, self._new_run(), intake.Seeds([self.site.url(path)]))

    def _due(self, step):
        with self.runtime.catalog.read() as tx:
            return pages.find(tx, schema.pages.c.step == step, schema.pages.c.due_at <= tx.now)

    def _run(self, step):
        for page in self._due(step)[:1]:
            target = page.host_id if step == Step.FETCH else page.id
            run_step(self.runtime, step, target, scheduled=False)

    def _work_until(self, last):
        for step in due_work.STEPS:
            if step == last:
                return
            self.runtime.catalog.skew += 1
            for _ in self._due(step):
                self._run(step)
            housekeeping.sweep(self.runtime)

    def _drain(self):
        for _ in range(30):
            self.runtime.catalog.skew += HOUR
            self._work_until(Step.REST)
            with self.runtime.catalog.read() as tx:
                if not tx.value(sa.select(sa.exists().where(schema.pages.c.step != Step.REST))):
                    return
        raise AssertionError("the work never drained")


@pytest.mark.parametrize(
    ("database", "examples"),
    [("sqlite", 12), pytest.param("postgresql", 30, marks=pytest.mark.slow)],
)
def test_the_promises_hold(request, light_model, database, examples):
    def machine():
        env = {"EMBED__MODEL": light_model}
        if database == "postgresql":
            env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        return Promises(env)

    limits = settings(max_examples=examples, stateful_step_count=40)
    run_state_machine_as_test(machine, settings=limits)


@pytest.mark.parametrize("accident", BAD_HOURS[1:])  # a 302 removes nothing even then
def test_they_do_not_without_the_review(light_model, accident):
    machine = Promises({"EMBED__MODEL": light_model, "REMOVAL__HOLD_SHARE": 1})
    try:
        machine.start(accident, seen_by={"/one"})
        machine._drain()
        with pytest.raises(AssertionError):
            machine.a_live_page_is_never_absent()
    finally:
        machine.teardown()
