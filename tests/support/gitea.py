"""A real Gitea on loopback, with its built-in SSH server, one user and that user's token."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path

import httpx

from tests.support.programs import program
from tests.support.services import _Server, free_port

_SETTINGS = """
RUN_USER = {account}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_DOMAIN = 127.0.0.1
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = {ssh_port}
SSH_SERVER_HOST_KEYS = {folder}/host_key
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = warn
"""


class Gitea(_Server):
    """Runs inside a `with` block. `api` calls it as `user`, who is an admin."""

    user = "writer"

    def __init__(self):
        super().__init__()
        self.ssh_port = free_port()
        self.origin = f"http://127.0.0.1:{self.port}"

    def api(self, method, path, **body):
        """Call `/api/v1` + `path`, and return the JSON of a successful answer."""
        url, headers = f"{self.origin}/api/v1{path}", {"Authorization": f"token {self.token}"}
        answer = httpx.request(
            method, url, json=body or None, headers=headers, timeout=60, trust_env=False
        )
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    @property
    def host_key(self):
        return (self._folder / "host_key.pub").read_text()

    def _prepare(self):
        self._leave_root()
        account = pwd.getpwuid(self._account.get("user", os.getuid())).pw_name
        # A copy, since the checkout may lie where that account cannot look.
        self._program = shutil.copy(Path(program("gitea")).resolve(), self._folder)
        self._account["env"] = {"PATH": os.defpath, "HOME": str(self._folder), "USER": account}
        ports = {"port": self.port, "ssh_port": self.ssh_port}
        settings = _SETTINGS.format(account=account, folder=self._folder, **ports)
        self._run("tee", "app.ini", given=settings)  # as the account, since Gitea adds to it
        self._run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "host_key")
        self._run(*self._gitea("migrate"))
        create = f"admin user create --username {self.user} --email writer@example.com --admin"
        create += " --random-password --must-change-password=false --access-token"
        self.token = self._run(*self._gitea(*create.split())).split("created... ")[1].split()[0]

    def _gitea(self, *arguments):
        return [self._program, "--config", str(self._folder / "app.ini"), *arguments]

    def _run(self, *command, given=""):
        done = subprocess.run(
            command, cwd=self._folder, input=given, capture_output=True, text=True, **self._account
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _command(self):
        return self._gitea("web")

    def _answers(self):
        try:
            return httpx.get(f"{self.origin}/api/healthz", trust_env=False).is_success
        except httpx.TransportError:
            return False
