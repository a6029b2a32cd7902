"""Runs `git` and `rclone`: with no terminal, a time limit, and none of Freshdex's secrets."""

import os
import signal
import subprocess
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from freshdex.errors import PageError
from freshdex.reasons import Reason


def environment_without(secrets: Container[str]) -> dict[str, str]:
    """Return the environment, less Freshdex's own variables and those named in `secrets`.

    The rest stays, since a credential helper or a cloud's library may need any of it.
    """
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.upper().startswith("FRESHDEX_") or name == "PGPASSWORD" or name in secrets)
    }


@dataclass(frozen=True, slots=True)
class Program:
    command: Sequence[str]  # its name, and the options of every call
    environment: Mapping[str, str]
    seconds: float
    reason: Reason  # of its failures

    def output(self, *arguments: str, given: bytes = b"") -> bytes:
        """Run the program and return its output. Raise if it fails."""
        done = self.run(*arguments, given=given)
        if done.returncode:
            raise self.failure(done.stderr.decode(errors="replace"))
        return done.stdout

    def run(self, *arguments: str, given: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        with self.started(*arguments) as process:
            try:
                out, err = process.communicate(given, self.seconds)
            except subprocess.TimeoutExpired:
                detail = f"{self.command[0]} took more than {self.seconds:g} seconds"
                raise PageError(self.reason, f"{detail} (`step_seconds`).") from None
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def failure(self, message: str) -> PageError:
        return PageError(self.reason, f"{self.command[0]} says: {' '.join(message.split())[-500:]}")

    @contextmanager
    def started(self, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
        pipe = subprocess.PIPE
        try:
            # In a session of its own it has no terminal, so ssh cannot ask either.
            process = subprocess.Popen(
                [*self.command, *arguments],
                env=self.environment,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except FileNotFoundError:
            detail = f"Install {self.command[0]}: it is not on PATH."
            raise PageError(Reason.MISCONFIGURED, detail) from None
        with process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
