"""An installation with private services and real processes, and the way a drill reports."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, Self

import sqlalchemy as sa

from freshdex.catalog.db import schema
from freshdex.catalog.pages import pages
from freshdex.catalog.states import State, Step
from freshdex.errors import OutageError
from freshdex.runtime import Runtime
from ops.drills import qdrant_server
from tests.support.models import tiny_model
from tests.support.product import COMMAND, Freshdex
from tests.support.qdrant_relay import QdrantRelay
from tests.support.qdrant_stand_in import QdrantStandIn
from tests.support.services import Postgres, Redis
from tests.support.site import Site

Process = subprocess.Popen[bytes]
column = schema.pages.c


class Stalled(Exception):
    """Something that a drill waited for did not happen in the time allowed."""


class Rig(ExitStack):
    """Redis and PostgreSQL are its own, and the model is a tiny one.

    Qdrant is the stand-in, or the server that the operator names. With `faulty`, `qdrant` fails on
    demand in either case. `env` holds settings, without the `FRESHDEX_` prefix.
    """

    def __init__(self, *, faulty: bool = False, **env: object) -> None:
        super().__init__()
        self._faulty = faulty
        self._env = env
        self._started: list[Process] = []
        self.collection = f"drill-{secrets.token_hex(8)}"  # further names must begin with it

    def __enter__(self) -> Self:
        try:
            index = {} if "QDRANT_URL" in self._env else self._open_qdrant()
            self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="drill-")))
            self.redis = self.enter_context(Redis())
            self.postgres = self.enter_context(Postgres())
            self.freshdex = Freshdex(
                self.folder,
                EMBED__MODEL=tiny_model(self.folder / "model"),
                REDIS_URL=self.redis.url,
                DATABASE_URL=self.postgres.new_database(),
                COLLECTION=self.collection,
                **index,
            )
        except BaseException:
            self.close()
            raise
        self.freshdex.env |= self._env
        return self

    def _open_qdrant(self) -> dict[str, str]:
        """Return the settings that reach it."""
        if not (server := qdrant_server.NAMED):
            self.qdrant = self.enter_context(QdrantStandIn())
            return {"QDRANT_URL": self.qdrant.url}
        self.enter_context(qdrant_server.borrowed(server, self.collection))
        if self._faulty:
            self.qdrant = self.enter_context(QdrantRelay(server.url))
        url = self.qdrant.url if self._faulty else server.url
        return {"QDRANT_URL": url, "QDRANT_API_KEY": server.key}

    @cached_property
    def runtime(self) -> Runtime:
        opened: Runtime = self.enter_context(self.freshdex.runtime())
        return opened

    def site(self) -> Any:
        return self.enter_context(Site())

    def start(self, *arguments: object, **env: object) -> Process:
        """Run a command in a process group of its own, until the rig is closed at the latest."""
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [COMMAND, *map(str, arguments)],
                env=os.environ | self.freshdex.variables(**env),
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.callback(end, process)
        self._started.append(process)
        return process

    def url_list(self, urls: Iterable[str]) -> Path:
        path = self.folder / "urls.txt"
        with path.open("w") as file:
            file.writelines(f"{url}\n" for url in urls)
        return path

    def enqueue(self, urls: Iterable[str], **env: object) -> None:
        self.freshdex.json("enqueue", "--from-file", self.url_list(urls), **env)

    def log(self) -> str:
        return (self.folder / "log").read_text()

    def count(self, *where: pages.Where) -> int:
        with self.runtime.catalog.read() as tx:
            return pages.count(tx, *where)

    def indexed(self) -> int:
        return self.count(column.state == State.INDEXED)

    def rows(self, query: sa.Executable) -> list[Any]:
        with self.runtime.catalog.read() as tx:
            return list(tx.run(query))

    def wait(
        self, what: str, condition: Callable[[], object], seconds: float = 180, pause: float = 0.2
    ) -> None:
        deadline = time.monotonic() + seconds
        # A process that ends with an error of its own will not be waited out.
        while time.monotonic() < deadline and all((p.poll() or 0) <= 0 for p in self._started):
            with suppress(OutageError):
                if condition():
                    return
            time.sleep(pause)
        raise Stalled(f"Waited in vain for {what}. The log ends:\n{self.log()[-4000:]}")

    def drain(self, seconds: float = 180) -> None:
        self.wait("the work to drain", lambda: not self.count(column.step != Step.REST), seconds)

    def wait_for_workers(self, processes: int) -> None:
        workers = sa.select(schema.processes).where(schema.processes.c.role == "worker")
        self.wait(f"{processes} worker processes", lambda: len(self.rows(workers)) >= processes)


def end(process: Process) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Report:
    def __init__(self) -> None:
        self.misses: list[str] = []

    def note(self, name: str, figure: object) -> None:
        print(f"      {name}: {figure}", flush=True)

    def check(self, name: str, figure: object, *, met: bool) -> None:
        print(f"{'ok  ' if met else 'MISS'}  {name}: {figure}", flush=True)
        if not met:
            self.misses.append(f"{name}: {figure}")

    def none(self, name: str, found: Iterable[object]) -> None:
        examples = sorted(map(str, found))
        figure = f"{len(examples)}, such as {examples[0]}" if examples else 0
        self.check(name, figure, met=not examples)


def main(drill: Callable[[Report], None]) -> NoReturn:
    """Run a drill, and exit with status 1 if it missed anything."""
    for name in [name for name in os.environ if name.startswith("FRESHDEX_")]:
        del os.environ[name]  # a drill must never reach a real installation
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report, started = Report(), time.monotonic()
    try:
        drill(report)
    except Stalled as error:
        report.check("finished", error, met=False)
    report.note("seconds in all", round(time.monotonic() - started))
    sys.exit(1 if report.misses else 0)
