"""Debian's MediaWiki on SQLite, served on loopback by PHP's own server."""

import os
import subprocess

import httpx

from tests.support.services import _Server

_HOME = "/usr/share/mediawiki"


class MediaWiki(_Server):
    """Runs inside a `with` block. Anybody may edit, move and delete."""

    def __init__(self):
        super().__init__()
        self.origin = f"http://127.0.0.1:{self.port}"

    def act(self, action, **fields):
        fields |= {"action": action, "format": "json", "token": "+\\"}  # the anonymous user's
        answer = httpx.post(f"{self.origin}/api.php", data=fields, timeout=60, trust_env=False)
        assert "error" not in answer.json(), answer.text

    def _prepare(self):
        settings = self._folder / "LocalSettings.php"
        self._account["env"] = {"PATH": os.defpath, "MW_CONFIG_FILE": str(settings)}
        install = ["php", f"{_HOME}/maintenance/install.php", "--dbtype=sqlite", "--scriptpath="]
        install += [f"--dbpath={self._folder}", f"--confpath={self._folder}"]
        install += [f"--server={self.origin}", "--pass=correct-horse-battery", "Harbour", "Admin"]
        done = subprocess.run(install, capture_output=True, text=True, **self._account)
        assert done.returncode == 0, done.stdout + done.stderr
        with settings.open("a") as file:
            file.write(
                "$wgPingback = false; $wgUseInstantCommons = false; $wgEnableEmail = false;\n"
                f"$wgCacheDirectory = '{self._folder}/cache'; $wgRateLimits = [];\n"
                "$wgGroupPermissions['*']['delete'] = $wgGroupPermissions['*']['move'] = true;\n"
            )

    def _command(self):
        return ["php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{self.port}", "-t", _HOME]

    def _answers(self):
        try:
            return httpx.get(
                f"{self.origin}/api.php?action=query&format=json", trust_env=False, timeout=60
            ).is_success
        except httpx.TransportError:
            return False
