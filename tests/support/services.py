"""Private Redis and PostgreSQL servers on free loopback ports, from the system's own binaries."""

import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Self

import psycopg
import redis

_PATIENCE_SECONDS = 60


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _program(name: str, package: str) -> str:
    # Debian keeps PostgreSQL's server programs off the PATH.
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := shutil.which(name) or (debian and str(debian[-1])):
        return found
    raise RuntimeError(f"{name} is not installed: run `make test`, or install {package}")


class _Server:
    """Runs inside a `with` block. The port and the data folder outlive `stop` and `start`."""

    _stop_signal = signal.SIGTERM

    def __init__(self) -> None:
        self.port = free_port()
        self._process: subprocess.Popen[bytes] | None = None
        self._account: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self._folder = Path(tempfile.mkdtemp(prefix=f"freshdex-{type(self).__name__.lower()}-"))
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    @property
    def pid(self) -> int:
        assert self._process is not None, "the server is stopped"
        return self._process.pid

    def start(self) -> None:
        """Returns once the server answers."""
        if self._process is not None:
            return
        log = self._folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                self._command(), stdout=output, stderr=output, cwd=self._folder, **self._account
            )
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()}")
            time.sleep(0.02)

    def stop(self) -> None:
        """Drops every connection at once, as an outage does."""
        process, self._process = self._process, None
        if process is not None:
            process.send_signal(self._stop_signal)
            try:
                process.wait(_PATIENCE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def restart(self) -> None:
        self.stop()
        self.start()

    def _prepare(self) -> None:
        pass

    def _command(self) -> list[str]:
        raise NotImplementedError

    def _answers(self) -> bool:
        raise NotImplementedError


class Redis(_Server):
    """Saves nothing, so a restart loses every message."""

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def flush(self) -> None:
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def _command(self) -> list[str]:
        program = _program("redis-server", "redis-server")
        return [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def _answers(self) -> bool:
        try:
            with redis.Redis.from_url(self.url, socket_timeout=5) as client:
                # Should another server have taken the port, it must not be mistaken for ours.
                about: Any = client.info("server")
                return self._process is not None and about["process_id"] == self._process.pid
        except redis.RedisError:
            return False


class Postgres(_Server):
    """Keeps what was committed across a restart, though without fsync."""

    _stop_signal = signal.SIGINT  # "fast" shutdown; SIGTERM would wait for every client

    def __init__(self) -> None:
        super().__init__()
        self._numbers = itertools.count(1)

    @property
    def url(self) -> str:
        return self._url("postgres")

    def new_database(self) -> str:
        """The URL of a new, empty database."""
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def dump(self, url: str, file: Path) -> None:
        subprocess.run([_program("pg_dump", "postgresql"), "--file", file, url], check=True)

    def restored(self, dump: Path) -> str:
        """The URL of a new database that holds what was dumped."""
        url = self.new_database()
        options = ["--quiet", "--set", "ON_ERROR_STOP=1", "--file", str(dump)]
        subprocess.run([_program("psql", "postgresql"), *options, url], check=True)
        return url

    def _url(self, database: str) -> str:
        return f"postgresql://freshdex@127.0.0.1:{self.port}/{database}"

    def _prepare(self) -> None:
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = "-D data -U freshdex --auth=trust --encoding=UTF8 --no-locale --no-sync"
        command = [_program("initdb", "postgresql"), *options.split()]
        done = subprocess.run(
            command, cwd=self._folder, capture_output=True, text=True, **self._account
        )
        if done.returncode:
            raise RuntimeError(f"initdb failed:\n{done.stderr}")

    def _command(self) -> list[str]:
        options = f"-D data -h 127.0.0.1 -p {self.port} -F -N 200 --unix_socket_directories="
        return [_program("postgres", "postgresql"), *options.split()]

    def _answers(self) -> bool:
        try:
            psycopg.connect(self.url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True
