"""A real S3 server and a real WebDAV one on loopback, and the rclone config that reaches them."""

import os
import socket
import subprocess

import httpx

from tests.support.programs import program
from tests.support.services import _Server

USER, SECRET = "reader", "swordfish-secret"


def rclone(*arguments):
    done = subprocess.run([program("rclone"), *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Minio(_Server):
    def config(self, secret=SECRET):
        return (
            f"type = s3\nprovider = Minio\nendpoint = http://127.0.0.1:{self.port}\n"
            f"access_key_id = {USER}\nsecret_access_key = {secret}\n"
        )

    def _prepare(self):
        self._account["env"] = {
            "PATH": os.defpath,
            "HOME": str(self._folder),
            "MINIO_ROOT_USER": USER,
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }

    def _command(self):
        return [program("minio"), "server", "--quiet", f"--address=127.0.0.1:{self.port}", "data"]

    def _answers(self):
        try:
            url = f"http://127.0.0.1:{self.port}/minio/health/cluster"
            return httpx.get(url, trust_env=False).is_success
        except httpx.TransportError:
            return False


class WebDav(_Server):
    """Rclone's own server, which here gives no hashes, as most do not."""

    def config(self, secret=SECRET):
        address = f"http://127.0.0.1:{self.port}"
        return (
            f"type = webdav\nurl = {address}\nuser = {USER}\npass = {rclone('obscure', secret)}\n"
        )

    def _prepare(self):
        (self._folder / "data").mkdir()

    def _command(self):
        options = f"--addr=127.0.0.1:{self.port}", f"--user={USER}", f"--pass={SECRET}"
        return [program("rclone"), "serve", "webdav", "--config=", *options, "data"]

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
